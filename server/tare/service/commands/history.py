"""Commands that move through a session's history, or start another from it."""

import asyncio
import os
import shlex
from pathlib import Path
from urllib.parse import unquote

from tare.agent.agent import Agent
from tare.agent.changes import recover
from tare.schema.entries import (
    Entry,
    Exclusion,
    Inclusion,
    Note,
    Outcome,
    Result,
    Review,
    Rewind,
    UserMessage,
    part_id,
)
from tare.schema.errors import TareError
from tare.schema.text import one_line
from tare.service import branching, compacting, handoff, rewinding, sessions, undoing
from tare.service.commands.command import Typed, command, menu, one_of
from tare.service.conversing import converse
from tare.service.views import labels, rewinds
from tare.service.wire.chat import Menu, MenuItem, Sent
from tare.store import describe
from tare.workspace.checkpoints.plan import LEFT_OUT, names_of

_REWIND_USAGE = (
    "Write it as /rewind ID, /rewind ID --files or /rewind ID --keep-files. With the files, "
    "--except PATH leaves a file or folder out, and --also PATH includes one that would stay."
)


@command("rewind", "[ID]", "Go back, with or without the files")
async def rewind(typed: Typed) -> Sent:
    if not typed.line:
        return _pick_message(typed, "Go back to before", "/rewind")
    name, flag, leave, insist = _rewind_options(typed.line, typed.agent.bench.root)
    agent, entry = typed.agent, branching.find_entry(typed.session, name)
    if not flag or leave or insist:
        offer = await _offer(agent, entry, leave, insist)
        if offer and not flag:
            return offer
    files = flag == "--files"
    done = await rewinding.rewind(agent, entry, files=files, leave=leave, insist=insist)
    draft = entry.text if isinstance(entry, UserMessage) else None
    if done is None:
        return Sent(draft=draft)
    later = (it for it in agent.session.log.entries if it.id > entry.id and isinstance(it, Result))
    ran_commands = any(it.outcome.exit_code is not None for it in later)
    told = await asyncio.to_thread(rewinds.report, done, ran_commands=ran_commands)
    if any(done.left[path] != LEFT_OUT for path in done.optional):
        told += f"\n/rewind {entry.id} shows which of those files you can still include."
    return Sent(message=f"{told}\n/undo takes this rewind back, files and all.", draft=draft)


@command(
    "undo",
    "[WHAT]",
    "Take back the latest exclusion, prune, compaction, rewind or review",
    one_of(lambda app: undoing.KINDS),
)
async def undo(typed: Typed) -> Sent:
    agent, history, kinds = typed.agent, typed.session.history, [*undoing.KINDS]
    if typed.line not in ("", *kinds):
        raise TareError(f"Write it as /undo, or name what to undo: {', '.join(kinds)}.")
    match latest := undoing.latest(history, typed.line):
        case None:
            older = undoing.latest(history, "exclusion") and not typed.line
            hint = " /undo exclusion takes back an earlier exclusion." if older else ""
            what = typed.line or "rewind, prune or compaction"
            raise TareError(f"There is no {what} to undo.{hint}")
        case Rewind():
            if rewinding.is_inherited(typed.session, latest):
                raise TareError(
                    "The latest rewind was made before this fork, which does not hold what it "
                    "left behind. Undo it in the session that you forked from."
                )
            return await _undo_rewind(agent, latest)
        case Review():
            from tare.service.reviewing import put_back

            return Sent(message=await put_back(agent, latest))
        case Exclusion():
            told = undoing.label(history, latest).replace("Undo", "Undid", 1)
            inclusion = Inclusion(blocks=tuple(undoing.still_excluded(history, latest)))
            await compacting.confirm_loss_of_edits(agent.chat, inclusion)
            await agent.request.record(inclusion)
            return Sent(message=f"{told}, so the model gets that again.")
        case _:
            await compacting.undo(agent, latest.type)
            return Sent()


@command("retry", "", "Call the model again after a failure")
async def retry(typed: Typed) -> Sent:
    context = await typed.agent.request.preview(patience=0)
    said = [block for block in context.blocks if block.section == "conversation" and block.sent]
    if not said:
        raise TareError("There is nothing to retry. Send a message first.")
    if said[-1].kind == "assistant":  # No provider takes a request that ends with a reply.
        await typed.agent.request.record(Note(label="go on", outcome=Outcome(text="[Go on.]")))
    return await converse(typed.agent, None)


@command("tree", "", "Show every entry, on every branch")
async def tree(typed: Typed) -> Sent:
    nodes = (await sessions.tree(typed.app, typed.ref)).nodes
    items = (
        MenuItem(
            label=f"{'│ ' * node.depth}{node.id} {node.role}: {node.label}",
            detail=node.time,
            send=f"/entry {node.id}",
            current=node is nodes[-1],
        )
        for node in nodes
    )
    return menu("Entries", items, "Nothing has happened yet.")


