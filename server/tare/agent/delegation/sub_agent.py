"""Runs a task in a clean context, and decides what to do when it fails."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from tare.agent.agent import Agent
from tare.agent.attaching import attached, is_free
from tare.agent.call import Caller
from tare.agent.changes import recover, spans_of, take_back
from tare.agent.delegation.artifacts import (
    ARTIFACTS,
    Artifact,
    Claims,
    Failure,
    FailureKind,
    GaveUp,
    HandBack,
)
from tare.agent.delegation.citations import checked
from tare.agent.delegation.named import (
    NeverAsks,
    allowed_tools,
    model_for,
    named_agent,
    writes,
)
from tare.agent.delegation.task import DelegateArguments
from tare.agent.lending import lent
from tare.agent.next_request import NextRequest
from tare.agent.prompts import prompt
from tare.agent.spec import AgentSpec
from tare.agent.tools.knowledge import Skill
from tare.agent.tools.recall import Recall
from tare.agent.turn import Turn
from tare.context.context import Context
from tare.context.readable import readable, text_of
from tare.runtime.events import CallMoved, Event
from tare.runtime.session import Session
from tare.runtime.setup import Setup
from tare.schema import entries as e
from tare.schema.base import parsed
from tare.schema.errors import TareError
from tare.schema.events import ProviderError
from tare.schema.text import head_and_tail, one_line
from tare.tools.tool import CallScope, Tool
from tare.workspace.instructions.agents import NamedAgent
from tare.workspace.instructions.skills import load_offered_skill
from tare.workspace.mentions import Mention

CALLS = 40


class _Run(Struct, frozen=True):
    child: Agent
    artifact: Artifact
    tokens: int


async def delegate(parent: Agent, arguments: DelegateArguments, scope: CallScope) -> e.Outcome:
    named = named_agent(parent, arguments.agent)
    model = model_for(named, parent.bench.setup(), parent.session.history)
    unasked = bool(named and named.trusted and named.powers() and writes(arguments, named))
    runs: list[_Run] = []
    changes: dict[str, e.FileChange] = {}
    earlier = ""
    while True:
        with lent(scope.grants, edits=unasked):
            runs.append(run := await _attempt(parent, arguments, named, scope, model, earlier))
        with suppress(TareError):
            await recover(parent)
        made = _changes(run.child.session)
        undone = await _unwind(run.child) if isinstance(run.artifact, Failure) else set()
        changes |= {change.path: change for change in made if change.path not in undone}
        left = head_and_tail(", ".join(changes), 1000)
        said = str(run.artifact)
        if isinstance(run.artifact, Claims):
            said = await asyncio.to_thread(checked, run.artifact, scope.root, scope.editor)
        lines = [said, "Its edits were undone." * bool(undone)]
        told = "\n\n".join(filter(None, [*lines, left and f"Files changed: {left}"]))
        if not isinstance(run.artifact, Failure):
            break
        if named and named.most_calls and run.artifact.kind == "limit":
            break
        if (following := _next_model(parent.bench.setup(), run, model, len(runs))) is None:
            break
        scope.on_output(f"failed ({run.artifact.kind}); trying afresh with {following}\n")
        parent.session.append(
            e.Notice(text=f"A sub-agent failed ({run.artifact.kind}).", child=run.child.session.id)
        )
        model, earlier = following, told
    return e.Outcome(
        text=told,
        is_error=isinstance(run.artifact, Failure),
        keep=True,
        changes=tuple(changes.values()),
        child=run.child.session.id,
        kept_out=sum(it.tokens for it in runs),
    )


def _next_model(setup: Setup, run: _Run, model: str, attempts: int) -> str | None:
    """The same model for one more try, a stronger one for a hard task, or None to give up."""
    assert isinstance(run.artifact, Failure)
    kind = run.artifact.kind
    if kind in ("blocked", "refusal") or run.child.chat.scheduler.purse.refusal:
        return None
    if kind != "too_hard" and attempts == 1:
        return model
    tiers = setup.catalogue.tiers()
    stronger = (
        tiers
        and model == "auto"
        and tiers["powerful"] != setup.next_model(run.child.session.history)
    )
    return tiers["powerful"] if tiers and stronger else None


async def _attempt(
    parent: Agent,
    arguments: DelegateArguments,
    named: NamedAgent | None,
    scope: CallScope,
    model: str,
    earlier: str,
) -> _Run:
    bench = parent.bench
    finish = HandBack("finish", "Hand back the result.", ARTIFACTS[arguments.returns])
    give_up = HandBack("give_up", "Report that the task cannot be done.", GaveUp)
    tools: list[Tool] = []
    spec = AgentSpec(
        f"{prompt('sub_agent')}\n\n{named.body}" if named else prompt("sub_agent"),
        tools,
        model,
        min(CALLS, (named and named.most_calls) or CALLS),
        read_only=not writes(arguments, named),
        approver=NeverAsks() if named and named.mode == "dontask" else scope.approver,
    )
    if named:
        spec = replace(spec, may_use=named.may_use, may_use_server=named.may_use_server)
    session = Session(bench.archive.draft("delegate", parent.session.id), bench.known_secrets)
    request = NextRequest(spec, bench, session, parent.chat.session)
    child = Agent(bench, parent.chat, session, request, Caller(bench, session, parent.chat))
    usual = [
        *filter(spec.suits, parent.chat.toolbox.tools()),
        Skill(bench, session, parent.session),
    ]
    tools += [*allowed_tools(named, usual), Recall(child.request), finish, give_up]
    session.events.subscribe(partial(_report, scope.on_output, set()))
    brief = arguments.task
    if earlier:
        brief += f"\n\nAn earlier attempt failed.\n{earlier}"
    free = [Mention(path) for path in arguments.files if is_free(scope.root, path)]
    files = await asyncio.to_thread(
        attached, scope.root, scope.editor, session.log.blobs, free, scope.max_characters
    )
    if arguments.files:
        brief += f"\n\nFiles: {', '.join(arguments.files)}"
    effort, title = parent.session.history.choices.effort, one_line(arguments.task, 60)
    await child.request.record(e.Choice(model=spec.model, effort=effort, title=title))
    if named and (preloaded := tuple(_preloaded(parent, named))):
        session.append(e.Snapshot(sources=preloaded))
    session.append(e.UserMessage(text=brief, attachments=files))
    try:
        artifact = await _run(child, finish, give_up)
    except asyncio.CancelledError:
        parent.session.append(e.Notice(text="A sub-agent was stopped.", child=session.id))
        raise
    context = await child.request.logged()
    tokens = sum(block.tokens for block in context.blocks if block.section == "conversation")
    return _Run(child, artifact, tokens)


async def _run(child: Agent, finish: HandBack, quit: HandBack) -> Artifact:
    turn = Turn(child)
    for reminded in (False, True):
        try:
            stop = await turn.run()
        except TareError as error:
            child.session.append(e.Notice(kind="error", text=str(error)))
            lasting = isinstance(error, ProviderError) and error.kind == "key"
            return await _failure(child, "blocked" if lasting else "provider", str(error))
        if finish.artifact:
            return finish.artifact
        if isinstance(quit.artifact, GaveUp):
            return Failure(**asdict(quit.artifact))
        if stop != "endTurn":
            return await _failure(child, "refusal" if stop == "refusal" else "limit")
        last = next(it for it in reversed(child.session.log.entries) if isinstance(it, e.Reply))
        words = "\n\n".join(part.text for part in last.parts if isinstance(part, e.Text))
        if artifact := _from_words(words.strip(), finish.Arguments):
            return artifact
        if not reminded:
            reminder = e.Outcome(text="[Call finish now, within its limits, or give_up.]")
            child.session.append(e.Note(label="reminder", outcome=reminder))
    return await _failure(child, "invalid")


def _from_words(words: str, wanted: type[Artifact]) -> Artifact | None:
    """Models often just say their result. It passes the same validation as a call to finish."""
    with suppress(ValueError):
        return msgspec.json.decode(words, type=wanted, strict=False)
    with suppress(ValueError):
        return parsed(wanted, {wanted.__struct_fields__[0]: words})
    return None


async def _failure(child: Agent, kind: FailureKind, cause: str = "") -> Failure:
    """Built by code, since a run that failed this way cannot be asked."""
    context = await child.request.logged()
    calls = [block.logged.label for block in readable(context.blocks) if block.kind == "toolCall"]
    tried = head_and_tail("; ".join(dict.fromkeys(calls)), 1200) or "nothing"
    known = head_and_tail(f"{cause}\n{_last_words(context)}".strip(), 1200) or "nothing"
    return Failure(kind=kind, tried=tried, known=known)


def _last_words(context: Context) -> str:
    said = (block for block in reversed(context.blocks) if block.kind == "assistant")
    return next((text_of(block).strip() for block in said), "")


def _preloaded(parent: Agent, named: NamedAgent) -> Iterator[e.Source]:
    root, trusted = parent.bench.root, parent.bench.settings().trusted
    for name in named.skills:
        with suppress(TareError):  # Such as one that the user has switched off.
            yield load_offered_skill(root, trusted, name, parent.session.history.standing.excluded)


def _report(show: Callable[[str], None], shown: set[str], event: Event) -> None:
    """Shows each of the sub-agent's tool calls once, as the output of `delegate`."""
    if isinstance(event, CallMoved) and event.status == "running" and event.call not in shown:
        shown.add(event.call)
        show(f"{event.label}\n")


def _changes(child: Session) -> tuple[e.FileChange, ...]:
    """Without their digests: the caller has not seen the new text."""
    found: dict[str, e.FileChange] = {}
    for change in e.changes_in(child.log.entries):
        found.setdefault(change.path, e.FileChange(path=change.path, kind=change.kind))
    return tuple(found.values())


async def _unwind(child: Agent) -> set[str]:
    """Undoes its edits, but not what changed during its commands, which may be the user's work."""
    checkpoints = child.bench.checkpoints
    edits = (
        it for it in child.session.log.entries if type(it) is e.Checkpoint and it.during == "edit"
    )
    try:
        plan = await asyncio.to_thread(checkpoints.plan, spans_of(edits))
        await take_back(child, plan)
    except TareError:
        return set()
    return set(map(checkpoints.name_of, plan.steps))
