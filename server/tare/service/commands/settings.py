"""Commands that choose the permissions, and what the agent knows."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from tare.config import settings as config
from tare.schema.base import parsed
from tare.schema.entries import Choice
from tare.schema.errors import TareError
from tare.schema.redaction import redact
from tare.schema.text import one_line
from tare.service import selection
from tare.service.commands.command import Typed, command, menu, one_of
from tare.service.trusting import held_back
from tare.service.wire.chat import MenuItem, Sent
from tare.tools.permissions import grants
from tare.workspace.instructions import memory, skills

_EDITS_MODE = "the edits mode"
_MODES = {
    "ask": "Ask before edits and commands",
    "edits": "Accept edits, and run commands in a sandbox",
    "plan": "Change nothing, and end in a plan",
    "auto": "Approve commands and ordinary edits",
}


@command("mode", "[MODE]", "Choose what needs your approval", one_of(lambda app: _MODES))
async def mode(typed: Typed) -> Sent:
    if typed.line == "next":  # A key steps through these, and must never land on `auto`.
        following = {"ask": "edits", "edits": "plan"}.get(typed.agent.mode(), "ask")
        typed = replace(typed, line=following)
    return await choose(typed, "mode", _MODES, typed.agent.mode())


@command("permissions", "[revoke RULE]", "List what you have allowed, and revoke it")
async def permissions(typed: Typed) -> Sent:
    bench, granted = typed.app.bench, typed.agent.chat.toolbox.grants
    if rule := typed.after_flag("revoke"):
        for_session = grants.revoke(granted, rule, bench.known_secrets())
        typed.app.refresh_feeds()
        if rule == _EDITS_MODE:
            await asyncio.to_thread(config.start_in, bench.root, "ask")
            await typed.agent.request.record(Choice(mode="ask"))
        elif not (await asyncio.to_thread(config.revoke, bench.root, rule) or for_session):
            raise TareError(f"You have not allowed “{rule}”. /permissions lists what you have.")
        return Sent(message=f"Revoked: {rule}")
    saved = bench.settings().config.projects.get(str(bench.root))
    rules = dict.fromkeys(grants.names(granted, bench.known_secrets()), "for this session")
    if saved:
        rules |= dict.fromkeys((*saved.allow_commands, *saved.allow_tools), "in this project")
        rules |= {_EDITS_MODE: "in this project"} if saved.mode == "edits" else {}
    items = (
        MenuItem(label=rule, detail=f"allowed {span}", send=f"/permissions revoke {rule}")
        for rule, span in rules.items()
    )
    return menu("Revoke", items, "You have allowed nothing for this session or this project.")


@command("trust", "[off]", "Let this project's set-up apply in full", one_of(lambda app: ("off",)))
async def trust(typed: Typed) -> Sent:
    if typed.line not in ("", "off"):
        raise typed.misused()
    bench = typed.app.bench
    ignored = await asyncio.to_thread(held_back, bench)
    await asyncio.to_thread(config.trust, bench.root, not typed.line)
    bench.start_mcp()
    typed.app.refresh_feeds()
    if typed.line:
        return Sent(message="This project is no longer trusted.")
    applied = f" These now apply: {', '.join(ignored)}." if ignored else ""
    return Sent(message=f"This project is trusted.{applied}")


@command(
    "skill",
    "[NAME]",
    "Load a skill",
    one_of(lambda app: skills.skill_names(app.bench.root, app.bench.settings().trusted)),
)
async def skill(typed: Typed) -> Sent:
    root, trusted = typed.app.bench.root, typed.app.bench.settings().trusted
    if typed.line:
        source = await asyncio.to_thread(skills.load_skill, root, trusted, typed.line)
        await selection.hold(typed.agent, source)
        return Sent(message=f"The skill {typed.line} is loaded.")
    found = await asyncio.to_thread(skills.skill_names, root, trusted)
    items = (MenuItem(label=it, detail=one_line(found[it]), send=f"/skill {it}") for it in found)
    return menu("Skills", items, "No skill was found. Put one in .agents/skills/NAME/SKILL.md.")


@command("remember", "TEXT", "Keep a fact for later sessions")
async def remember(typed: Typed) -> Sent:
    return await _write_down(typed, memory.remember)


@command("decide", "TEXT", "Add to the log of decisions")
async def decide(typed: Typed) -> Sent:
    return await _write_down(typed, memory.decide)


async def _write_down(typed: Typed, write: Callable[[Path, str], Path]) -> Sent:
    bench = typed.app.bench
    text = redact(typed.needed(), bench.known_secrets())
    path = await asyncio.to_thread(write, bench.root, text)
    await typed.agent.request.commit()
    return Sent(message=f"Written to {path}.")


async def choose(typed: Typed, setting: str, values: dict[str, str], now: str) -> Sent:
    if not typed.line:
        items = (
            MenuItem(label=it, detail=detail, send=f"/{setting} {it}", current=it == now)
            for it, detail in values.items()
        )
        return menu(setting.capitalize(), items)
    if typed.line not in values:
        raise TareError(f"The {setting} is one of: {', '.join(values)}.")
    await typed.agent.request.record(parsed(Choice, {setting: typed.line}))
    return Sent()
