"""Going through what the agent changed, to keep or undo each file or hunk."""

import asyncio
from collections.abc import Sequence

from tare.agent.agent import Agent
from tare.agent.changes import spans_of, take_back
from tare.schema import entries as e
from tare.schema.errors import TareError
from tare.schema.text import counted, one_line, well_formed
from tare.service.app import App
from tare.service.changed_files import (
    any_is,
    changed_files,
    checkpoints_for,
    kept_hunks,
    reviewer_of,
    spans_for,
)
from tare.service.views import review as views
from tare.service.wire import review as wire
from tare.workspace.checkpoints.acts import Span
from tare.workspace.checkpoints.plan import Plan
from tare.workspace.checkpoints.review import Changed
from tare.workspace.hunks import Hunk

_MOST_NAMED = 20
_Chosen = list[tuple[Changed, list[Hunk]]]


async def list_files(app: App, params: wire.ReviewRef, message: str = "") -> wire.Review:
    agent = await app.agent(params.session_id)
    changed = await changed_files(agent, params.turn)
    kept = kept_hunks(agent, params.turn, changed)
    files = [views.row(it, kept) for it in changed]
    return wire.Review(
        session_id=params.session_id,
        turn=params.turn,
        title=views.title_of(files),
        files=tuple(files),
        message=message,
    )


async def show_file(app: App, params: wire.ChangedFileRef) -> wire.FileReview:
    agent = await app.agent(params.session_id)
    (file,) = await changed_files(agent, params.turn, params.path)
    return await asyncio.to_thread(views.sides, file, kept_hunks(agent, params.turn, [file]))


async def keep(app: App, params: wire.Reviewed) -> wire.Review:
    agent = await app.agent(params.session_id)
    chosen = await _choose(agent, params)
    files, ids = [file for file, _ in chosen], {it.id for _, hunks in chosen for it in hunks}
    if new := ids - (kept := kept_hunks(agent, params.turn, files)):
        undone = (it.id for file in files for it in file.hunks if it.standing == "undone")
        seen = {*ids, *kept, *undone}
        whole = (well_formed(it.path) for it in files if all(one.id in seen for one in it.hunks))
        review = e.Review(kept=tuple(sorted(new)), whole=tuple(whole), turn=params.turn)
        agent.session.append(review)
    return await list_files(app, params)


async def undo(app: App, params: wire.Reviewed) -> wire.Review:
    agent = await app.agent(params.session_id)

    def planned(chosen: _Chosen, spans: list[Span]) -> Plan:
        with reviewer_of(agent, spans, params.turn) as reviewer:
            named = params.path is not None
            return reviewer.plan(chosen, named=named, anyway=named and params.anyway)

    async def work() -> str:
        chosen = await _choose(agent, params)
        due = [(file, hunks) for file, hunks in chosen if any_is(hunks, "open")]
        spans = spans_for(agent, params.turn)
        plan = await asyncio.to_thread(planned, due, spans) if due else Plan()
        checkpoint = await take_back(agent, plan)
        for file, hunks in chosen:
            if any_is(hunks, "overwritten"):
                how = "some of its lines" if any_is(hunks, "open") else "it"
                show = views.command(params, "show", file.path, "")
                why = f"{how} changed again since. To see what to undo by hand: {show}"
                why = why if file.present else file.caution
                plan.left.setdefault(file.path, why)
        for path in plan.left.keys() & plan.optional.keys():
            insist = views.command(params, "undo", path, params.hunk or "")
            plan.left[path] += f". To undo it all the same: {insist} --anyway"
        done = [(file, hunks) for file, hunks in due if file.path in plan.steps]
        if not done:
            return _report("Nothing was undone.", plan)
        what = _listed([_named(file, hunks, params) for file, hunks in done])
        await _log(agent, e.Review(files=(checkpoint and checkpoint.id) or None, what=what))
        unsure = [one_line(it.path, 300) for it, _ in done if it.by_command and not params.path]
        which = "all of that" if len(unsure) == len(done) else _listed(unsure)
        whose = f" Changed during a command, so maybe yours: {which}." * bool(unsure)
        return _report(f"Undid {what}. /undo puts that back.{whose}", plan)

    return await list_files(app, params, await agent.chat.scheduler.run(work))


async def put_back(agent: Agent, undone: e.Review) -> str:
    async def work() -> str:
        spans = spans_of(it for it in checkpoints_for(agent) if it.id == undone.files)
        plan = await asyncio.to_thread(agent.bench.checkpoints.plan, spans, (), ["."])
        checkpoint = await take_back(agent, plan)
        files, what = (checkpoint and checkpoint.id) or None, undone.what * bool(plan.steps)
        tries = (it for it in agent.session.history.entries if type(it) is e.Review)
        stuck = (bool(plan.left) and all(it.undoes != undone.id for it in tries)) or None
        await _log(agent, e.Review(files=files, what=what, undoes=undone.id, incomplete=stuck))
        told = _report(f"Put back {what}." if what else "No file was changed.", plan)
        return told + "\n/undo tries once more." * bool(stuck)

    return await agent.chat.scheduler.run(work)


async def _log(agent: Agent, review: e.Review) -> None:
    """The model is told where, but no line is quoted, as the user may exclude its block."""
    await agent.request.record(review)
    if not review.what:
        return
    told = f"The user undid your change to {review.what}. Do not make it again unless asked."
    if review.undoes:
        told = f"The user has put back your change to {review.what}."
    label = one_line(f"{'put back' if review.undoes else 'you undid'} {review.what}")
    agent.session.append(e.Note(label=label, outcome=e.Outcome(text=f"[{told}]")))


async def _choose(agent: Agent, params: wire.Reviewed) -> _Chosen:
    if params.hunk and params.path is None:
        raise TareError("Name the file that the hunk is in.")
    files = await changed_files(agent, params.turn, params.path)
    if params.path is None:
        kept = kept_hunks(agent, params.turn, files)
        return [(file, [it for it in file.hunks if it.id not in kept]) for file in files]
    if not (hunks := [it for it in files[0].hunks if params.hunk in (None, it.id)]):
        raise TareError("That hunk is no longer there. Open the file's changes again.")
    twins = await changed_files(agent, params.turn, files[0].twin) if files[0].twin else []
    return [(files[0], hunks), *((it, it.hunks) for it in twins)]


def _named(file: Changed, hunks: Sequence[Hunk], params: wire.Reviewed) -> str:
    name, undone = one_line(file.path, 300), [it for it in hunks if it.standing == "open"]
    every = len(undone) == sum(it.standing != "undone" for it in file.hunks)
    if not file.by_lines or (every and not params.hunk):
        return name
    return f"{name} ({_listed([views.place_of(file, it) for it in undone])})"


def _listed(names: Sequence[str]) -> str:
    more = names[_MOST_NAMED:]
    return ", ".join(names[:_MOST_NAMED]) + f" and {counted(len(more), 'other')}" * bool(more)


def _report(lead: str, plan: Plan) -> str:
    ended = {path: why + "." * (path not in plan.optional) for path, why in plan.left.items()}
    left = (f"Left as it is: {one_line(path, 300)}: {why}" for path, why in ended.items())
    return "\n".join([lead, *left])
