"""Which blocks are held back: by the user, by pruning, or behind a summary."""

from collections.abc import Sequence

from msgspec import Struct, field

from tare.schema import entries as e

CHANGES_STANDING = frozenset(
    {e.Exclusion, e.Inclusion, e.Prune, e.Compaction, e.Undo, e.ReasoningRefused}
)


class Standing(Struct):
    excluded: dict[str, e.Stub] = field(default_factory=dict)
    restored: set[str] = field(default_factory=set)
    pruned: dict[str, e.Stub] = field(default_factory=dict)
    folded: set[str] = field(default_factory=set)
    """The pruned blocks that are in a fold."""
    prunes: list[e.Prune] = field(default_factory=list)
    compactions: list[e.Compaction] = field(default_factory=list)
    """Those on the branch that were not undone, oldest first."""
    undone_compaction: e.Compaction | None = None
    """The latest on the branch, if that was undone."""
    covered: frozenset[int] = frozenset()
    """The entries that the latest of those stands in for."""
    reasoning_from: int = 0
    """The provider refused the reasoning from before this entry."""

    @property
    def compaction(self) -> e.Compaction | None:
        """The one in force."""
        return self.compactions[-1] if self.compactions else None

    def differences(self, earlier: "Standing") -> set[str]:
        """The blocks and sources that are held back otherwise than they were."""
        if earlier is self:
            return set()
        pairs = (self.excluded, earlier.excluded), (self.pruned, earlier.pruned)
        stubs = {key for new, old in pairs for key in new | old if new.get(key) is not old.get(key)}
        return stubs | (self.restored ^ earlier.restored)

    def reshapes(self, earlier: "Standing") -> bool:
        """Whether more has changed than the states of single blocks of the conversation."""
        if earlier is self:
            return False
        summaries = [
            [(made.id, it.is_withdrawn(made)) for made in it.compactions] for it in (self, earlier)
        ]
        sources = (key for key in self.excluded.keys() ^ earlier.excluded if not key[:1].isdigit())
        refused = self.reasoning_from != earlier.reasoning_from
        return refused or summaries[0] != summaries[1] or any(sources)

    def was_edited(self, compaction: e.Compaction) -> bool:
        """A log that does not say so shows it by a summary made from one of the same entries."""
        if compaction.edited is not None:
            return compaction.edited
        twins = (it for it in self.compactions if it.covers == compaction.covers)
        return any(str(it.id) in compaction.sources for it in twins)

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
                standing.restored.update(entry.stubs, *entry.folds)
            else:
                standing.pruned.update(entry.stubs)
                standing.prunes.append(entry)
        elif type(entry) is e.Compaction and entry.id in on_branch:
            standing.undone_compaction = entry if entry.id in undone else None
            if entry.id not in undone:
                standing.compactions.append(entry)
                standing.pruned.update(entry.cuts)
    standing.covered = frozenset(standing.compaction.covers if standing.compaction else ())
    for fold in (fold for prune in standing.prunes for fold in prune.folds):
        if _holds(fold, standing):
            standing.pruned.update(fold)
            standing.folded.update(fold)
    return standing


def _holds(fold: dict[str, e.Stub], standing: Standing) -> bool:
    """A fold quotes all its blocks, so it holds only while all of them stand alike."""
    covered = {e.entry_id(block) in standing.covered for block in fold}
    if len(covered) > 1 or not standing.restored.isdisjoint(fold):
        return False
    return standing.excluded.keys().isdisjoint(fold)
