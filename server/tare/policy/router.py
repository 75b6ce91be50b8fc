"""Picks a tier for each call, and lets the model follow it when that pays. Pure."""

from collections.abc import Mapping
from typing import get_args

from msgspec import Struct

from tare.context.blocks import Block
from tare.context.context import Context
from tare.context.costs.cache import cached_prefixes, is_cold
from tare.context.readable import text_of
from tare.policy.terms import asks_for_change, escalating_term, is_assent
from tare.schema.entries import Effect, Reply, Route
from tare.schema.models import ModelFacts, Prices, Tier
from tare.schema.prompt import CallPiece

_TIERS: tuple[Tier, ...] = get_args(Tier)
_LARGE_CHARACTERS = 5_000
_SHORT_CHARACTERS = 100
_FEW_MESSAGES = 10
_FEW_CENTS = 0.03
_REPAID_WITHIN = 10
# The share of a window that a context may fill: less where the model may count it as more.
_ROOM, _ROOM_IF_RECOUNTED = 0.8, 0.6
_FREE = Prices(0, 0, 0, 0)


class Routed(Struct, frozen=True):
    model: str
    route: Route


class _Wish(Struct, frozen=True):
    tier: Tier
    reason: str
    at_once: Tier = "balanced"
    """The least that the call gets, whatever the switch costs."""


def route(context: Context, tiers: Mapping[Tier, ModelFacts], now: float) -> Routed:
    """`context` is weighed for the model of the latest call."""
    replies = [entry for entry in context.branch if type(entry) is Reply and entry.parts]
    latest = replies[-1].call if replies else None
    wish = _wish(context, replies)
    if wish.tier == "fast" and latest and latest.route and latest.route.tier == "powerful":
        wish = _Wish("balanced", "one step down from powerful")
    wanted, reason = tiers[wish.tier], wish.reason
    held = [tier for tier in _TIERS if latest and tiers[tier].model == latest.profile.model]
    current = tiers[held[-1]] if held else None
    chosen = wanted
    if current and wish.tier not in held and not _cheap(context, replies, current, wanted, now):
        enough = _TIERS.index(held[-1]) >= _TIERS.index(wish.at_once)
        chosen = current if enough else tiers[wish.at_once]
    fitting = _fitting(context.estimated, chosen, current, tiers)
    if fitting.model != chosen.model:
        reason += f"; too long for {chosen.profile.name}"
    elif chosen.model != wanted.model:
        reason += "; a switch would not pay"
    return Routed(fitting.model, Route(tier=wish.tier, reason=reason))


def _wish(context: Context, replies: list[Reply]) -> _Wish:
    blocks = context.blocks
    asked = [index for index, block in enumerate(blocks) if block.logged.kind == "user"]
    if not asked:
        return _Wish("balanced", "default")
    turn = blocks[asked[-1] :]
    message = text_of(turn[0])
    step = [block for block in blocks if block.step == blocks[-1].step]
    for block in step:
        if block.kind == "user" and (term := escalating_term(text_of(block))):
            return _Wish("powerful", f"asked for “{term}”", "powerful")
    done = {_effect(block) for block in step if block.kind == "toolResult"}
    if done & {"edit", "plan"} and (term := _task_term([blocks[index] for index in asked])):
        doing = "editing" if "edit" in done else "planning"
        return _Wish("powerful", f"{doing} for “{term}”", "powerful")
    if large := next(filter(None, map(_large, step)), None):
        return _Wish("powerful", large)
    if len(message) <= _SHORT_CHARACTERS and _is_young(len(asked), replies):
        used = {_effect(block) for block in turn if block.kind == "toolResult"}
        # Before any tool has run, only the words can tell whether reading will be enough.
        if used == {"read"} or not (used or asks_for_change(message)):
            return _Wish("fast", "short and read-only", "fast")
    return _Wish("balanced", "default")


def _task_term(messages: list[Block]) -> str | None:
    """A task lasts until the user says more than to go on."""
    for text in map(text_of, reversed(messages)):
        if len(text) > _SHORT_CHARACTERS or not is_assent(text):
            return escalating_term(text)
    return None


def _is_young(user_messages: int, replies: list[Reply]) -> bool:
    """A step's results count as one message."""
    results = sum(reply.stop == "toolUse" for reply in replies)
    return user_messages + len(replies) + results < _FEW_MESSAGES


def _effect(result: Block) -> Effect:
    outcome = result.logged.outcome
    if outcome and outcome.changes:
        return "edit"
    if outcome and outcome.effect:
        return outcome.effect
    return "read" if result.logged.file else "other"


def _large(block: Block) -> str | None:
    if block.kind not in ("toolResult", "command") or block.sent is None:
        return None
    if len(block.sent.text) > _LARGE_CHARACTERS:
        return "large tool output"
    call = block.logged.call and block.logged.call.content.piece
    if isinstance(call, CallPiece) and _effect(block) == "edit":
        written = (str(value) for name, value in call.input.items() if not name.startswith("old"))
        if max(map(len, written), default=0) > _LARGE_CHARACTERS:
            return "large file write"
    return None


def _cheap(
    context: Context, replies: list[Reply], current: ModelFacts, wanted: ModelFacts, now: float
) -> bool:
    if is_cold(context, current, now):
        return True
    size = context.estimated
    here, there = ((facts.prices or _FREE).at(size) for facts in (current, wanted))
    lost = _cached(context, current, now) - _cached(context, wanted, now)
    rewrite = lost * (there.cache_write - there.cache_read) / 1e6
    # The calls to come are taken to read, add and answer as much as the last ones did.
    recent = [reply.usage for reply in replies[-_REPAID_WITHIN:] if reply.usage]
    output = sum(usage.output for usage in recent) / max(len(recent), 1)
    added = (size - _offset_of_step(context, len(recent))) / max(len(recent), 1)
    saved = (
        size * (here.cache_read - there.cache_read)
        + added * (here.cache_write - there.cache_write)
        + output * (here.output - there.output)
    ) / 1e6
    return rewrite <= max(_FEW_CENTS, _REPAID_WITHIN * saved)


def _cached(context: Context, facts: ModelFacts, now: float) -> int:
    return max((tokens for _, tokens in cached_prefixes(context, facts, now)), default=0)


def _offset_of_step(context: Context, back: int) -> int:
    last = context.blocks[-1].step - back
    return sum(block.sent_tokens for block in context.blocks if block.step <= last)


def _fitting(
    size: int, chosen: ModelFacts, current: ModelFacts | None, tiers: Mapping[Tier, ModelFacts]
) -> ModelFacts:
    """The chosen model if the context fits it, and else the nearest that it does fit."""
    options = [chosen, current or chosen, tiers["balanced"], tiers["powerful"], tiers["fast"]]
    for facts in options:
        room = _ROOM_IF_RECOUNTED if current and facts.tokenizer != current.tokenizer else _ROOM
        # Compaction makes room in the model in use, but a fast one is better outgrown.
        if current and facts.model == current.model != tiers["fast"].model:
            room = 1
        if size <= facts.window * room:
            return facts
    return max(options, key=lambda facts: facts.window)
