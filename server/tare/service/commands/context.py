"""Commands that show or change what the model gets."""

import asyncio
import re
import time
from functools import partial

from tare.agent import queue
from tare.background import in_background
from tare.context.context import Context
from tare.context.exclusion import exclusion_of, inclusion_of
from tare.policy.suggestions import suggest
from tare.schema.base import parsed
from tare.schema.entries import DamageSeen
from tare.schema.text import counted, one_line
from tare.service import billing, calls, compacting, inspecting, selection
from tare.service.commands.command import Typed, command, menu, one_of
from tare.service.views.files import current_digests
from tare.service.wire.chat import MenuItem, Sent
from tare.service.wire.context import BlockRef, CallRef, Change
from tare.workspace.completion import complete_path


@command("context", "[all]", "Show the next request, block by block")
async def show_context(typed: Typed) -> Sent:
    return Sent(view="context", everything=typed.line == "all")


@command("exclude", "ID…", "Stop sending blocks")
async def exclude(typed: Typed) -> Sent:
    return await _exclude(typed, _ids(typed))


@command("include", "ID…", "Send excluded or pruned blocks again")
async def include(typed: Typed) -> Sent:
    before = await _context(typed)
    blocks = await selection.change(typed.agent, _ids(typed), inclusion_of)
    notes = await selection.still_withheld(typed.agent, blocks)
    return Sent(message="\n".join([await _weights(typed, before), *notes]))


@command("trim", "", "Exclude all that the inspector suggests")
async def trim(typed: Typed) -> Sent:
    context = await typed.agent.request.sure()  # What is heavy is not left to a guess.
    digests = await asyncio.to_thread(current_digests, typed.app.bench, context)
    if not (suggestions := suggest(context, digests, time.time())):
        return Sent(message="Nothing looks worth removing.")
    return await _exclude(typed, [block.id for block, _ in suggestions])


@command(
    "forecast",
    "CHANGE",
    "Price exclude ID, include ID, compact, model M",
    one_of(lambda app: ("exclude", "include", "compact", "model")),
)
async def forecast(typed: Typed) -> Sent:
    from tare.service import forecasts

    what, *rest = _ids(typed)
    if what == "compact":
        asked: dict[str, object] = {"compact": True}
    elif what in ("exclude", "include", "model") and rest:
        asked = {what: rest[0] if what == "model" else rest}
    else:
        asked = {"exclude": [what, *rest]}
    change = parsed(Change, {"sessionId": typed.session.id, **asked})
    return Sent(message=(await forecasts.forecast(typed.app, change)).text)


@command("show", "ID", "Read a block's exact text")
async def show(typed: Typed) -> Sent:
    wanted = BlockRef(session_id=typed.session.id, block_id=typed.needed())
    block = await inspecting.block_text(typed.app, wanted)
    return Sent(message=block.whole or block.text)


@command("request", "[ID]", "Read the exact request of a past call")
async def request(typed: Typed) -> Sent:
    number = typed.line.partition(".")[0]
    if number and not number.isdecimal():
        raise typed.misused()
    wanted = CallRef(session_id=typed.session.id, entry_id=int(number) if number else None)
    past = await calls.past_request(typed.app, wanted)
    if past.exact:
        return Sent(message=past.body, format="json")
    return Sent(message=f"This rebuild differs from what was sent.\n\n{past.body}")


@command("compact", "[--preview] [FOCUS]", "Summarise the older history")
async def compact(typed: Typed) -> Sent:
    written = "\n".join([f"/compact {typed.line}".strip(), typed.body]).strip()
    if not await queue.after_the_turn(typed.agent.chat, written):
        return Sent()
    if (focus := typed.after_flag("--preview")) is not None:
        return Sent(editable=await compacting.preview(typed.agent, focus or None))
    if typed.after_flag("--apply") is not None:
        await compacting.apply_preview(typed.agent, typed.body)
    else:
        await compacting.compact_now(typed.agent, typed.text or None)
    return Sent()


