"""Asks a server what it can tell of a model."""

import asyncio
import contextlib
import re

from msgspec.structs import replace

from tare.providers.adapter import Object
from tare.providers.clients import Client, client_for
from tare.providers.failures import Failure, require_key
from tare.schema.endpoint import Endpoint
from tare.schema.events import ProviderError
from tare.schema.models import ServerFacts

_SECONDS = 3
_LOADING_SECONDS = 60
_OLLAMA_LEAST_WINDOW = 4096
_OLLAMA_CLOUD = "//ollama.com"
# vLLM, Anthropic, OpenRouter, Groq and Mistral each have a name for it.
_WINDOWS = (
    "max_model_len",
    "max_input_tokens",
    "context_length",
    "context_window",
    "max_context_length",
)
# vLLM and LM Studio apply a chat template that they do not show.
_HIDDEN_TEMPLATES = ("vllm", "organization_owner")


def models_path(endpoint: Endpoint) -> str:
    return "/v1/models" if endpoint.api == "messages" else "/models"


async def probe(endpoint: Endpoint, name: str) -> ServerFacts:
    """Never raises: what a server does not say stays unknown."""
    try:
        require_key(endpoint)
        client = await client_for(endpoint)
        async with asyncio.timeout(_SECONDS):
            listing = await client.ask(models_path(endpoint), _SECONDS)
    except (ProviderError, TimeoutError):
        return ServerFacts(reached=False)
    except Failure as failure:
        passing = "unreachable", "proxy", "silent", "busy", "limited", "key"
        return ServerFacts(reached=failure.cause not in passing)
    facts = ServerFacts()
    root = endpoint.base_url.removesuffix("/v1")
    with contextlib.suppress(Failure, ProviderError, AttributeError, LookupError, TypeError):
        models = listing["data"]
        # A server with one model answers to any name.
        only = models[0] if len(models) == 1 else {}
        model = next((it for it in models if it.get("id") == name), only)
        facts = _listed(model)
        if model.get("owned_by") == "llamacpp":
            facts = _llama(facts, await client.ask(f"{root}/props", _SECONDS))
        elif model.get("owned_by") == "organization_owner":
            facts = _lm_studio(facts, await client.ask(f"{root}/api/v1/models", _SECONDS), name)
        elif not facts.window and (not endpoint.needs_key or _OLLAMA_CLOUD in root):
            facts = await _ollama(client, root, name)
    return facts


def _listed(model: Object) -> ServerFacts:
    windows = [(model.get("meta") or {}).get("n_ctx"), *map(model.get, _WINDOWS)]
    limit = (model.get("top_provider") or {}).get("max_completion_tokens")
    takes = (model.get("architecture") or {}).get("input_modalities")
    return ServerFacts(
        window=next(filter(None, map(_size, windows)), None),
        max_output=_size(limit or model.get("max_tokens")),
        images="image" in takes if takes else None,
        alternates=model.get("owned_by") in _HIDDEN_TEMPLATES,
        server="vllm" if model.get("owned_by") == "vllm" else None,
    )


def _llama(facts: ServerFacts, props: Object) -> ServerFacts:
    """llama.cpp leaves the tools out, silently, when a template has no place for them."""
    template = props.get("chat_template") or ""
    can = props.get("chat_template_caps") or {}
    return replace(
        facts,
        window=_size(props.get("default_generation_settings", {}).get("n_ctx")) or facts.window,
        tools=can.get("supports_tools", "tools" in template if template else None),
        images=props.get("modalities", {}).get("vision"),
        alternates="alternate" in template,
    )


def _lm_studio(facts: ServerFacts, listing: Object, name: str) -> ServerFacts:
    """A model is often loaded with a far smaller window than it could have."""
    for model in listing["models"]:
        loaded = model.get("loaded_instances") or []
        named = [it for it in loaded if it.get("id") == name]
        if named or model.get("key") == name:
            window = _size((named or loaded)[0]["config"].get("context_length")) if loaded else None
            return replace(
                facts,
                window=window or _size(model.get("max_context_length")),
                images=(model.get("capabilities") or {}).get("vision"),
                settled=bool(loaded),
            )
    return facts


async def _ollama(client: Client, root: str, name: str) -> ServerFacts:
    """Ollama cuts a long request silently, at a length that it settles on when it loads a model."""

    async def loaded_window() -> int | None:
        running = (await client.ask(f"{root}/api/ps", _SECONDS))["models"]
        ours = [it for it in running if it.get("name") in (name, f"{name}:latest")]
        return _size(ours[0].get("context_length")) if ours else None

    shown = await client.ask(f"{root}/api/show", _SECONDS, {"model": name})
    if shown.get("remote_host") or name.endswith((":cloud", "-cloud")) or _OLLAMA_CLOUD in root:
        # A cloud model is never loaded here, and always has its whole window.
        sizes = (shown.get("model_info") or {}).items()
        window = next((_size(it) for key, it in sizes if key.endswith(".context_length")), None)
        return _capable(shown, window)
    window = await loaded_window()
    if not window and (fixed := re.search(r"num_ctx\s+(\d+)", shown.get("parameters") or "")):
        window = int(fixed[1])
    if not window:
        with contextlib.suppress(Failure):
            await client.ask(f"{root}/api/generate", _LOADING_SECONDS, {"model": name})
            window = await loaded_window()
    return _capable(shown, window or _OLLAMA_LEAST_WINDOW)


def _capable(shown: Object, window: int | None) -> ServerFacts:
    can = shown.get("capabilities")
    return ServerFacts(
        window=window,
        server="ollama",
        thinks="thinking" in can if can else None,
        tools="tools" in can if can else None,
        images="vision" in can if can else None,
    )


def _size(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
