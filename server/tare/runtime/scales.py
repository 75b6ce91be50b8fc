"""Scales for models that the user may have no key for, as in an import or a replay."""

from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from tare.context.scale import Scale
from tare.disk import places
from tare.models.catalogue import Catalogue
from tare.models.presets import PRESETS
from tare.models.tokenizers import Tokenizers
from tare.schema.config import Config
from tare.schema.models import ModelFacts, Tier

Lifetime = Literal["auto", "5m", "1h"]


def usual_tiers(provider: str) -> dict[Tier, str]:
    """The router's models for someone who has only this provider's key."""
    name = provider if provider in PRESETS and PRESETS[provider].tiers else "anthropic"
    return {tier: f"{name}/{model}" for tier, model in PRESETS[name].tiers.items()}


def scales(config: Config, tokenizers: Tokenizers, lifetime: Lifetime) -> Callable[[str], Scale]:
    facts_for = priced_facts(config, lifetime)
    return lambda model: Scale(facts := facts_for(model), tokenizers.counter(facts.tokenizer))


def priced_facts(config: Config, lifetime: Lifetime) -> Callable[[str], ModelFacts]:
    """Every model as it would be with this choice of cache."""
    context = replace(config.context, cache=lifetime)
    catalogue = Catalogue(replace(config, context=context), {}, places.cache_folder())

    def facts_for(model: str) -> ModelFacts:
        provider, _, name = model.partition("/")
        if provider in catalogue.providers():
            facts = catalogue.facts(model)
        else:  # An import can name any provider. Like a local one, it has no prices.
            facts = catalogue.facts(f"ollama/{name}")
            facts = replace(facts, profile=replace(facts.profile, provider=provider))
        return facts

    return facts_for
