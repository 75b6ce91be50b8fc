"""Which providers there are, where they are reached, and which models to offer."""

import os
from collections.abc import Mapping
from urllib.parse import urlsplit

from tare.models import accounts, headers
from tare.models.families import family_of
from tare.models.presets import PRESETS, Preset
from tare.schema.config import Config, ProviderConfig
from tare.schema.endpoint import Cloud, Endpoint, fetched_keys, refusal_of
from tare.schema.errors import TareError
from tare.schema.models import Tier
from tare.schema.redaction import real_keys
from tare.schema.text import file_digest

_NEAREST: dict[Tier, tuple[Tier, ...]] = {
    "fast": ("fast", "balanced", "powerful"),
    "balanced": ("balanced", "powerful", "fast"),
    "powerful": ("powerful", "balanced", "fast"),
}
_UNKNOWN = Preset("chat", "")
_KEY_HEADERS = {"authorization", "x-api-key", "api-key"}


class Providers:
    def __init__(self, config: Config, stored_keys: Mapping[str, str]) -> None:
        self._config, self._stored_keys = config, stored_keys

    def providers(self) -> list[str]:
        return list(dict.fromkeys([*PRESETS, *self._config.providers]))

    def endpoint(self, provider: str) -> Endpoint:
        if provider not in PRESETS and provider not in self._config.providers:
            raise TareError(
                f'There is no provider named "{provider}". Use one of '
                f"{', '.join(self.providers())}, or add [providers.{provider}] to config.toml."
            )
        preset = PRESETS.get(provider, _UNKNOWN)
        settings = self._config.providers.get(provider) or ProviderConfig()
        api = settings.api or preset.api
        # A cloud's name may be given to a gateway that speaks another API.
        cloud = preset.cloud if (api == "messages") == (preset.api == "messages") else None
        region, url, sent, problem = None, "", {}, None
        try:
            region = accounts.region_of(cloud, settings) if cloud else None
            url = _address(provider, preset, settings, cloud, region)
            sent = headers.filled_in(provider, settings.headers)
        except TareError as error:
            if not (cloud or url):
                raise
            problem = str(error)
        variables = (settings.api_key_env,) if settings.api_key_env else preset.key_variables
        found = next(filter(accounts.variable, variables), None)
        key = os.environ[found].strip() if found else ""
        if not key or self._stored_keys.get(refusal_of(provider)) == file_digest(key):
            key = self._stored_keys.get(provider, key).strip()
        # What config.toml names wins over a key that merely lies about.
        command = None if settings.api_key_env and found else settings.api_key_command
        anthropic = provider == "anthropic" and api == "messages"
        profile = settings.profile if anthropic or cloud == "bedrock" else None
        if command or profile:
            key = ""
        signs_in = not (key or command or settings.api_key_env) and bool(
            cloud
            or profile
            or (anthropic and not settings.base_url and accounts.has_anthropic_profile())
        )
        workspace = accounts.variable("ANTHROPIC_WORKSPACE_ID") if anthropic else None
        if workspace and not signs_in:  # A profile sends its own.
            sent.setdefault("anthropic-workspace-id", workspace)
        project = "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"
        return Endpoint(
            provider,
            api,
            # The Messages SDK adds /v1 itself, but one server's address is often given to all APIs.
            url.removesuffix("/v1") if api == "messages" and cloud != "vertex" else url,
            key_env=found or next(iter(variables), None),
            key=key or None,
            needs_key=_takes_a_key(preset, settings) and not (command or signs_in),
            key_command=command,
            signs_in=signs_in,
            headers=tuple(sent.items()),
            cloud=cloud,
            region=region,
            project=settings.project or accounts.variable(*project) if cloud == "vertex" else None,
            profile=profile,
            problem=problem,
        )

    @property
    def key_variables(self) -> frozenset[str]:
        """The environment variables that may hold a provider's key."""
        names = [name for preset in PRESETS.values() for name in preset.key_variables]
        for it in self._config.providers.values():
            names += filter(None, (it.api_key_env, *headers.secret_variables(it.headers)))
        return frozenset(names)

    @property
    def secrets(self) -> frozenset[str]:
        """Every provider key that is known, wherever it comes from, but for dummy ones."""
        keys = [os.environ.get(name, "") for name in self.key_variables]
        for it in self._config.providers.values():
            keys += headers.secret_values(it.headers)
        return real_keys(key.strip() for key in (*keys, *self._stored_keys.values(), *fetched_keys))

    def is_set_up(self, provider: str) -> bool:
        """A cloud counts only once it is named: its variables are often set for other programs."""
        named = provider in self._config.providers or provider in self._stored_keys
        return (named or not PRESETS.get(provider, _UNKNOWN).cloud) and self._usable(provider)

    def tiers(self) -> dict[Tier, str] | None:
        """The router's models, or None when no model can be called."""
        named = self._config.router.named
        if named:
            return {
                tier: next(named[other] for other in nearest if other in named)
                for tier, nearest in _NEAREST.items()
            }
        if self._config.model != "auto":
            return dict.fromkeys(_NEAREST, self._config.model)
        described = [it for it in self._config.models if self._usable(it.partition("/")[0])]
        # Settings for a preset's well-known model adjust it; they do not choose it.
        own = [it for it in described if not _is_standard(it)]
        ready = (it for it in PRESETS if PRESETS[it].tiers and self.is_set_up(it))
        chosen = None
        for provider in ready:
            if PRESETS[provider].leads and not self.endpoint(provider).signs_in and len(own) != 1:
                return _tiers_of(provider)
            chosen = chosen or provider
        if own:
            return dict.fromkeys(_NEAREST, own[0])
        return _tiers_of(chosen) if chosen else None

    def default_model(self) -> str:
        """The model to weigh with before any is called."""
        if self._config.model != "auto":
            return self._config.model
        tiers = self.tiers()
        return tiers["balanced"] if tiers else f"anthropic/{PRESETS['anthropic'].tiers['balanced']}"

    def choices(self) -> list[str]:
        """The models to offer: those that are configured, then those of providers with a key."""
        config = self._config
        models = [config.model, *config.router.named.values()]
        models += config.models
        for provider in PRESETS:
            if self.is_set_up(provider):
                models += _tiers_of(provider).values()
        return [model for model in dict.fromkeys(models) if model != "auto"]

    def _locate(self, model: str) -> tuple[Endpoint, str]:
        provider, _, name = model.partition("/")
        if not provider or not name.strip():
            raise TareError(
                f'"{model}" does not name a model. '
                "Write it as provider/model, such as anthropic/claude-sonnet-5-6."
            )
        return self.endpoint(provider), name

    def _usable(self, provider: str) -> bool:
        try:
            endpoint = self.endpoint(provider)
        except TareError:
            return False
        return bool(endpoint.key) or not endpoint.needs_key


