"""The providers that need no configuration."""

from msgspec import Struct, field

from tare.schema.endpoint import Cloud
from tare.schema.models import Api, Tier


class Preset(Struct, frozen=True):
    api: Api
    base_url: str
    key_variables: tuple[str, ...] = ()
    url_variable: str | None = None
    tiers: dict[Tier, str] = field(default_factory=dict)
    leads: bool = False
    """Its key alone makes the router take it before several models that the user has described."""
    key_optional: bool = False
    cloud: Cloud | None = None


def _tiers(fast: str, balanced: str, powerful: str) -> dict[Tier, str]:
    return {"fast": fast, "balanced": balanced, "powerful": powerful}


def _hosted(base_url: str, variable: str, *tiers: str) -> Preset:
    return Preset("chat", base_url, (variable,), tiers=_tiers(*tiers))


_CLAUDE = "claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"
_GPT = "gpt-6-luna", "gpt-6.2-sol", "gpt-6.3-astra"

# Where several have a key, the router takes the first.
PRESETS = {
    "anthropic": Preset(
        "messages",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "ANTHROPIC_BASE_URL",
        _tiers(*_CLAUDE),
        leads=True,
    ),
    "openai": Preset(
        "responses",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        _tiers(*_GPT),
        leads=True,
    ),
    "google": Preset(
        "chat",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        tiers=_tiers("gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-4-argon"),
        leads=True,
    ),
    "openrouter": Preset(
        "chat",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        tiers=_tiers(
            "anthropic/claude-haiku-5.5", "anthropic/claude-sonnet-5.6", "anthropic/claude-opus-5.6"
        ),
        leads=True,
    ),
    "groq": _hosted(
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        "openai/gpt-oss-20b",
        "openai/gpt-oss-120b",
        "openai/gpt-oss-120b",
    ),
    "xai": _hosted("https://api.x.ai/v1", "XAI_API_KEY", "grok-4.3", "grok-4.7", "grok-4.7"),
    "mistral": _hosted(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        "mistral-small-latest",
        "mistral-medium-latest",
        "mistral-large-latest",
    ),
    "deepseek": _hosted(
        "https://api.deepseek.com/v1",
        "DEEPSEEK_API_KEY",
        "deepseek-flash",
        "deepseek-v4-pro",
        "deepseek-v4-pro",
    ),
    "cerebras": _hosted("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", *["gpt-oss-120b"] * 3),
    "kimi": _hosted(
        "https://api.moonshot.ai/v1",
        "MOONSHOT_API_KEY",
        "kimi-k3.2-flash",
        "kimi-k3.1-pro",
        "kimi-k3.1-pro",
    ),
    "zai": _hosted(
        "https://api.z.ai/api/paas/v4", "ZAI_API_KEY", "glm-5.3-flash", "glm-5.4", "glm-5.4"
    ),
    "bedrock": Preset(
        "messages",
        "",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        "ANTHROPIC_BEDROCK_BASE_URL",
        _tiers(*(f"global.anthropic.{name}" for name in _CLAUDE)),
        cloud="bedrock",
    ),
    "vertex": Preset(
        "messages", "", (), "ANTHROPIC_VERTEX_BASE_URL", _tiers(*_CLAUDE), cloud="vertex"
    ),
    "azure": Preset(
        "responses",
        "",
        ("AZURE_OPENAI_API_KEY",),
        "AZURE_OPENAI_ENDPOINT",
        _tiers(*_GPT),
        cloud="azure",
    ),
    "foundry": Preset(
        "messages",
        "",
        ("ANTHROPIC_FOUNDRY_API_KEY",),
        "ANTHROPIC_FOUNDRY_BASE_URL",
        _tiers(*_CLAUDE),
        cloud="foundry",
    ),
    "ollama": Preset("chat", "http://127.0.0.1:11434/v1"),
    "lmstudio": Preset("chat", "http://127.0.0.1:1234/v1", ("LM_API_TOKEN",), key_optional=True),
    "vllm": Preset("chat", "http://127.0.0.1:8000/v1", ("VLLM_API_KEY",), key_optional=True),
}