@command("entry", "ID [read]", "Read an entry, rewind to it or fork from it")
async def entry_actions(typed: Typed) -> Sent:
    name, _, action = typed.needed().partition(" ")
    entry = branching.find_entry(typed.session, name)
    if action == "read":
        return Sent(message=describe.said(entry) or describe.label(entry))
    actions = {
        "Read it": f"/entry {entry.id} read",
        "Rewind to it": f"/rewind {entry.id}",
        "Fork from it": f"/fork {entry.id}",
    }
    items = (MenuItem(label=label, send=send) for label, send in actions.items())
    return menu(f"{entry.id} {describe.label(entry)}", items)


@command("fork", "[ID]", "Start a session from the history up to an entry")
async def fork(typed: Typed) -> Sent:
    entry = branching.find_entry(typed.session, typed.line) if typed.line else None
    return Sent(switch_to=(await branching.fork(typed.app, typed.session, entry)).id)


@command("handoff", "GOAL", "Distil this session into a brief for a fresh one")
async def hand_off(typed: Typed) -> Sent:
    if not typed.text:
        hint = "Say what the fresh session is to do. You can edit the brief before it starts."
        return Sent(message=hint, draft="/handoff ")
    if (goal := typed.after_flag("--start")) is None:
        return Sent(editable=await handoff.write_brief(typed.agent, typed.needed()))
    fresh = await handoff.start_from(typed.app, typed.agent, goal, typed.body)
    return Sent(switch_to=fresh.session.id, draft="Go ahead.")


@command("refine", "[ID]", "Fold later corrections into an earlier prompt")
async def refine(typed: Typed) -> Sent:
    if not typed.line:
        return _pick_message(typed, "Refine which prompt", "/refine", skip=1)
    accepted = typed.after_flag("--accept")
    entry = branching.find_entry(typed.session, accepted or typed.line)
    if not isinstance(entry, UserMessage):
        raise TareError(f"Entry {entry.id} is not one of your messages. /refine lists them.")
    if not accepted:
        return Sent(editable=await handoff.refine(typed.agent, entry))
    if not typed.body.strip():
        raise TareError("The prompt is empty, so nothing was changed.")
    blocks = (await typed.agent.request.preview(patience=0)).by_id
    attachments = tuple(
        attachment
        for at, attachment in enumerate(entry.attachments)
        if (block := blocks.get(part_id(entry.id, at))) and block.state != "excluded"
    )
    await rewinding.rewind(typed.agent, entry, files=False)

    async def rewritten() -> UserMessage:
        return UserMessage(text=typed.body, attachments=attachments)

    return await converse(typed.agent, rewritten)


def _rewind_options(line: str, root: Path) -> tuple[str, str, set[str], set[str]]:
    """The entry, `--files` or `--keep-files`, and the paths to leave out and to include."""
    flag, paths = "", {"--except": set[str](), "--also": set[str]()}
    try:
        name, *rest = shlex.split(line)
        while rest:
            if (word := rest.pop(0)) in ("--files", "--keep-files") and not flag:
                flag = word
            else:
                typed = unquote(rest.pop(0), errors="surrogateescape")
                path = os.path.relpath(typed and root / typed, root)
                paths[word].add(Path(path).as_posix())
    except (ValueError, LookupError):
        raise TareError(_REWIND_USAGE) from None
    return name, flag, paths["--except"], paths["--also"]


async def _offer(agent: Agent, entry: Entry, leave: set[str], insist: set[str]) -> Sent | None:
    """The files to choose from; None if there are none."""
    chosen = leave | insist
    try:
        plan = await rewinding.plan_for(agent, entry, leave, insist)
    except TareError as error:
        if chosen:
            raise
        alone = MenuItem(label="The conversation alone", send=f"/rewind {entry.id} --keep-files")
        return Sent(message=str(error), menu=Menu(title="Go back with", items=(alone,)))
    if unknown := chosen - {name for path in (*plan.paths, *plan.left) for name in names_of(path)}:
        raise TareError(
            f"“{one_line(min(unknown))}” is not one of this rewind's files, so nothing was done. "
            f"/rewind {entry.id} lists them."
        )
    if not plan.paths and not plan.left:
        return None
    listing = await asyncio.to_thread(rewinds.Listing, plan, entry.id, leave, insist)
    return Sent(message=None if chosen else listing.text(), menu=listing.menu())


async def _undo_rewind(agent: Agent, rewound: Rewind) -> Sent:
    await recover(agent)
    head = rewinding.left_behind(agent.session.log.entries, rewound)
    changed = rewinding.changed_since(agent.session.log.entries, rewound)
    if changed and (offer := await _offer(agent, head, set(), set())):
        return offer
    done = await rewinding.undo(agent, rewound)
    if done is None:
        return Sent(message="Undid the rewind. No file was changed.")
    told = await asyncio.to_thread(rewinds.report, done, ran_commands=False)
    again = f"\nTo try those again: /rewind {head.id} --files" * bool(done.left)
    return Sent(message=f"Undid the rewind. {told}{again}")


def _pick_message(typed: Typed, title: str, send: str, skip: int = 0) -> Sent:
    said = [it for it in typed.session.history.branch if isinstance(it, UserMessage)]
    items = (
        MenuItem(label=one_line(it.text), detail=labels.clock(it.time), send=f"{send} {it.id}")
        for it in said[::-1][skip:]
    )
    return menu(title, items, "There is no earlier message.")