def _takes_a_key(preset: Preset, settings: ProviderConfig) -> bool:
    """A provider that is moved, or given a header with a key, may do without its usual one."""
    in_header = any(name.lower() in _KEY_HEADERS for name in settings.headers)
    spared = settings.base_url or preset.key_optional or in_header
    return bool(settings.api_key_env or (preset.key_variables and not spared))


def _tiers_of(provider: str) -> dict[Tier, str]:
    return {tier: f"{provider}/{name}" for tier, name in PRESETS[provider].tiers.items()}


def _address(
    provider: str, preset: Preset, settings: ProviderConfig, cloud: Cloud | None, region: str | None
) -> str:
    url, origin = settings.base_url, f"base_url under [providers.{provider}] in config.toml"
    if not url and preset.url_variable:
        url = accounts.variable(preset.url_variable)
        origin = preset.url_variable if url else f"{origin}, or {preset.url_variable},"
    url = accounts.address_of(cloud, url, region) if cloud else url or preset.base_url
    if not url or not _is_address(url):
        examples = {
            "azure": "https://NAME.openai.azure.com",
            "foundry": "https://NAME.services.ai.azure.com",
        }
        example = examples.get(provider, "http://127.0.0.1:8080/v1")
        raise TareError(f"Set {origin} to an address such as {example}.")
    return url.rstrip("/")


def _is_address(url: str) -> bool:
    try:
        address = urlsplit(url)
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False


def _is_standard(model: str) -> bool:
    provider, _, name = model.partition("/")
    return PRESETS.get(provider, _UNKNOWN).leads and family_of(name) is not None
