"""Blocks that are worth excluding, and why."""

import heapq
import re
from collections.abc import Iterator, Mapping

from tare.context.assembly import after
from tare.context.blocks import Block, Content, LoggedBlock
from tare.context.context import Context, Layout
from tare.context.costs.cache import cached_tokens
from tare.context.costs.forecast import forecast, remade
from tare.context.exclusion import exclusion_of
from tare.policy.failures import SURE_FAILURE, ran
from tare.policy.gist import files_found
from tare.policy.memos import remembered
from tare.schema.entries import FileCopy, is_awaited
from tare.schema.text import one_line

_OUTPUTS = ("toolResult", "command", "attachment")
_WORTHWHILE_TOKENS = 100
# What stays of an excluded result, besides its command: the stub, and the provider's frame.
_STUB_TOKENS = 50
_LIGHTEST = _WORTHWHILE_TOKENS + _STUB_TOKENS
_HEAVIEST = 5
_HUGE_TOKENS = 5_000
_UNUSED_CALLS = 10
_PASSED = re.compile(
    r"\b[1-9]\d* (passed|passing)\b|^ok\s|^(PASS|OK)\b|test result: ok|\b0 (failures|failed)\b"
    r"|^# fail 0|(?i:build succe|all (checks|tests) passed|compiled successfully)",
    re.MULTILINE,
)
_VERDICT_CHARACTERS = 600
# How the importers' notes of them begin, or what they hold.
_FOREIGN_LIST = re.compile(
    r"\A(Skills of Claude Code|Tools that Claude Code could load|Sub-agents of Claude Code"
    r"|Instructions of MCP servers):|<(skills|plugins|apps)_instructions>"
)


def suggest(
    context: Context, digests: Mapping[str, str | None], now: float | None = None
) -> list[tuple[Block, str]]:
    """In the order of the request. Without `now`, the cache is as the last entry left it."""
    found = dict(_reasons(context, digests))
    now = now or (context.entries[-1].time if context.entries else 0)
    doubtful = [it for it in heaviest(context) if it not in found and _is_optional(it)]
    for block in _repaid_at_once(doubtful, context, now):
        found[block] = f"heavy, and free to remove now: {block.sent_tokens:,} tokens"
    return [(block, found[block]) for block in filter(found.__contains__, context.blocks)]


