"""The providers that need no configuration."""

from dataclasses import dataclass, field

from tare.schema.models import Api, Tier


@dataclass(frozen=True, slots=True)
class Preset:
    api: Api
    base_url: str
    key_variables: tuple[str, ...] = ()
    url_variable: str | None = None
    tiers: dict[Tier, str] = field(default_factory=dict)


def _tiers(fast: str, balanced: str, powerful: str) -> dict[Tier, str]:
    return {"fast": fast, "balanced": balanced, "powerful": powerful}


# Where several have a key, the router takes the first.
PRESETS = {
    "anthropic": Preset(
        "messages",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "ANTHROPIC_BASE_URL",
        _tiers("claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"),
    ),
    "openai": Preset(
        "responses",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        _tiers("gpt-6-luna", "gpt-6.2-sol", "gpt-6.3-astra"),
    ),
    "google": Preset(
        "chat",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        tiers=_tiers("gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-4-argon"),
    ),
    "openrouter": Preset(
        "chat",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        tiers=_tiers(
            "anthropic/claude-haiku-5.5", "anthropic/claude-sonnet-5.6", "anthropic/claude-opus-5.6"
        ),
    ),
    "ollama": Preset("chat", "http://127.0.0.1:11434/v1"),
}
