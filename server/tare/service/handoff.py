"""Choosing the next context: a brief for a fresh session, or a better first prompt."""

from tare.agent.call import ask
from tare.agent.prompts import prompt
from tare.agent.session import Session
from tare.agent.summariser import check_not_excluded, summarise, told, writing_model
from tare.schema import entries as e
from tare.schema.blocks import Block, Context
from tare.schema.errors import TareError
from tare.schema.text import head_and_tail, one_line
from tare.service.app import App
from tare.service.wire.chat import Editable

_BRIEF_TOKENS = 2000


async def write_brief(session: Session, goal: str) -> Editable:
    async def work() -> str:
        context = await session.logged_context()
        blocks = [block for block in _usable(context) if _stands(block, context)]
        if not blocks:
            raise TareError("There is nothing to hand off yet. /new starts a fresh session.")
        earlier = context.compaction.sources if context.compaction and not context.withdrawn else ()
        return await summarise(
            session,
            writing_model(session),
            "handoff",
            blocks,
            previous="",
            focus=goal,
            tokens=_BRIEF_TOKENS,
            sources=[*earlier, *(block.id for block in blocks)],
        )

    brief = await session.jobs.run(work)
    submit = f"/handoff --start {one_line(goal, 200)}"
    return Editable(title="Brief for the new session", text=brief, submit=submit)


async def start_from(app: App, session: Session, goal: str, brief: str) -> Session:
    """The pins, the choices and what was switched off come along; the conversation does not."""
    if not brief.strip():
        raise TareError("The brief is empty. Write one, or use /new.")
    fresh = app.adopt(app.bench.archive.draft("handoff", session.id))
    chosen = session.choices()
    title = one_line(goal or brief, 60)
    await fresh.record(
        e.Choice(model=chosen.model, effort=chosen.effort, mode=chosen.mode, title=title)
    )
    excluded = session.excluded()
    if off := {key: stub for key, stub in excluded.items() if not key[:1].isdigit()}:
        fresh.append(e.Exclusion(stubs=off))
    if pins := tuple(source for source in session.sources().values() if source.kind == "pin"):
        for whole in (pin.whole for pin in pins if pin.whole):
            fresh.log.blobs.put(session.log.blobs.get(whole))
        fresh.append(e.Snapshot(sources=pins))
    fresh.append(e.UserMessage(text=brief.strip()))
    return fresh


async def refine(session: Session, entry: e.UserMessage) -> Editable:
    async def work() -> str:
        model = writing_model(session)
        await session.bench.get_ready(model)
        blocks = _usable(await session.logged_context())
        later = [it for it in blocks if it.origin.entry.id > entry.id]
        if not any(block.id == str(entry.id) for block in blocks):
            raise TareError(f"Message {entry.id} is excluded, or on another branch.")
        if not any(block.kind == "user" for block in later):
            raise TareError(f"No later message corrects message {entry.id}. Pick an earlier one.")
        # The replies only say what the corrections refer to, so a glimpse of each is enough.
        talk = [it for it in later if it.kind in ("user", "assistant")]
        passages = (
            text if block.kind == "user" else head_and_tail(text, 800)
            for block, text in zip(talk, told(talk), strict=True)
        )
        rest = head_and_tail("\n\n".join(passages), session.scale(model).facts.window)
        text = f"<prompt>\n{entry.text}\n</prompt>\n\n<afterwards>\n{rest}\n</afterwards>"
        rewritten = await ask(session, model, "rewrite", prompt("refine"), text)
        check_not_excluded(session, [str(entry.id), *(block.id for block in talk)])
        return rewritten

    rewritten = await session.jobs.run(work)
    title = f"Refined prompt: accepting it branches from message {entry.id}"
    return Editable(title=title, text=rewritten, submit=f"/refine --accept {entry.id}")


def _usable(context: Context) -> list[Block]:
    return [
        block
        for block in context.blocks
        if block.section == "conversation"
        and block.state not in ("excluded", "dropped")
        and block.kind != "reasoning"
        and block.origin.entry.id
    ]


def _stands(block: Block, context: Context) -> bool:
    """A summary stands for what it covers, unless it is withdrawn."""
    if block.state != "compacted":
        return True
    return context.withdrawn and block.kind not in ("summary", "ledger")
