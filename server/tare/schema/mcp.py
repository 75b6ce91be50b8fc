"""An MCP server's entry in the config. docs/mcp.md says what each setting does."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import field

from tare.schema.base import PositiveFloat, Record


class OAuthConfig(Record):
    client_id: str | None = None
    client_secret: str | None = None
    issuer: str | None = None
    scopes: tuple[str, ...] | None = None
    redirect_uri: str | None = None
    client_metadata_url: str | None = None


class McpServerConfig(Record):
    """Unknown keys are passed over, as users paste in the entries of other clients."""

    type: str | None = None
    """`stdio`, `http` or `sse`. With none, a `url` is tried as `http` and then as `sse`."""
    command: str | None = None
    args: tuple[str, ...] = ()
    cwd: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    env_file: str | None = None
    url: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    oauth: OAuthConfig | bool = True
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()
    startup_timeout_sec: PositiveFloat | None = None
    tool_timeout_sec: PositiveFloat = 600
    disabled: bool = False

    def allows(self, *names: str) -> bool:
        """Whether a tool that goes by these names is wanted."""
        wanted = self.enabled_tools is None or _among(names, *self.enabled_tools)
        return wanted and not _among(names, *self.disabled_tools)

    def unmatched(self, names: Sequence[str]) -> list[tuple[str, str]]:
        """Each filter, with a name in it that is probably misspelt."""
        filters = {"enabled_tools": self.enabled_tools or (), "disabled_tools": self.disabled_tools}
        return [
            (setting, pattern)
            for setting, patterns in filters.items()
            for pattern in patterns
            if "*" not in pattern and not _among(names, pattern)
        ]


def _among(names: Sequence[str], *patterns: str) -> bool:
    return any(name == it or fnmatchcase(name, it) for it in patterns for name in names)
