"""An MCP server's entry in the config. docs/mcp.md says what each setting does."""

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

        def among(patterns: tuple[str, ...]) -> bool:
            return any(name == it or fnmatchcase(name, it) for it in patterns for name in names)

        wanted = self.enabled_tools is None or among(self.enabled_tools)
        return wanted and not among(self.disabled_tools)
