"""What is known of each model. It uses no network."""

import ipaddress
import time
from collections.abc import Mapping
from math import inf
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import asdict, replace

from tare.models.dialects import quirks_of
from tare.models.families import MESSAGES_STRANGER, OFF, STRANGER, Family, family_of
from tare.models.memo import Memo
from tare.models.prices import PriceList, prices_of
from tare.models.providers import Providers
from tare.schema.config import Config, ModelConfig
from tare.schema.endpoint import Endpoint
from tare.schema.events import Refused
from tare.schema.models import Effort, ModelFacts, Profile, ServerFacts

_ASSUMED_WINDOW = 128_000
_SMALL_WINDOW = 32_768
# An account's limit can be raised, so one learned from an overflow is not believed for ever.
_LIMIT_SECONDS = 24 * 3600
# Nor is a refusal: a server may be upgraded, an organisation verified, and credit bought.
_REFUSAL_SECONDS = 7 * 24 * 3600
_CREDIT_SECONDS = 3600

# A catalogue is made anew whenever the config is read, but a server is asked once by a process.
_asked: set[tuple[Path, str]] = set()


class Catalogue(Providers):
    def __init__(self, config: Config, stored_keys: Mapping[str, str], cache: Path) -> None:
        super().__init__(config, stored_keys)
        self._cache = cache
        self._prices = PriceList(cache)
        self._servers = Memo(cache / "servers.json")
        self._refusals = Memo(cache / "refusals.json")
        self._facts: dict[tuple[str, Effort | None], tuple[Endpoint, object, ModelFacts]] = {}

    def facts(self, model: str, effort: Effort | None = None) -> ModelFacts:
        endpoint, name = self._locate(model)
        told = self._servers.get(_key(endpoint, name)) or {}
        if told.get("limit_until", inf) <= time.time():
            told = {key: value for key, value in told.items() if not key.startswith("limit")}
        if refusals := self._refusals_of(_key(endpoint, name)):
            told = told | {"refusals": refusals}
        known = self._facts.get((model, effort))
        if known is None or known[:2] != (endpoint, told):
            facts = self._work_out(endpoint, name, effort, told)
            known = self._facts[model, effort] = endpoint, told, facts
        return known[2]

    def _work_out(
        self, endpoint: Endpoint, name: str, effort: Effort | None, told: dict[str, Any]
    ) -> ModelFacts:
        """`told` is what the model's server has said of it."""
        api = endpoint.api
        settings = self._config.models.get(f"{endpoint.provider}/{name}") or ModelConfig()
        listing = self._prices.find(endpoint, name)
        stranger = MESSAGES_STRANGER if api == "messages" else Family() if listing else STRANGER
        family = family_of(name) or stranger

        known = settings.context_window or told.get("window") or listing.get("window")
        known = known or family.window
        if "limit" in told:
            known = min(known or told["limit"], told["limit"])
        window = known or _ASSUMED_WINDOW
        ceiling = min(filter(None, (family.max_output, told.get("max_output"))), default=None)
        if ceiling or window <= _SMALL_WINDOW or api == "messages":
            ceiling = max(16, min(ceiling or 16_000, window // 4))

        quirks = quirks_of(endpoint, name, told.get("server"))
        strict_order = "reply-after-results" in quirks
        chosen = family.cache_seconds is None
        for_an_hour = chosen and self._config.context.cache == "1h"
        # Over Chat, only OpenRouter passes breakpoints on, and only Claude's.
        marked = api != "chat" or ("openrouter" in quirks and chosen)
        efforts = {} if told.get("thinks") is False else family.efforts
        thinking, word = efforts.get(effort, ("unset", None))
        if effort == "off" and "deepseek" in quirks:
            thinking, word = OFF
        elif word == "max" and api == "chat":
            word = family.max_over_chat
        profile = Profile(
            provider=endpoint.provider,
            name=name,
            api=api,
            max_output=settings.max_output or ceiling,
            effort=word,
            thinking=thinking,
            binds=family.binds,
            images=_first(settings.images, told.get("images"), family.images),
            tools=_first(settings.tools, told.get("tools"), True),
            alternates=api == "chat" and bool(told.get("alternates") or strict_order),
            cache=family.cache if marked else "prefix",
            cache_seconds=3600 if for_an_hour else family.cache_seconds or 300,
            quirks=quirks,
        )
        return ModelFacts(
            _heeding(profile, told.get("refusals", {})),
            window,
            tokenizer=family.tokenizer,
            prices=prices_of(listing, settings, for_an_hour),
            cache_minimum=family.cache_minimum,
            tool_prompt=family.tool_prompt,
            keeps_reasoning=family.keeps_reasoning,
            window_known=bool(known),
            hosted=endpoint.needs_key or bool(endpoint.cloud) or not _is_nearby(endpoint),
        )

    def needs_probe(self, model: str) -> bool:
        """Whether to ask the model's server about it, and pass the answer to `learn`."""
        endpoint, name = self._locate(model)
        if (self._cache, _key(endpoint, name)) in _asked or not self._usable(endpoint.provider):
            return False
        return not self._prices.find(endpoint, name).get("window")

    def learn(self, model: str, found: ServerFacts) -> None:
        if found.reached:
            key = _key(*self._locate(model))
            if found.settled:
                _asked.add((self._cache, key))
            # A server that names no window leaves one that was learned before as it is.
            kept = {} if found.window else self._servers.get(key) or {}
            said = {name: value for name, value in asdict(found).items() if value is not None}
            self._servers.put(key, kept | said)

    def learn_window(self, model: str, window: int) -> None:
        """Take the limit that an overflow error named."""
        key = _key(*self._locate(model))
        limit = {"limit": window, "limit_until": time.time() + _LIMIT_SECONDS}
        self._servers.put(key, (self._servers.get(key) or {}) | limit)

    def learn_refusal(self, profile: Profile, refused: Refused) -> None:
        key = _key(*self._locate(profile.model))
        seconds = _CREDIT_SECONDS if refused.option == "credit" else _REFUSAL_SECONDS
        record = {"option": refused.option, "limit": refused.limit, "until": time.time() + seconds}
        self._refusals.put(key, self._refusals_of(key) | {_case(profile, refused.option): record})

    def forget_refusal(self, profile: Profile, refused: Refused) -> None:
        key = _key(*self._locate(profile.model))
        refusals = self._refusals_of(key)
        refusals.pop(_case(profile, refused.option), None)
        self._refusals.put(key, refusals)

    def _refusals_of(self, key: str) -> dict[str, Any]:
        records = (self._refusals.get(key) or {}).items()
        return {case: it for case, it in records if it["until"] > time.time()}


def _case(profile: Profile, option: str) -> str:
    """A server that refuses one effort may well take another."""
    by_level = option in ("effort", "thinking")
    return f"{option} {profile.thinking} {profile.effort}" if by_level else option


def _heeding(profile: Profile, refusals: dict[str, Any]) -> Profile:
    held = [it for case, it in refusals.items() if case == _case(profile, it["option"])]
    limits = (profile.max_output, *(it["limit"] for it in held))
    changes = {
        "max_output": min(filter(None, limits), default=None),
        "refused": tuple(sorted(it["option"] for it in held if not it["limit"])),
    }
    return replace(profile, **changes)


def _is_nearby(endpoint: Endpoint) -> bool:
    """On this machine or its network."""
    host = urlsplit(endpoint.base_url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".lan", ".internal"))


def _key(endpoint: Endpoint, name: str) -> str:
    """Names a model on a server, without any password that the address holds."""
    return f"{endpoint.base_url.rpartition('@')[2]} {name}"


def _first(*answers: bool | None) -> bool:
    return next(answer for answer in answers if answer is not None)
