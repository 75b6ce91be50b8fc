"""Facts about a model, as data."""

from typing import Literal

from msgspec import Struct

from tare.schema.base import Json

Api = Literal["messages", "responses", "chat"]
Tier = Literal["fast", "balanced", "powerful"]
Effort = Literal["off", "low", "medium", "high", "max"]


class Usage(Json):
    """What a provider reported for one call. `input` includes the tokens read and written."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    """Includes reasoning. Zero when the provider gave no real count."""
    reasoning: int = 0
    cost: float | None = None
    """In dollars, where the provider says what it charged."""


class ApiRules(Struct, frozen=True):
    """What an API does with a request's history, whatever the model."""

    shares_reasoning: bool = False
    """Its models skip each other's reasoning. Elsewhere it is only known to suit its own model."""
    ties_reasoning: bool = False
    """The very item that followed a reasoning item must still follow it."""
    sheds_after_answer: bool = False
    """Old reasoning goes only at a message that follows an answer, not at any of the user's."""
    look_back: int | None = None
    """How many positions before a breakpoint a cache read is looked for."""


_RULES: dict[Api, ApiRules] = {
    "messages": ApiRules(shares_reasoning=True, look_back=20),
    "responses": ApiRules(ties_reasoning=True, sheds_after_answer=True),
    "chat": ApiRules(),
}


class Profile(Json):
    """All that shapes a request besides the log. Each call logs it, so that it can be rebuilt."""

    provider: str
    name: str
    api: Api
    max_output: int | None = None
    effort: str | None = None
    """In the provider's own words; None leaves its default."""
    thinking: Literal["unset", "disabled", "enabled", "adaptive"] = "unset"
    binds: bool = False
    """A thinking signature covers all that precedes it."""
    images: bool = False
    tools: bool = True
    alternates: bool = False
    """The server's chat template refuses two messages of one role in a row."""
    cache: Literal["none", "prefix", "breakpoints"] = "prefix"
    """Whether any shared prefix is read from the cache, or only one that ends at a breakpoint."""
    cache_seconds: int = 300
    quirks: tuple[str, ...] = ()
    """Switches that only this API's adapter reads."""
    refused: tuple[str, ...] = ()
    """The optional parameters that are left out, because the server has refused them."""

    @property
    def model(self) -> str:
        return f"{self.provider}/{self.name}"

    @property
    def rules(self) -> ApiRules:
        return _RULES[self.api]


class Prices(Struct, frozen=True):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    long: "tuple[int, Prices] | None" = None
    """The prices for a whole request once its input passes that many tokens."""

    def at(self, input_tokens: int) -> "Prices":
        return self.long[1] if self.long and input_tokens > self.long[0] else self

    def input_cost(self, usage: Usage) -> float:
        rate = self.at(usage.input)
        plain = usage.input - usage.cache_read - usage.cache_write
        cached = usage.cache_read * rate.cache_read + usage.cache_write * rate.cache_write
        return (plain * rate.input + cached) / 1e6

    def cost(self, usage: Usage) -> float:
        return self.input_cost(usage) + usage.output * self.at(usage.input).output / 1e6


class ModelFacts(Struct, frozen=True):
    profile: Profile
    window: int
    tokenizer: str | None = None
    """None when the model's own is unknown."""
    prices: Prices | None = None
    cache_minimum: int = 1024
    tool_prompt: int = 0
    """Tokens that the provider adds when a request has tools."""
    keeps_reasoning: Literal["turn", "all"] = "all"
    """Whether reasoning from before the latest user message still counts as input."""
    window_known: bool = True
    hosted: bool = False
    """Someone else runs it, so its calls are likely to cost money."""

    @property
    def model(self) -> str:
        return self.profile.model


class ServerFacts(Struct, frozen=True):
    """What a server says of a model that the catalogue does not know. None where it is silent."""

    window: int | None = None
    max_output: int | None = None
    tools: bool | None = None
    images: bool | None = None
    alternates: bool = False
    thinks: bool | None = None
    server: str | None = None
    """The program that serves it, where that decides the dialect."""
    settled: bool = True
    """False while the window may still change, as the model is not loaded yet."""
    reached: bool = True
    """False if the server is not running, so that it is worth asking again."""
