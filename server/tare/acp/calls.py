"""Tool calls, and the questions about them, in the protocol's terms."""

import re
import uuid
from collections.abc import Callable
from typing import Any

from acp import schema as s

from tare.acp.abilities import Abilities
from tare.acp.labels import literal
from tare.policy.screen import as_shown
from tare.schema.ports import Approval, Decision
from tare.schema.text import last_redraws, one_line
from tare.service.views import markdown
from tare.service.views.narration import stretches_of
from tare.service.wire.narration import Called, Printed
from tare.service.wire.transcript import CallState, Work

CallUpdate = s.ToolCallStart | s.ToolCallProgress

_RESET_TERMINAL = "\x1bc"
_ACTIVE = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LIVE_CHARACTERS = 3000
_LIVE_LINES = 15  # Zed's terminals never shrink, and the last output may be a short excerpt.
_KINDS: dict[Work, s.ToolKind] = {
    "read": "read",
    "search": "search",
    "edit": "edit",
    "run": "execute",
    "fetch": "fetch",
    "plan": "think",
    "delegate": "think",
}
_STATUSES: dict[CallState, s.ToolCallStatus] = {
    "waiting": "pending",
    "asking": "pending",
    "running": "in_progress",
    "done": "completed",
}
# Never `read`: Tare asks only about a read that is risky, and clients approve that kind unasked.
_ASKED_KINDS: dict[str, s.ToolKind] = {"bash": "execute", "fetch": "fetch", "plan": "switch_mode"}
_ANSWERS: dict[Decision, s.PermissionOptionKind] = {"once": "allow_once", "deny": "reject_once"}


