"""A tool call as Claude Code would have made it, which is what hooks and rules are written for."""

from pathlib import Path
from typing import Any

from msgspec import Struct, to_builtins

from tare.tools.arguments import ToolArguments
from tare.tools.needs import Need, ToChange, ToRead, ToRun
from tare.workspace.files import resolve

_NAMES = {
    "read": ("Read",),
    "grep": ("Grep",),
    "find": ("Glob",),
    "bash": ("Bash",),
    "fetch": ("WebFetch",),
    "todo": ("TodoWrite",),
    "delegate": ("Agent", "Task"),
    "skill": ("Skill",),
    "plan": ("ExitPlanMode",),
    "job": ("BashOutput",),
}
_ARGUMENTS: dict[str, dict[str, str | None]] = {
    "read": {"path": "file_path"},
    "bash": {"background": "run_in_background", "timeout": None},
    "grep": {"ignore_case": "-i", "before": "-B", "after": "-A", "limit": "head_limit"},
    "delegate": {"task": "prompt", "agent": "subagent_type"},
    "skill": {"name": "skill"},
}


class ClaudeCall(Struct, frozen=True):
    names: tuple[str, ...]
    """Its name there first, and Tare's last."""
    input: dict[str, Any]
    paths: tuple[Path, ...] = ()
    """What it reads or changes, both as named and with symlinks resolved."""
    command: str | None = None


def as_claude_calls(root: Path, tool: str, arguments: Any, need: Need | None) -> list[ClaudeCall]:
    """One for each file or replacement, so that a hook that checks one sees them all."""
    given = dict(arguments) if isinstance(arguments, dict) else given_in(arguments)
    if isinstance(need, ToChange):
        calls = []
        for change in need.changes:
            paths = _both(root, change.name)
            file = {"file_path": str(change.path)}
            if tool == "write" or change.before is None:
                content = given.get("content", change.after)
                calls.append(ClaudeCall(("Write", tool), {**file, "content": content}, paths))
                continue
            edits = [it for it in (given, *given.get("edits", ())) if it.get("old_text")]
            for edit in edits or [{"old_text": change.before, "new_text": change.after or ""}]:
                texts = {"old_string": edit["old_text"], "new_string": edit["new_text"]}
                every = {"replace_all": edit.get("replace_all", False)}
                calls.append(ClaudeCall(("Edit", tool), file | texts | every, paths))
        return calls
    attached = given.get("files", ()) if tool == "delegate" else ()
    paths = tuple(path for name in attached for path in _both(root, name))
    if isinstance(need, ToRead):
        given["path"], paths = str(need.path), _both(root, need.name)
        tool = tool if tool in _NAMES else "read"  # Why an edit failed tells what the file holds.
    renamed = _ARGUMENTS.get(tool, {})
    theirs = {name: value for key, value in given.items() if (name := renamed.get(key, key))}
    if tool == "todo":
        states = {"doing": "in_progress", "done": "completed"}
        rows = [(it["text"], states.get(it["status"], it["status"])) for it in given["items"]]
        theirs = {"todos": [{"content": a, "activeForm": a, "status": b} for a, b in rows]}
    command = need.command if isinstance(need, ToRun) else None
    return [ClaudeCall((*_NAMES.get(tool, ()), tool), theirs, paths, command)]


def given_in(arguments: ToolArguments) -> dict[str, Any]:
    """Those that differ from their defaults."""
    return dict(to_builtins(arguments))


def _both(root: Path, name: str) -> tuple[Path, ...]:
    named = root / Path(name).expanduser()
    return resolve(root, str(named.parent)) / named.name, resolve(root, name)
