"""Which blocks pruning may take, and which it must leave alone."""

from msgspec import Struct

from tare.context.blocks import Block
from tare.context.context import Context
from tare.policy.rules import RULES, Rules
from tare.policy.stubs import likely_saving, new_text_of
from tare.policy.suggestions import spans
from tare.schema.entries import FileCopy, Reply

SMALLEST_BLOCK_TOKENS = 100
_SMALLEST_SAVING = 40


class Candidate(Struct, frozen=True):
    block: Block
    offset: int
    """The tokens that are sent before it."""
    saving: int
    carried: int
    """The calls that have sent it since it could have been pruned."""
    costs_reasoning: bool
    """Pruning it would drop reasoning of the running turn."""


def candidates(context: Context, rules: Rules = RULES) -> list[Candidate]:
    """Every block that may be pruned, in the order of the request.

    A heavy block goes sooner than a light one, and one that is likely to be used goes later.
    """
    blocks, calls, found = context.blocks, context.step, []
    bound_until, tied = _running_reasoning(context)
    uses = _likely_uses(context, rules)
    # Other models lose the reasoning of a finished turn anyway, or at any prune before it.
    keeps_reasoning = context.facts.keeps_reasoning == "all" and not context.profile.binds
    for index, block in enumerate(blocks):
        if block.sent_tokens < SMALLEST_BLOCK_TOKENS or block.state != "included" or block.restored:
            continue
        logged = block.logged
        if logged.kind == "reasoning":
            old = _end_of_turn(blocks, index) if keeps_reasoning else None
        elif logged.kind in ("toolResult", "toolCall"):
            since, likelihood = uses.get(logged.id) or (block.step, 1)
            stays = round(likelihood * rules.carry / block.sent_tokens)
            old = max(block.step + rules.least_calls, since + stays)
        else:
            continue
        if old is None or old > calls or is_kept(block, context):
            continue
        if (saving := likely_saving(block)) >= _SMALLEST_SAVING:
            offset = context.ends[index] - block.sent_tokens
            costly = index < bound_until or block in tied
            found.append(Candidate(block, offset, saving, calls - old, costly))
    return found


def is_kept(block: Block, context: Context) -> bool:
    """The latest checklist, a sub-agent's artifact, and a result that has not come."""
    logged = block.logged
    if not logged.outcome:
        return False
    awaited = type(logged.entry) is Reply
    return awaited or logged.outcome.keep or logged.id == context.history.trail.checklist


def _likely_uses(context: Context, rules: Rules) -> dict[str, tuple[int, float]]:
    """For each read and edit: the step at which its file was last in use, and its likelihood."""
    last_used: dict[str, int] = {}
    reads: list[tuple[str, FileCopy]] = []
    edits: list[tuple[str, str]] = []
    for block in context.blocks:
        logged = block.logged
        if not (logged.call and logged.outcome):
            continue
        for change in logged.outcome.changes:
            last_used[change.path] = block.step
            if new_text_of(logged.call.content) is None:  # Otherwise its stub has that text.
                edits.append((logged.call.id, change.path))
        if logged.file and not logged.outcome.changes:
            last_used[logged.file.path] = block.step
            reads.append((logged.id, logged.file))
    uses = {call: (last_used[path], rules.written) for call, path in edits}
    later: dict[str, list[FileCopy]] = {}
    for result, file in reversed(reads):
        copies = later.setdefault(file.path, [])
        if any(spans(copy, file) for copy in copies):
            uses[result] = 0, 0
        else:
            uses[result] = last_used[file.path], 1
            copies.append(file)
    return uses


def _end_of_turn(blocks: list[Block], index: int) -> int | None:
    for at in range(index, len(blocks)):
        reply = blocks[at].logged.entry
        if type(reply) is Reply and reply.stop == "endTurn":
            return blocks[at].step
    return None


def _running_reasoning(context: Context) -> tuple[int, set[Block]]:
    """What this turn's reasoning rests on: all blocks before an index, and some single calls."""
    blocks, profile = context.blocks, context.profile
    bound_until, tied = 0, set[Block]()
    for index in reversed(range(len(blocks))):
        block = blocks[index]
        reply = block.logged.entry
        if type(reply) is not Reply:
            continue
        if reply.stop == "endTurn":
            break
        if block.logged.kind == "reasoning" and block.sent:
            if profile.binds or reply.call.profile.binds:
                bound_until = max(bound_until, index)
            elif profile.rules.ties_reasoning:
                tied.update(blocks[index + 1 : index + 2])
    return bound_until, tied
