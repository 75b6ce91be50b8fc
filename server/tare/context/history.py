"""What a log's events add up to: its branch, its choices, and what is held back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from tare.schema import entries as e
from tare.schema.blocks import Block, Context
from tare.schema.models import Effort


def branch_of(entries: Sequence[e.Entry]) -> list[e.Entry]:
    """The path from the first entry to the head."""
    wanted = entries[-1].id if entries else None
    path = []
    for entry in reversed(entries):
        if entry.id == wanted:
            path.append(entry)
            wanted = entry.parent
    path.reverse()
    return path


def longer_branch(branch: list[e.Entry], entries: Sequence[e.Entry], start: int) -> list[e.Entry]:
    """The branch of `entries`, given that of `entries[:start]`."""
    new = list(entries[start:])
    straight = all(entry.parent == last.id for last, entry in pairwise([*branch[-1:], *new]))
    return branch + new if branch and straight else branch_of(entries)


def up_to(entries: Sequence[e.Entry], last: int) -> list[e.Entry]:
    """The log as it stood when that entry was its newest."""
    return [entry for entry in entries if entry.id <= last]


def last_reply(entries: Sequence[e.Entry]) -> e.Reply | None:
    """The latest call that the provider accounted for."""
    replies = (entry for entry in reversed(entries) if isinstance(entry, e.Reply))
    return next((reply for reply in replies if reply.usage and reply.usage.input), None)


@dataclass(frozen=True, slots=True)
class Choices:
    """None where the session has chosen nothing, and the config decides."""

    model: str | None = None
    effort: Effort | None = None
    mode: e.Mode | None = None

    def plus(self, entries: Sequence[e.Entry], start: int) -> "Choices":
        model, effort, mode = self.model, self.effort, self.mode
        for entry in entries[start:]:
            if type(entry) is e.Choice:
                model, mode = entry.model or model, entry.mode or mode
                if entry.effort:
                    effort = None if entry.effort == "default" else entry.effort
        return Choices(model, effort, mode)


@dataclass(slots=True)
class Standing:
    excluded: dict[str, e.Stub] = field(default_factory=dict)
    restored: set[str] = field(default_factory=set)
    pruned: dict[str, e.Stub] = field(default_factory=dict)
    prunes: list[e.Prune] = field(default_factory=list)
    compactions: list[e.Compaction] = field(default_factory=list)
    """Those on the branch that were not undone, oldest first."""
    reasoning_from: int = 0

    def is_withdrawn(self, compaction: e.Compaction) -> bool:
        """It holds a block that has been excluded, or lacks one that has been included again."""
        excluded = self.excluded.keys()
        return not excluded.isdisjoint(compaction.sources) or not excluded >= {*compaction.omitted}


def standing_of(entries: Sequence[e.Entry], branch: Sequence[e.Entry]) -> Standing:
    """Exclusions and inclusions hold on every branch; the rest only on their own."""
    standing = Standing()
    on_branch = {it.id for it in branch if type(it) is e.Prune or type(it) is e.Compaction}
    undone = {target for entry in branch if type(entry) is e.Undo for target in entry.targets}
    for entry in entries:
        if type(entry) is e.Exclusion:
            standing.excluded.update(entry.stubs)
        elif type(entry) is e.Inclusion:
            standing.restored.update(entry.blocks)
            for block in entry.blocks:
                standing.excluded.pop(block, None)
                standing.pruned.pop(block, None)
        elif type(entry) is e.ReasoningRefused:
            standing.reasoning_from = entry.id
        elif type(entry) is e.Prune and entry.id in on_branch:
            if entry.id in undone:
                standing.restored.update(entry.stubs)
            else:
                standing.pruned.update(entry.stubs)
                standing.prunes.append(entry)
        elif type(entry) is e.Compaction and entry.id in on_branch and entry.id not in undone:
            standing.compactions.append(entry)
            standing.pruned.update(entry.cuts)
    return standing


def sources_of(branch: Sequence[e.Entry]) -> dict[str, e.Source]:
    """The newest version of each source that is not gone, by key."""
    newest = {
        source.key: source
        for entry in branch
        if type(entry) is e.Snapshot
        for source in entry.sources
    }
    return {key: source for key, source in newest.items() if not source.gone}


def checklist_of(context: Context) -> Block | None:
    """The latest result of `todo`, unless it or its call is excluded."""
    for block in reversed(context.blocks):
        origin = block.origin
        if origin.tool == "todo" and origin.call and origin.outcome and not origin.outcome.is_error:
            hidden = "excluded" in (block.state, context.by_id[origin.call.id].state)
            return None if hidden else block
    return None