def heaviest(context: Context) -> list[Block]:
    """Those that the inspector marks."""
    floor = max(500, context.estimated // 50)
    large = (block for block in context.blocks if block.sent_tokens >= floor)
    return heapq.nlargest(_HEAVIEST, large, key=lambda block: block.sent_tokens)


def _reasons(context: Context, digests: Mapping[str, str | None]) -> Iterator[tuple[Block, str]]:
    """Of two copies, the pinned or else the newer one stays."""
    shown = [
        it
        for it in context.blocks
        if (logged := it.logged).outcome or logged.file or logged.kind == "attachment"
    ]
    on_files = [
        it for it in shown if it.logged.file or (it.logged.outcome and it.logged.outcome.changes)
    ]
    stale = _stale(on_files, digests)
    used = {path: block.step for block in on_files for path in touched_paths(block)}
    last_use = max(used.values(), default=-1)
    # Equal texts weigh about the same, so a light block is no twin of one worth suggesting.
    weighty = [it for it in context.blocks if it.sent_tokens >= _WORTHWHILE_TOKENS]
    texts: dict[tuple[int, int], Block] = {}
    for block in _by_precedence(weighty):
        texts.setdefault((block.logged.content.digest, _occasion(block.logged)), block)
    copies: dict[str, list[Block]] = {}
    runs: dict[str | int, Block] = {}
    for block in _by_precedence(shown):
        logged, file = block.logged, block.logged.file
        is_run = not file and ran(logged)
        rerun = runs.setdefault(_command(logged), block) if is_run else block
        if file:
            copies.setdefault(file.path, []).append(block)
        if block.sent_tokens < _LIGHTEST or not _is_optional(block):
            continue
        unused = context.step - (used[file.path] if file else block.step)
        if logged.kind == "note":
            yield block, "another agent's tools or skills, which Tare cannot use"
        elif file and block in stale:
            yield block, f"out of date: {_name(file.path)} {stale[block]}"
        elif (twin := _twin(block, texts, copies)) is not block:
            yield block, f"duplicate of block {twin.id}"
        elif rerun is not block:
            yield block, f"run again in block {rerun.id}"
        elif is_run and unused and _is_green(logged):
            yield block, "a log of a run that passed"
        elif block.step < last_use and not file and (path := _acted_on(block, used)):
            yield block, f"a search that has led to {_name(path)}"
        elif block.sent_tokens >= _HUGE_TOKENS and unused >= _UNUSED_CALLS:
            yield block, f"unused for {unused:,} calls: {block.sent_tokens:,} tokens"


def _by_precedence(blocks: list[Block]) -> list[Block]:
    """Those that are sent whole: the pins, and then the rest from the newest."""
    whole = [it for it in reversed(blocks) if it.state == "included" and it.sent]
    return [it for it in reversed(whole) if it.section == "pins"] + whole


def _twin(
    block: Block, texts: Mapping[tuple[int, int], Block], copies: Mapping[str, list[Block]]
) -> Block:
    """The block that makes this one needless, or else itself."""
    logged, file = block.logged, block.logged.file
    twin = texts[logged.content.digest, _occasion(logged)]
    if file is None or file.digest is None:
        return twin
    return next((it for it in copies[file.path][:-1] if _holds(it.logged.file, file)), twin)


def _name(path: str) -> str:
    return one_line(path.rpartition("/")[2])


def _repaid_at_once(blocks: list[Block], context: Context, now: float) -> Iterator[Block]:
    """As their forecasts say. Those are slow, so one is made only where the answer is in doubt."""
    if not blocks or context.facts.prices is None:
        return
    cached, summary = cached_tokens(context, now), context.compaction
    thoughts = sum([it.sent_tokens for it in context.blocks if it.logged.kind == "reasoning"])
    for block in blocks:
        if cached > context.ends[context.blocks.index(block)] + thoughts + context.unexplained:
            continue
        if summary and block.id in summary.sources:  # It would have to be made anew.
            continue
        if not cached:
            yield block
        elif exclusion := exclusion_of([block]):
            told = forecast(remade(context), remade(after(context, exclusion)), now)
            if told.repaid_after == 0:
                yield block


def _command(logged: LoggedBlock) -> str | int:
    """A long one's subject is cut short, so its whole call stands for it."""
    cut = logged.subject.endswith("…") or not logged.subject
    return (logged.call or logged).content.digest if cut else logged.subject


def _is_green(logged: LoggedBlock) -> bool:
    outcome = logged.outcome
    return bool(outcome and not (outcome.is_error or outcome.exit_code) and _passed(logged.content))


@remembered(16_384)
def _passed(log: Content) -> bool:
    """A pipe hides a failure's exit status, so the text must agree."""
    if not _PASSED.search(log.text[-_VERDICT_CHARACTERS:]):
        return False
    return not any(SURE_FAILURE.search(line[:400]) for line in log.text.split("\n"))


def _acted_on(search: Block, used: Mapping[str, int]) -> str | None:
    """A file that it found, and that was read or changed afterwards."""
    found = files_found(search.logged.content.text) if search.logged.call else frozenset()
    later = (path for path, step in used.items() if step > search.step) if found else ()
    return next((it for it in later if it in found or f"/{it}\n" in _listed(found)), None)


@remembered(256)
def _listed(paths: frozenset[str]) -> str:
    return "".join(f"{path}\n" for path in paths)


def stale_copies(context: Layout, digests: Mapping[str, str | None]) -> list[Block]:
    """The sent blocks that show an older version of a file than `digests` names."""
    return [*_stale(context.blocks, digests)][::-1]


def _stale(blocks: list[Block], digests: Mapping[str, str | None]) -> dict[Block, str]:
    """From the newest, each with what became of its file."""
    next_change: dict[str, Block] = {}
    stale = {}
    for block in reversed(blocks):
        file, outcome = block.logged.file, block.logged.outcome
        if file and block.sent and block.state == "included":
            change, now = next_change.get(file.path), digests.get(file.path, file.digest)
            if change if file.digest is None else now != file.digest:
                where = f", in block {change.id}" if change else ""
                is_gone = digests.get(file.path, "") is None
                stale[block] = "is gone" if is_gone else f"has changed since{where}"
        for changed in outcome.changes if outcome else ():
            next_change[changed.path] = block
    return stale


def touched_paths(block: Block) -> list[str]:
    """The files that a block shows or changed."""
    logged = block.logged
    changed = [change.path for change in logged.outcome.changes] if logged.outcome else []
    return [logged.file.path, *changed] if logged.file else changed


def _occasion(logged: LoggedBlock) -> int:
    """What must match besides the text. That an edit worked, or failed, is about its own call."""
    outcome = logged.outcome
    if outcome and outcome.changes:
        return logged.entry.id
    failed = outcome and outcome.is_error and outcome.exit_code is None
    return logged.call.content.digest if failed and logged.call else 0


def _is_optional(block: Block) -> bool:
    logged, outcome = block.logged, block.logged.outcome
    if block.sent_tokens - len(logged.subject) // 2 < _LIGHTEST:
        return False
    if block.state != "included" or block.restored or (outcome and outcome.keep):
        return False
    if logged.kind == "note":
        return _FOREIGN_LIST.search(logged.content.text) is not None
    return logged.kind in _OUTPUTS and not is_awaited(block.id)


def _holds(outer: FileCopy | None, inner: FileCopy) -> bool:
    if outer is None or outer.digest is None or outer.digest != inner.digest:
        return False
    return spans(outer, inner)


def spans(outer: FileCopy, inner: FileCopy) -> bool:
    """Whether one copy of a file has all the line numbers that another has."""
    reaches = outer.end is None or (inner.end is not None and inner.end <= outer.end)
    return outer.start <= inner.start and reaches