@command("summary", "", "Edit the summary")
async def summary(typed: Typed) -> Sent:
    if typed.after_flag("--apply") is None:
        return Sent(editable=await compacting.editable_summary(typed.agent))
    changed = await compacting.replace_summary(typed.agent, typed.body)
    return Sent() if changed else Sent(message="The summary stays as it was.")


@command(
    "pin",
    "PATH[:FROM-TO]",
    "Keep a file in the context as it changes",
    lambda app, typed: complete_path(app.bench.root, typed),
)
async def pin(typed: Typed) -> Sent:
    if not (named := re.fullmatch(r"(.+?)(?::(\d+)(?:-(\d+))?)?", typed.path)):
        raise typed.misused()
    start, end = (int(line) if line else None for line in (named[2], named[3]))
    source = await selection.pin(typed.agent, named[1], start, end)
    return Sent(message=f"Pinned {source.label}.")


@command("unpin", "[PATH]", "Remove a pin")
async def unpin(typed: Typed) -> Sent:
    if typed.line:
        gone = await selection.unpin(typed.agent, typed.path)
        return Sent(message=f"Unpinned {', '.join(source.label for source in gone)}.")
    pins = (
        source for source in typed.session.history.trail.sources.values() if source.kind == "pin"
    )
    items = (MenuItem(label=it.label, send=f"/unpin {it.key}") for it in pins)
    return menu("Unpin", items, "Nothing is pinned.")


@command("damage", "[--accept]", "Decide about damaged lines of the session's file")
async def damage(typed: Typed) -> Sent:
    if not (doubtful := typed.session.log.damage.doubtful):
        return Sent(message="No damaged line is in doubt.")
    if typed.line == "--accept":
        await typed.agent.request.record(DamageSeen(lines=tuple(doubtful)))
        return Sent(message="What /context lists will be sent. /retry goes on with your message.")
    left = [f"line {number}: {one_line(text, 300)}" for number, text in doubtful.items()]
    advice = (
        "Any of these may have excluded a block. Look at /context, exclude what must stay out, "
        "and then type /damage --accept."
    )
    return Sent(message="\n".join([*left, advice]))


@command("cost", "", "Show where this session's money went")
async def cost(typed: Typed) -> Sent:
    typed.session.refresh()
    config = typed.app.bench.settings().config
    bill = await asyncio.to_thread(billing.bill_for, typed.session, config)
    return Sent(message=billing.in_full(bill))


@command("report", "", "Show what other agents' transcripts on this machine cost")
async def report(typed: Typed) -> Sent:
    from tare.service.reporting import Reporting, transcripts

    async def work() -> str:
        reporting = Reporting(typed.app.bench.setup(), replay_all=False)
        found = await in_background(transcripts)
        for done, (path, size) in enumerate(found, 1):
            typed.session.live.doing(f"reading transcript {done:,} of {len(found):,}")
            await in_background(partial(reporting.take, path, size))
        return reporting.text()

    return Sent(message=await typed.agent.chat.scheduler.run(work, exclusive=False))


@command("replay", "", "Compare costs with and without pruning")
async def replay(typed: Typed) -> Sent:
    from tare.service import replaying

    return Sent(message=(await replaying.replay(typed.app, typed.ref)).text)


def _ids(typed: Typed) -> list[str]:
    return typed.needed().replace(",", " ").split() or [typed.text]


async def _exclude(typed: Typed, ids: list[str]) -> Sent:
    before = await _context(typed)
    blocks = await selection.change(typed.agent, ids, exclusion_of)
    return Sent(
        message=f"Excluded {counted(len(blocks), 'block')}. {await _weights(typed, before)}"
    )


async def _weights(typed: Typed, before: Context) -> str:
    after = await _context(typed)
    if after.withdrawn:
        return "The summary is withdrawn, and will be made anew before the next call."
    if before.guessed or after.guessed:
        return "Tare is still weighing the session. /context will show the new size."
    return f"The next request: {before.estimated:,} → {after.estimated:,} tokens."


async def _context(typed: Typed) -> Context:
    return await inspecting.context_to_show(typed.app, typed.agent)