class Calls:
    """One session's, in order: a call is announced once, and then updated."""

    def __init__(self, named: Callable[[str], str], able: Abilities) -> None:
        self._named, self._able = named, able
        self._unique = uuid.uuid4().hex[:8]
        self.replaying = False
        self._printed: dict[str, str] = {}
        """By call that has been announced, the end of its output while it runs."""
        self._screens: dict[str, str] = {}
        """By running command, what its terminal shows."""
        self._delegating: set[str] = set()

    @property
    def announced(self) -> int:
        return len(self._printed)

    def of(self, event: Called | Printed) -> list[CallUpdate]:
        if isinstance(event, Printed):
            return [self._more(event)]
        # Zed's empty cards would push a question out of view.
        early = self._able.terminals and event.status == "waiting" and event.id not in self._printed
        return [] if early else self._called(event)

    def would_fold(self, call: Called) -> bool:
        """Zed hides the output of a command that was over before it was announced."""
        over = call.status in ("done", "failed")
        return self._able.terminals and over and call.id not in self._printed

    def question(self, call: str, approval: Approval) -> s.ToolCallUpdate:
        """Some clients show only the title, others only the content, or only its first part."""
        content: list[Any] = []
        places = None
        if approval.path and approval.after is not None:
            path, texts = self._named(approval.path), (approval.before or "", approval.after)
            # Zed drops carriage returns from the new text alone, and would mark every line.
            old, new = (it.replace("\r\n", "\n") for it in texts)
            content.append(s.FileEditToolCallContent(path=path, old_text=old or None, new_text=new))
            places = [s.ToolCallLocation(path=path)]
        elif approval.diff:
            content, places = self._diffs(approval.diff, approval.path)
        if detail := approval.detail:
            content.append(_text(detail if approval.tool == "plan" else markdown.fenced(detail)))
        brief = "" if approval.tool == "plan" else one_line(approval.detail, 400)
        asker = "A sub-agent asks: " * (call in self._delegating and approval.tool != "delegate")
        gap = " " if approval.title.endswith(("?", ".")) else " · "
        kind = "edit" if approval.diff else _ASKED_KINDS.get(approval.tool, "other")
        return s.ToolCallUpdate(
            tool_call_id=self._id(call),
            title=_title(f"{asker}{approval.title}{gap * bool(brief)}{brief}", kind),
            kind=kind,
            status="pending",
            content=content,
            locations=places,
        )

    def answers(self, approval: Approval) -> list[s.PermissionOption]:
        offered: list[s.PermissionOption] = []
        for it in approval.options:  # The narrower come first.
            kind = _ANSWERS.get(it.decision, "allow_always")
            if self._able.names_answers or all(other.kind != kind for other in offered):
                offered.append(s.PermissionOption(option_id=it.decision, name=it.label, kind=kind))
        return offered

    def _called(self, call: Called) -> list[CallUpdate]:
        name, kind = self._id(call.id), _KINDS.get(call.work, "other")
        content, places = self._diffs(call.diff or "", call.path)
        if call.path and not places:
            places = [s.ToolCallLocation(path=self._named(call.path), line=call.line)]
        running = call.status in ("waiting", "asking", "running")
        printed = self._printed.get(call.id, "") if running else ""
        output = call.output or last_redraws(printed)
        if call.work == "delegate":
            self._delegating.add(call.id)
        if self.replaying and not running and self._able.terminals and kind == "execute":
            kind = "other"  # Zed is slow to load many terminals. This kind unfolds.
        if in_terminal := self._able.terminals and kind == "execute":
            content.append(s.TerminalToolCallContent(terminal_id=name))
        elif output:
            content.append(_text(markdown.fenced(output)))
        fields: dict[str, Any] = {
            "tool_call_id": name,
            "title": _title(call.title, kind),
            "kind": kind,
            "status": _STATUSES.get(call.status, "failed"),
            "content": content,
            "locations": places,
        }
        known, self._printed[call.id] = call.id in self._printed, printed
        update = (s.ToolCallProgress if known else s.ToolCallStart)(**fields)
        if not in_terminal:
            return [update]
        if not known:
            update.field_meta = {"terminal_info": {"terminal_id": name}}
        drawn = self._draw(call.id, as_shown(output))
        if not running:
            del self._screens[call.id]
            drawn["terminal_exit"] = {"terminal_id": name}
        # A terminal takes its output and its title only once it is in the call.
        return [update, s.ToolCallProgress(tool_call_id=name, title=call.title, field_meta=drawn)]

    def _more(self, more: Printed) -> CallUpdate:
        tail = (self._printed.get(more.id, "") + more.text)[-_LIVE_CHARACTERS:]
        if more.id in self._screens:
            tail = "\n".join(tail.split("\n")[-_LIVE_LINES:])
        self._printed[more.id], name, shown = tail, self._id(more.id), last_redraws(tail)
        if more.id in self._screens:
            return s.ToolCallProgress(tool_call_id=name, field_meta=self._draw(more.id, shown))
        return s.ToolCallProgress(tool_call_id=name, content=[_text(markdown.fenced(shown))])

    def _draw(self, call: str, text: str) -> dict[str, Any]:
        text = _ACTIVE.sub("\ufffd", text.rstrip("\n"))
        before, self._screens[call] = self._screens.get(call, ""), text
        data = text[len(before) :] if text.startswith(before) else _RESET_TERMINAL + text
        written = {"terminal_id": self._id(call), "data": data.replace("\n", "\r\n")}
        return {"terminal_output": written}

    def _id(self, name: str) -> str:
        """Only a block's id is unique beyond this process."""
        return name if name[:1].isdigit() else f"{name}-{self._unique}"

    def _diffs(self, diff: str, path: str | None) -> tuple[list[Any], list[s.ToolCallLocation]]:
        content, places = [], []
        for it in stretches_of(diff, path or ""):
            name = self._named(it.path)
            content.append(s.FileEditToolCallContent(path=name, old_text=it.old, new_text=it.new))
            places.append(s.ToolCallLocation(path=name, line=it.line))
        return content, places


def _title(line: str, kind: s.ToolKind) -> str:
    """Clients show a command as it is."""
    return line if kind == "execute" else literal(line)


def _text(text: str) -> s.ContentToolCallContent:
    return s.ContentToolCallContent(content=s.TextContentBlock(text=text))
