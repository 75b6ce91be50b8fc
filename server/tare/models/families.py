"""What differs between models, as one table. The first row whose pattern matches a name holds."""

import re
from functools import cache
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from tare.schema.models import Effort

Thinking = Literal["unset", "disabled", "enabled", "adaptive"]
Efforts = dict[Effort | None, tuple[Thinking, str | None]]
"""The thinking mode and the provider's word for each effort. A missing one sends neither."""


def _levels(thinking: Thinking, most: str) -> Efforts:
    words: dict[Effort, str] = {"low": "low", "medium": "medium", "high": "high", "max": most}
    return {effort: (thinking, word) for effort, word in words.items()}


OFF: tuple[Thinking, None] = "disabled", None
_BUDGETED: Efforts = {**_levels("enabled", "max"), "off": OFF}
_OPTIONAL: Efforts = {**_levels("adaptive", "max"), "off": OFF}
_USUAL: Efforts = {**_OPTIONAL, None: ("adaptive", None)}
_ALWAYS: Efforts = {**_USUAL, "off": ("adaptive", "low")}
# Not every reasoning model takes `none` or `xhigh`, but all take these.
_COMMON: Efforts = {**_levels("adaptive", "high"), "off": ("adaptive", "low")}
_GPT_EARLY: Efforts = {**_COMMON, None: ("adaptive", None)}
_GPT: Efforts = {**_GPT_EARLY, "max": ("adaptive", "xhigh"), "off": ("disabled", "none")}
_GPT_MAX: Efforts = {**_GPT, "max": ("adaptive", "max")}


class Family(Struct, frozen=True):
    tokenizer: str | None = None
    window: int | None = None
    """For a model that the price list lacks."""
    max_output: int | None = None
    efforts: Efforts = field(default_factory=lambda: _COMMON)
    binds: bool = False
    images: bool = False
    cache: Literal["prefix", "breakpoints"] = "prefix"
    cache_seconds: int | None = 300
    """None where `context.cache` chooses."""
    cache_minimum: int = 1024
    tool_prompt: int = 0
    keeps_reasoning: Literal["turn", "all"] = "turn"
    patches: bool = False
    """It is trained to edit with `apply_patch`."""
    max_over_chat: str = "max"
    """The word for the effort `max`, where Chat Completions takes less than the maker's own API."""


_CLAUDE = Family(
    tokenizer="claude-4.8",
    window=200_000,
    max_output=64_000,
    efforts=_ALWAYS,
    binds=True,
    images=True,
    cache="breakpoints",
    cache_seconds=None,
    cache_minimum=512,
    tool_prompt=286,
    keeps_reasoning="all",
)
_CLAUDE_5 = replace(_CLAUDE, binds=False, efforts=_USUAL)
_CLAUDE_4_8 = replace(_CLAUDE_5, efforts=_OPTIONAL, cache_minimum=1024, tool_prompt=290)
_CLAUDE_4_6 = replace(_CLAUDE_4_8, tokenizer="claude-3", tool_prompt=497)
_CLAUDE_4 = replace(_CLAUDE_4_6, efforts=_BUDGETED, max_output=32_000, keeps_reasoning="turn")
_GPT_4 = Family(
    tokenizer="o200k_base",
    efforts={},
    images=True,
    cache_seconds=600,
    tool_prompt=16,
    max_over_chat="xhigh",
)
_GPT_5 = replace(_GPT_4, window=272_000, max_output=64_000, efforts=_GPT, patches=True)
_GPT_5_6 = replace(
    _GPT_5, efforts=_GPT_MAX, cache="breakpoints", cache_seconds=1800, keeps_reasoning="all"
)
_GEMINI = Family(window=1_000_000, images=True)

# A minor version is one digit; a date may follow it, or stand in its place.
_END = r"(?:-\d{8}|[^-\d]|-\D|$)"
_FAMILIES = (
    (r"claude-3", replace(_CLAUDE_4, efforts={}, max_output=4096)),
    (r"claude-haiku-4-5", replace(_CLAUDE_4, cache_minimum=4096)),
    (r"claude-opus-4-5", replace(_CLAUDE_4, cache_minimum=4096, keeps_reasoning="all")),
    (rf"claude-\w+-4(?:-[015])?{_END}", _CLAUDE_4),
    (r"claude-opus-4-6", replace(_CLAUDE_4_6, cache_minimum=4096)),
    (r"claude-sonnet-4-6", _CLAUDE_4_6),
    (
        r"claude-opus-4-7",
        replace(_CLAUDE_4_8, tokenizer="claude-4.7", cache_minimum=2048, tool_prompt=675),
    ),
    (r"claude-opus-4-8", _CLAUDE_4_8),
    (rf"claude-sonnet-5{_END}", replace(_CLAUDE_5, cache_minimum=1024, tool_prompt=354)),
    (rf"claude-opus-5{_END}", _CLAUDE_5),
    (rf"claude-(?:fable|mythos)-5{_END}", replace(_CLAUDE, binds=False)),
    (r"claude-sonnet", replace(_CLAUDE, tool_prompt=354)),
    (r"claude", _CLAUDE),
    (r"gpt-oss", Family(tokenizer="o200k_base")),
    (r"^(?:chat)?gpt-[34]", _GPT_4),
    (r"^o\d|^gpt-5(?:$|-\D)", replace(_GPT_5, efforts=_GPT_EARLY)),
    (r"^gpt-5-[1-5](?!\d)", _GPT_5),
    (r"^gpt-(?:5-\d|6-sol|6(?:-\d)?-(?:luna|terra))", _GPT_5_6),
    (r"^gpt-\d", replace(_GPT_5_6, efforts={**_GPT_MAX, "off": ("adaptive", "low")})),
    (r"^gemini-(?:[12]-|3-(?![5-9]))", _GEMINI),
    (r"^gemini", replace(_GEMINI, keeps_reasoning="all")),
    (r"^deepseek-(?:chat|reasoner|v\d|flash|pro)", Family(efforts={**_COMMON, "off": OFF})),
)

STRANGER = Family(cache_seconds=3600, cache_minimum=0)
"""Most likely on a local server, which keeps its last prompt until the next."""
MESSAGES_STRANGER = replace(
    STRANGER, max_output=16_000, efforts={}, binds=True, cache="breakpoints", cache_seconds=None
)
"""It may be a Claude under a gateway's name, so it gets what is safe for one."""


def plain_name(name: str) -> str:
    """Without a router's `openai/` or a cloud's `us.openai.`, and with dashes for dots."""
    last = name.rpartition("/")[2].lower()
    return re.sub(r"^(?:[a-z-]+\.)*(?:anthropic|openai|google)\.", "", last).replace(".", "-")


@cache
def family_of(name: str) -> Family | None:
    plain = plain_name(name)
    return next((family for pattern, family in _FAMILIES if re.search(pattern, plain)), None)
