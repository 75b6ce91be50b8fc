"""What a slash command is."""

import os
import shlex
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from msgspec import Struct

from tare.agent.agent import Agent
from tare.runtime.session import Session
from tare.schema.errors import TareError
from tare.service.app import App
from tare.service.wire.base import SessionRef
from tare.service.wire.chat import Menu, MenuItem, Sent


class Typed(Struct, frozen=True):
    app: App
    agent: Agent
    command: "Command"
    line: str
    """The rest of the first line."""
    body: str
    """The lines after it."""

    @property
    def session(self) -> Session:
        return self.agent.session

    @property
    def ref(self) -> SessionRef:
        return SessionRef(session_id=self.session.id)

    @property
    def text(self) -> str:
        return f"{self.line}\n{self.body}".strip()

    @property
    def path(self) -> str:
        """The line as a path: bare, after an `@`, or quoted or escaped as a dropped file is."""
        line = self.line.removeprefix("@")
        if line[:1] in "'\"" or (os.sep == "/" and "\\" in line):
            with suppress(ValueError):
                (line,) = shlex.split(line)
        return line

    def needed(self) -> str:
        if not self.text:
            raise self.misused()
        return self.text

    def after_flag(self, flag: str) -> str | None:
        """The rest of the line if it starts with the flag."""
        first, _, rest = self.line.partition(" ")
        return rest.strip() if first == flag else None

    def misused(self) -> TareError:
        return TareError(f"Write it as /{self.command.name} {self.command.usage}")


Handler = Callable[[Typed], Awaitable[Sent]]
Completer = Callable[[App, str], list[str]]


class Command(Struct, frozen=True):
    name: str
    usage: str
    doc: str
    run: Handler
    complete: Completer


def command(
    name: str, usage: str, doc: str, complete: Completer = lambda app, typed: []
) -> Callable[[Handler], Command]:
    return lambda run: Command(name, usage, doc, run, complete)


def one_of(words: Callable[[App], Iterable[str]]) -> Completer:
    return lambda app, typed: [word for word in words(app) if typed in word]


def menu(title: str, items: Iterable[MenuItem], otherwise: str = "") -> Sent:
    listed = tuple(items)
    return Sent(menu=Menu(title=title, items=listed)) if listed else Sent(message=otherwise)
