"""The shape of config.toml. docs/configuration.md says what each setting does."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, field

from tare.schema.base import NonNegativeFloat, PositiveFloat, PositiveInt, Record
from tare.schema.entries import Mode
from tare.schema.mcp import McpServerConfig
from tare.schema.models import Api, Effort, Tier


class Table(Record, forbid_unknown_fields=True):
    """A misspelt key is an error: ignoring it would silently leave a setting at its default."""


class ProviderConfig(Table):
    api: Api | None = None
    base_url: Annotated[str, Meta(pattern=r"(?i)^https?://")] | None = None
    api_key_env: Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z")] | None = None
    api_key_command: Annotated[str, Meta(pattern=r"\S")] | None = None
    headers: dict[str, str] = field(default_factory=dict)
    region: str | None = None
    project: str | None = None
    profile: str | None = None
    stall_seconds: PositiveFloat = 300


class ModelConfig(Table):
    context_window: PositiveInt | None = None
    max_output: PositiveInt | None = None
    images: bool | None = None
    tools: bool | None = None
    input_price: NonNegativeFloat | None = None
    output_price: NonNegativeFloat | None = None
    cache_read_price: NonNegativeFloat | None = None
    cache_write_price: NonNegativeFloat | None = None


class RouterConfig(Table):
    fast: str | None = None
    balanced: str | None = None
    powerful: str | None = None

    @property
    def named(self) -> dict[Tier, str]:
        return {tier: it for tier in get_args(Tier) if (it := getattr(self, tier)) is not None}


class ContextConfig(Table):
    budget: PositiveInt = 200_000
    prune: bool = True
    cache: Literal["auto", "5m", "1h"] = "auto"
    refresh: bool = True


class PermissionsConfig(Table):
    mode: Mode = "ask"
    allow_commands: tuple[str, ...] = ()
    deny_commands: tuple[str, ...] = ()
    turn_dollars: PositiveFloat = 5
    turn_calls: PositiveInt = 200


class SandboxConfig(Table):
    enabled: bool = True
    writable: tuple[str, ...] = ()


class EditorConfig(Table):
    hover: Literal["anywhere", "first-line", "off"] = "anywhere"


class ProjectConfig(Table):
    """What the user's own config says about one project, by its path."""

    trusted: bool = False
    mode: Mode | None = None
    allow_commands: tuple[str, ...] = ()
    allow_tools: tuple[str, ...] = ()
    mcp_off: tuple[str, ...] = ()


class Config(Table):
    model: str = "auto"
    effort: Effort | None = None
    providers: dict[str, ProviderConfig] = field(default_factory=dict)
    models: dict[str, ModelConfig] = field(default_factory=dict)
    router: RouterConfig = field(default_factory=RouterConfig)
    context: ContextConfig = field(default_factory=ContextConfig)
    permissions: PermissionsConfig = field(default_factory=PermissionsConfig)
    sandbox: SandboxConfig = field(default_factory=SandboxConfig)
    editor: EditorConfig = field(default_factory=EditorConfig)
    mcp_servers: dict[str, McpServerConfig] = field(default_factory=dict, name="mcpServers")
    projects: dict[str, ProjectConfig] = field(default_factory=dict)
