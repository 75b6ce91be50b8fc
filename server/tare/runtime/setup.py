"""The settings and models in force at one moment, and what they make of a session's choices."""

from msgspec import Struct

from tare.config.settings import Settings
from tare.context.history import History
from tare.context.scale import Scale
from tare.models.catalogue import Catalogue
from tare.models.tokenizers import Tokenizers
from tare.policy.warmth import lasting
from tare.schema.config import Config
from tare.schema.entries import Mode, Reply

NO_MODEL = (
    "No model is set up yet. Type /login, or run `tare login`, to store a provider's key; or set "
    "ANTHROPIC_API_KEY or OPENAI_API_KEY. For a local model, try /model ollama/NAME."
)


class Setup(Struct, frozen=True):
    settings: Settings
    catalogue: Catalogue
    tokenizers: Tokenizers
    launched_mode: Mode | None = None

    @property
    def config(self) -> Config:
        return self.settings.config

    def mode(self, history: History) -> Mode:
        return self.launched_mode or history.choices.mode or self.config.permissions.mode

    def chosen_model(self, history: History) -> str:
        """`auto`, or the model that is fixed."""
        return history.choices.model or self.config.model

    def next_model(self, history: History) -> str:
        """The model that the next call goes to, unless the router moves it."""
        if (chosen := self.chosen_model(history)) != "auto":
            return chosen
        tiers = self.catalogue.tiers()
        calls = (entry.call for entry in reversed(history.entries) if type(entry) is Reply)
        last = next(calls, None)
        if last and tiers and last.profile.model in tiers.values():
            return last.profile.model
        if last and not tiers and last.profile.provider in self.catalogue.providers():
            return last.profile.model
        return tiers["balanced"] if tiers else self.catalogue.default_model()

    def writing_model(self, history: History) -> str:
        """For summaries and briefs, which the router does not decide."""
        tiers = self.catalogue.tiers() if self.chosen_model(history) == "auto" else None
        return tiers["balanced"] if tiers else self.next_model(history)

    def scale(self, history: History, model: str | None = None) -> Scale:
        """Slow the first time that a model is ever named, as its prices are looked up."""
        effort = history.choices.effort or self.config.effort
        facts = self.catalogue.facts(model or self.next_model(history), effort)
        scale = Scale(facts, self.tokenizers.counter(facts.tokenizer))
        chooses = self.config.context.cache == "auto"
        return lasting(scale, history.choices.cache_seconds) if chooses else scale
