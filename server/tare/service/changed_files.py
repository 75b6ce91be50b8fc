"""What a review shows: the log's checkpoints, and what the user has kept or undone of them."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager

from msgspec.structs import replace

from tare.agent.agent import Agent
from tare.agent.changes import recover, spans_of
from tare.schema import entries as e
from tare.schema.errors import TareError
from tare.schema.text import one_line, well_formed
from tare.workspace.checkpoints.acts import Span
from tare.workspace.checkpoints.keeping import Keep, Verdicts
from tare.workspace.checkpoints.review import Changed, Reviewer
from tare.workspace.hunks import Hunk

_Reviewing = AbstractContextManager[Reviewer]


async def changed_files(agent: Agent, turn: int | None, path: str | None = None) -> list[Changed]:
    def read(spans: list[Span], only: Collection[str] | None) -> dict[str, Changed]:
        with reviewer_of(agent, spans, turn) as reviewer:
            return {it.path: it for it in reviewer.files(only, undone)}

    def look(spans: list[Span]) -> list[Changed]:
        files = read(spans, None if path is None else [path])
        if path is not None and not files:  # A name that is not UTF-8 comes back as it was shown.
            return [it for it in read(spans, None).values() if well_formed(it.path) == path][:1]
        if turn is None and (touched := undone & files.keys()):
            # An undo of one turn can cut through a hunk, and must then count like any change.
            every = spans_of(checkpoints_for(agent))
            net = read(every, touched)
            undos = read([it for it in every if it not in spans], touched)
            files |= {it: _after_undos(files[it], net.get(it), undos.get(it)) for it in touched}
        return [*files.values()]

    own = _own_checkpoints(agent)
    undone = {change.path for it in checkpoints_for(agent) if it.id in own for change in it.changes}
    await recover(agent)
    files = await asyncio.to_thread(look, spans) if (spans := spans_for(agent, turn)) else []
    if path is not None and not files:
        raise TareError(f"“{one_line(path)}” is not among the changed files. /changes lists them.")
    return files


def reviewer_of(agent: Agent, spans: list[Span], turn: int | None) -> _Reviewing:
    every = spans_for(agent, None)
    later = every[every.index(spans[-1]) + 1 :] if turn is not None else []
    return agent.bench.checkpoints.reviewer(spans, _verdicts(agent, spans), later)


def _verdicts(agent: Agent, spans: list[Span]) -> Verdicts:
    entries, places = agent.session.history.entries, {span: at for at, span in enumerate(spans)}
    steps = {it.id: places.get(spans_of([it])[0], -1) for it in checkpoints_for(agent)}
    turns = {it.id: it.checkpoints for it in entries if type(it) is e.Changes}
    keeps: dict[range, Keep] = {}
    for review in (it for it in entries if type(it) is e.Review and it.kept):
        seen = turns.get(review.turn or 0, steps)
        if own := [steps[it] for it in seen if it < review.id and steps.get(it, -1) >= 0]:
            shown = range(min(own), max(own) + 1)
            kept = keeps.setdefault(shown, Keep(shown, set(), set()))
            kept.hunks.update(review.kept)
            kept.whole.update(review.whole)
    rewinds = {steps[it.id] for it in checkpoints_for(agent) if it.during == "rewind"}
    return Verdicts([*keeps.values()], rewinds)


def _after_undos(file: Changed, net: Changed | None, undos: Changed | None) -> Changed:
    """`file` has the agent's changes, `undos` what reviews did, and `net` the two together."""
    hunks = net.hunks if net else []
    if undos and any(it.standing != "open" for it in hunks):
        # An undo that cannot be joined to what it undid is still no change of the agent's.
        taken = {line for it in undos.hunks for line in it.old}
        put = {line for it in undos.hunks for line in it.new}
        hunks = [it for it in hunks if not (taken >= {*it.old} and put >= {*it.new})]
    shown, left = ({it.id for it in each if it.standing == "open"} for each in (file.hunks, hunks))
    if shown == left and not any_is(file.hunks, "overwritten"):
        return file
    if net and hunks:
        return replace(net, hunks=hunks)
    return replace(file, hunks=[it._replace(standing="undone") for it in file.hunks])


def spans_for(agent: Agent, turn: int | None) -> list[Span]:
    """What a review has undone stays in the list, so its own checkpoints are left out."""
    own = _own_checkpoints(agent)
    return spans_of(it for it in checkpoints_for(agent, turn) if it.id not in own)


def _own_checkpoints(agent: Agent) -> set[int | None]:
    return {it.files for it in agent.session.history.entries if type(it) is e.Review}


def checkpoints_for(agent: Agent, turn: int | None = None) -> list[e.Checkpoint]:
    entries = agent.session.history.entries
    checkpoints = [it for it in entries if type(it) is e.Checkpoint]
    if turn is None:
        return checkpoints
    found = next((it for it in entries if type(it) is e.Changes and it.id == turn), None)
    if found is None:
        raise TareError(f"No turn ends with changes at entry {turn}. /changes shows them all.")
    return [it for it in checkpoints if it.id in found.checkpoints]


def kept_hunks(agent: Agent, turn: int | None, files: Sequence[Changed]) -> set[str]:
    """What was kept before a turn began is not that turn's, however alike."""
    began = min((it.id for it in checkpoints_for(agent, turn)), default=0)
    reviews = [it for it in agent.session.history.entries if type(it) is e.Review and it.id > began]
    # In the session's list, a turn's hunks may have been kept as parts of larger ones.
    whole = {path for it in reviews if turn and it.id > turn and not it.turn for path in it.whole}
    within = (hunk.id for it in files if well_formed(it.path) in whole for hunk in it.hunks)
    return {*within, *(hunk for it in reviews for hunk in it.kept)}


def any_is(hunks: Sequence[Hunk], standing: str) -> bool:
    return any(it.standing == standing for it in hunks)
