"""Slash commands. They are parsed here, so every client has them all."""

from collections.abc import Awaitable, Callable, Iterable
from difflib import get_close_matches

from tare.agent.agent import Agent
from tare.schema.errors import TareError
from tare.service.app import App
from tare.service.commands import (
    archive,
    changes,
    context,
    files,
    history,
    mcp,
    models,
    settings,
    turn,
)
from tare.service.commands.command import Command, Typed, command
from tare.service.wire.chat import Sent


@command("help", "", "List the commands")
async def show_help(typed: Typed) -> Sent:
    commands = (await available(typed.app)).values()
    lines = [f"{f'/{it.name} {it.usage}':<31} {it.doc}" for it in commands]
    lines += [
        "",
        f"{'@path':<32}Attach a file or an image",
        f"{'@server:uri':<32}Attach a resource of an MCP server",
        f"{'!command':<32}Run a command and show the model",
        f"{'!!command':<32}Run a command, for your eyes alone",
    ]
    return Sent(message="\n".join(lines))


COMMANDS = {
    found.name: found
    for module in (context, changes, history, turn, archive, models, settings, mcp)
    for found in vars(module).values()
    if isinstance(found, Command)
} | {show_help.name: show_help}

Finder = Callable[[App, str | None], Awaitable[Iterable[Command]]]
"""Gives commands that come and go. It may wait for one only if that is named, as about to run."""
_FINDERS: tuple[Finder, ...] = (mcp.prompts, files.find)


async def available(app: App, sought: str | None = None) -> dict[str, Command]:
    """By name. Of two with one name the earlier holds, so Tare's own are never replaced."""
    found = dict(COMMANDS)
    for finder in _FINDERS:
        for each in await finder(app, sought):
            found.setdefault(each.name, each)
    if not app.hears_mid_turn:
        del found[turn.background.name]
    return found


async def run(app: App, agent: Agent, name: str, line: str, body: str) -> Sent:
    commands = COMMANDS if name in COMMANDS else await available(app, name)
    if name not in commands:
        close = get_close_matches(name, commands, 1) or [it for it in commands if name in it]
        hint = f"Did you mean /{close[0]}?" if close else "/help lists them."
        raise TareError(f"There is no command /{name}. {hint}")
    return await commands[name].run(Typed(app, agent, commands[name], line.strip(), body))
