"""Tare's events and status in the protocol's terms."""

import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from acp import schema as s

from tare.acp.calls import Calls
from tare.acp.labels import prose
from tare.service.prompt_box import Setting
from tare.service.views import markdown
from tare.service.views.narration import Step, steps_of
from tare.service.wire.narration import Called, Event, Noted, Printed, Words
from tare.service.wire.transcript import Status

Update = (
    s.UserMessageChunk
    | s.AgentMessageChunk
    | s.AgentThoughtChunk
    | s.ToolCallStart
    | s.ToolCallProgress
    | s.AgentPlanUpdate
    | s.AvailableCommandsUpdate
    | s.CurrentModeUpdate
    | s.ConfigOptionUpdate
    | s.SessionInfoUpdate
    | s.UsageUpdate
)

_STEPS: dict[Step, s.PlanEntryStatus] = {
    "pending": "pending",
    "doing": "in_progress",
    "done": "completed",
}
_CATEGORIES = {"mode": "mode", "model": "model", "effort": "thought_level"}


class Updates:
    """One session's, in order: a message or a call is announced once, and then added to."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._message: tuple[str, str, str] | None = None
        """The type and id of the words that came last, and their id for the client."""

    def of(self, event: Event) -> Sequence[Update]:
        match event:
            case Words():
                return [self._words(event)]
            case Noted():
                return [self.said(markdown.notice(event))]
            case Called() | Printed():
                updates = self._calls.of(event)
                if any(isinstance(it, s.ToolCallStart) for it in updates):
                    self._message = None
                return updates

    def said(self, text: str) -> Update:
        """A message of Tare's own, in Markdown."""
        return self._words(Words(type="text", id=uuid.uuid4().hex, text=text))

    def next_prompt(self) -> None:
        self._message = None

    def _words(self, words: Words) -> Update:
        last, text = self._message, words.text
        if last is None or last[:2] != (words.type, words.id):
            # Clients that know no message ids would run two messages together.
            text = "\n\n" * bool(last and last[0] == words.type) + text
            last = self._message = words.type, words.id, str(uuid.uuid4())
        content = s.TextContentBlock(text=text)
        if words.type == "user":
            return s.UserMessageChunk(content=content, message_id=last[2])
        if words.type == "reasoning":
            return s.AgentThoughtChunk(content=content, message_id=last[2])
        return s.AgentMessageChunk(content=content, message_id=last[2])


def of_status(old: Status | None, new: Status) -> Iterator[Update]:
    if new.checklist != (old and old.checklist):
        entries = [
            s.PlanEntry(content=prose(text), priority="medium", status=_STEPS[step])
            for text, step in steps_of(new.checklist or "")
        ]
        yield s.AgentPlanUpdate(entries=entries)
    if old and new.mode != old.mode:
        yield s.CurrentModeUpdate(current_mode_id=new.mode)
    if old and new.title != old.title:
        yield s.SessionInfoUpdate(title=new.title)
    if not old or (new.estimated, new.window, new.cost) != (old.estimated, old.window, old.cost):
        cost = None if new.cost is None else s.Cost(amount=new.cost, currency="USD")
        yield s.UsageUpdate(used=new.estimated, size=new.window, cost=cost)


def of_commands(commands: Sequence[tuple[str, str, str]]) -> Update:
    offered = [
        s.AvailableCommand(
            name=name,
            description=doc,
            input=s.AvailableCommandInput(s.UnstructuredCommandInput(hint=usage))
            if usage
            else None,
        )
        for name, usage, doc in commands
    ]
    return s.AvailableCommandsUpdate(available_commands=offered)


def modes(settings: Sequence[Setting], status: Status) -> s.SessionModeState:
    """For clients that are older than config options."""
    (values,) = (it.values for it in settings if it.name == "mode")
    offered = [
        s.SessionMode(id=name, name=name.capitalize(), description=detail)
        for name, detail in values.items()
    ]
    return s.SessionModeState(current_mode_id=status.mode, available_modes=offered)


def options(settings: Sequence[Setting], status: Status) -> list[Any]:
    return [
        s.SessionConfigOptionSelect(
            id=it.name,
            name=it.name.capitalize(),
            category=_CATEGORIES[it.name],
            current_value=it.now(status),
            options=[
                s.SessionConfigSelectOption(
                    value=name,
                    # Zed shows the choices side by side, without saying what each is of.
                    name=name if "/" in name else f"{name} {it.name}",
                    description=it.values.get(name) or None,
                )
                for name in dict.fromkeys([*it.values, it.now(status)])
            ],
        )
        for it in settings
    ]
