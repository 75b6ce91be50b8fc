"""The next request, block by block."""

import time
from functools import lru_cache
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from tare.agent.agent import Agent
from tare.agent.loading import loaded_by
from tare.context.blocks import Block
from tare.context.context import Context
from tare.context.exclusion import UNEXPLAINED
from tare.policy.split import limit_of
from tare.policy.suggestions import heaviest, suggest
from tare.schema.entries import Exclusion, Reply
from tare.schema.text import counted
from tare.service import billing, undoing
from tare.service.views import labels
from tare.service.views.files import current_digests
from tare.service.views.listing import Listing, listing_of, plus, total_of
from tare.service.views.naming import folder_of, name_of
from tare.service.views.rendered import Rendered
from tare.service.views.status import footer_of, warnings_of
from tare.service.wire import context as wire
from tare.service.wire.chat import MenuItem
from tare.store import describe
from tare.store.log import Log

_listings: WeakKeyDictionary[Log, Listing] = WeakKeyDictionary()


def inspection(
    agent: Agent, context: Context, rendered: Rendered[wire.Row], notices: tuple[str, ...]
) -> wire.Inspection:
    facts, estimated = context.facts, context.estimated
    folder = folder_of(agent)
    listing = listing_of(context, folder, rendered, _listings.get(agent.session.log))
    _listings[agent.session.log] = listing
    rows, sections, kept_out = listing.rows.copy(), listing.sections.copy(), listing.kept_out
    for at in (listing.places[block.id] for block in heaviest(context)):
        rows[at] = replace(rows[at], heavy=True)
    if context.unexplained:
        rows.insert(sections["system"].count, _unexplained(context.unexplained))
        sections["system"] = plus(sections["system"], context.unexplained, 1)
    calls = (it for it in reversed(context.branch) if type(it) is Reply)
    # A call that broke off before its usage came says nothing, so the one before it stands.
    reply = next((it for it in calls if it.usage or it.stop not in ("cancelled", "cut")), None)
    last, last_text = None, "last call: no usage reported" if reply else ""
    if reply and reply.usage:
        last = wire.LastCall(estimated=reply.call.estimated, reported=reply.usage.input)
        last_text = f"last call: {last.estimated:,} estimated, {last.reported:,} reported"
    told = [*notices, *warnings_of(agent)]
    if context.withdrawn:
        told.append("The summary is withdrawn, and will be made anew before the next call.")
    if not facts.window_known:
        told.append(
            f"The window of {facts.model} is a guess until its server names it, or you set "
            f'context_window under [models."{facts.model}"] in config.toml.'
        )
    if starting := agent.bench.mcp.starting():
        told.append(f"{counted(len(starting), 'MCP server')} still starting.")
    config = agent.bench.settings().config
    bill = billing.in_a_line(billing.bill_for(agent.session, config))
    limit, undo = limit_of(context, config.context.budget), _undo(context, folder)
    weight = f"{'~' * context.approximate}{estimated:,}"
    return wire.Inspection(
        estimated=estimated,
        window=facts.window,
        last_call=last,
        blocks=tuple(rows),
        session_id=agent.session.id,
        model=facts.model,
        approximate=context.approximate,
        headline=f"{weight} / {limit:,} tokens ({labels.share(estimated, limit)})",
        title=describe.title(context.entries),
        limit=limit,
        limit_text=_about_limit(context, limit),
        last_call_text=last_text,
        footer=" · ".join(filter(None, [footer_of(context.history.totals, facts), bill])),
        sections=tuple(sections.values()),
        servers=_servers(agent, context),
        files=tuple(listing.files.values()),
        turns=tuple(listing.turns.values()),
        suggestions=tuple(
            _suggestion(block.id, reason)
            for block, reason in suggest(
                context, current_digests(agent.bench, context), time.time()
            )
        ),
        kept_out=kept_out,
        kept_out_text=labels.kept_out("Sub-agents", kept_out) + "." if kept_out else "",
        compacted=context.compaction is not None,
        undoable=undo is not None,
        undo=undo,
        notices=tuple(told),
    )


def _about_limit(context: Context, limit: int) -> str:
    window = f"The model takes {context.facts.window:,}."
    if context.estimated > limit:
        return f"Over {limit:,}, so Tare prunes or compacts before it calls. {window}"
    return f"At {limit:,} Tare compacts: older history becomes a summary. {window}"


def _undo(context: Context, folder: str) -> MenuItem | None:
    entry = undoing.latest(context.history)
    if entry is None:
        return None
    label, detail = undoing.label(context.history, entry), ""
    names = undoing.still_excluded(context.history, entry) if type(entry) is Exclusion else []
    if len(names) == 1 and (block := context.by_id.get(names[0])):
        name = name_of(block.logged, folder)
        label, detail = f"Undo the exclusion of {name.ending or name.within(40)}", name.label
    return MenuItem(label=label, detail=detail, send="/undo")


@lru_cache(maxsize=4096)  # A long session has hundreds, and a click changes one or two.
def _suggestion(block_id: str, reason: str) -> wire.Suggestion:
    return wire.Suggestion(block_id=block_id, reason=reason)


def _servers(agent: Agent, context: Context) -> tuple[wire.Total, ...]:
    servers: dict[str, list[Block]] = {}
    # The index of a server that started late stands in the midst of the conversation.
    for block in [it for it in context.blocks if it.section != "conversation"]:
        if block.logged.source and block.logged.source.group:
            servers.setdefault(block.logged.source.group, []).append(block)
    sent = (it for it in context.blocks if it.state == "included")
    loaded = {name for block in sent for name in loaded_by(block)} if servers else set()
    return tuple(_server(agent, name, blocks, loaded) for name, blocks in servers.items())


def _server(agent: Agent, name: str, blocks: list[Block], loaded: set[str]) -> wire.Total:
    server = agent.bench.mcp.by_name.get(name)
    tools = set(server.tools or ()) if server else set()
    indexed = tools - {block.logged.label for block in blocks}
    share = f" ({len(indexed & loaded):,} of {len(indexed):,} indexed tools loaded)"
    total = total_of(name, f"MCP: {name}{share * bool(indexed)}", blocks)
    switched_off = {"toggle": "include", "tag": "excluded"}
    return total if total.sent_tokens else replace(total, **switched_off)


def _unexplained(tokens: int) -> wire.Row:
    return wire.Row(
        id=UNEXPLAINED,
        section="system",
        kind="unlogged",
        label="counted by the provider, beyond the blocks",
        tokens=tokens,
        sent_tokens=tokens,
        state="included",
        role="unexplained",
        time="",
        tag="",
        heavy=False,
        toggle_label="",
    )
