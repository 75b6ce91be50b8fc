"""Settings from whoever started Tare. They hold for this process, and are never stored."""

import sys
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from tare.config.settings import Settings
from tare.schema.config import ProjectConfig
from tare.schema.entries import Mode
from tare.schema.mcp import McpServerConfig


class Launch(Struct):
    mcp_servers: dict[str, McpServerConfig] = field(default_factory=dict)
    """An editor's. One of the user's own keeps its name, by which its tools may be allowed."""
    mode: Mode | None = None
    """It is never logged, so that whoever goes on with the session is not left in `auto`."""
    max_calls: int | None = None
    max_dollars: float | None = None
    _last: tuple[Settings, Settings] | None = None

    def over(self, settings: Settings, root: Path) -> Settings:
        """The identical object for as long as `settings` is."""
        if not (self.mcp_servers or self.max_calls or self.max_dollars):
            return settings
        if (last := self._last) is None or last[0] is not settings:
            last = self._last = settings, self._combined(settings, root)
        return last[1]

    def _combined(self, settings: Settings, root: Path) -> Settings:
        config = settings.config
        off = config.projects.get(str(root), ProjectConfig()).mcp_off
        servers = {
            name: replace(server, disabled=name in off) for name, server in self.mcp_servers.items()
        }
        # The purse keeps the launch's limits, in place of the config's.
        limits: dict[str, float] = {"turn_calls": sys.maxsize} if self.max_calls else {}
        limits |= {"turn_dollars": self.max_dollars} if self.max_dollars else {}
        changes = {
            "mcp_servers": servers | config.mcp_servers,
            "permissions": replace(config.permissions, **limits),
        }
        return replace(settings, config=replace(config, **changes))
