"""Arguments that models bring from other agents, and what each means here.

None is advertised. One that is not in the table is refused, as it may change the result.
"""

import json
import re
import shlex
from collections.abc import Callable
from typing import Any

from tare.schema.arguments import parse_arguments
from tare.schema.errors import TareError

Meaning = str | Callable[[Any], dict[str, Any]]
"""Our name for the argument, or what gives our arguments from its value."""


def _remark(_: object) -> dict[str, Any]:
    return {}


def _one_of(meanings: dict[Any, dict[str, Any]]) -> Meaning:
    return meanings.__getitem__


def _each(name: str, table: dict[str, Meaning]) -> Meaning:
    def meant(items: Any) -> dict[str, Any]:
        listed = json.loads(items) if isinstance(items, str) else items
        return {name: [_translated(table, item) for item in listed]}

    return meant


def _as_text(name: str) -> Meaning:
    return lambda it: {name: str(it) if type(it) in (int, float) else it}


def _written_out(arguments: str) -> dict[str, Any]:
    try:
        return {"arguments": parse_arguments(arguments)}
    except ValueError as error:
        raise TareError(f"{error}.") from None


def _command(words: str | list[str]) -> dict[str, Any]:
    match words:
        case str(script) | ["bash" | "sh", "-c" | "-lc", str(script)]:
            return {"command": script}
    return {"command": shlex.join(words)}


def _file_type(name: str) -> dict[str, Any]:
    suffixes = {
        **{"py": "py,pyi", "js": "js,jsx,mjs,cjs,vue", "ts": "ts,tsx,mts,cts", "rust": "rs"},
        **{"go": "go", "java": "java", "c": "c,h", "json": "json", "md": "md,markdown,mdx"},
    }[name]
    return {"glob": f"*.{{{suffixes}}}" if "," in suffixes else f"*.{suffixes}"}


def _globs(text: str) -> dict[str, Any]:
    """Claude Code takes a list, such as `*.py,*.js`."""
    each = re.split("[, ]+", text.strip())
    several = each[1:] and all(re.fullmatch(r"[^{}!]*\*[^{}]*", it) for it in each)
    return {"glob": f"{{{','.join(each)}}}" if several else text}


def _status(word: str) -> dict[str, Any]:
    return {"status": {"in_progress": "doing", "completed": "done"}.get(word, word)}


_ANY: dict[str, Meaning] = {"description": _remark, "explanation": _remark}
_PATH: dict[str, Meaning] = dict.fromkeys(("file_path", "filePath", "filename", "file"), "path")
_REPLACEMENT: dict[str, Meaning] = {
    **dict.fromkeys(("old_string", "old_str", "oldString", "oldText"), "old_text"),
    **dict.fromkeys(("new_string", "new_str", "newString", "newText"), "new_text"),
    "replaceAll": "replace_all",
}
_ITEM: dict[str, Meaning] = {
    **{"content": "text", "step": "text", "status": _status},
    **dict.fromkeys(("activeForm", "id", "priority"), _remark),
}
_HABITS: dict[str, dict[str, Meaning]] = {
    "read": _PATH,
    "write": {**_PATH, "file_text": "content", "contents": "content"},
    "edit": {**_PATH, **_REPLACEMENT, "edits": _each("edits", _REPLACEMENT)},
    "apply_patch": {"patch": "input"},
    "diagnostics": _PATH,
    "bash": {
        "command": _command,
        "cmd": _command,
        "cwd": "workdir",
        "timeout_ms": lambda it: {"timeout": it / 1000},
        "run_in_background": "background",
        "dangerouslyDisableSandbox": "unsandboxed",
        "with_escalated_permissions": "unsandboxed",
        "sandbox_permissions": _one_of(
            {"use_default": {}, "require_escalated": {"unsandboxed": True}}
        ),
        "justification": "reason",
        # When to look in, how much to show and what to offer the user: Tare settles these itself.
        **dict.fromkeys(("yield_time_ms", "max_output_tokens", "prefix_rule"), _remark),
        **dict.fromkeys(("tty", "login"), _one_of({False: {}})),
    },
    "grep": {
        **dict.fromkeys(("glob", "include"), _globs),
        "offset": _one_of({0: {}}),
        "type": _file_type,
        **{"-i": "ignore_case", "ignoreCase": "ignore_case", "-C": "context"},
        **{"-A": "after", "-B": "before", "head_limit": lambda it: {"limit": it or None}},
        "-n": _one_of({True: {}}),
        "multiline": _one_of({False: {}}),
        "output_mode": _one_of(
            {
                "content": {"output": "lines"},
                "files_with_matches": {"output": "files"},
                "count": {"output": "counts"},
            }
        ),
    },
    "find": {"glob": "pattern"},
    "fetch": {"prompt": _remark},  # What the model wants from the page, which it gets whole.
    "todo": dict.fromkeys(("items", "todos", "plan"), _each("items", _ITEM)),
    "delegate": {"prompt": "task", "subagent_type": "agent"},
    "skill": {"skill": "name"},
    "recall": {"id": _as_text("id"), "query": _as_text("query")},
    "load_tools": {"name": lambda it: {"name": re.findall(r"[\w-]+", it)}},
    "call_tool": {"arguments": _written_out},
}


def in_our_words(tool: str, arguments: dict[str, Any], ours: set[str]) -> dict[str, Any]:
    """`ours` are the names that the tool takes as they are."""
    general = {name: meaning for name, meaning in _ANY.items() if name not in ours}
    said = _translated(general | _HABITS.get(tool, {}), arguments)
    if tool == "bash" and re.match(r"\s*apply_patch\s", str(said.get("command"))):
        raise TareError("apply_patch is no program here. Use the tool of that name, or else edit.")
    # Claude Code's Bash takes a description, and its timeout in milliseconds.
    timed = tool == "bash" and re.fullmatch(r"\d{2,}000", str(arguments.get("timeout")))
    if timed and "description" in arguments:
        said["timeout"] = int(timed[0]) / 1000
    return said


def _translated(table: dict[str, Meaning], arguments: dict[str, Any]) -> dict[str, Any]:
    said: dict[str, Any] = {}
    for name, value in arguments.items():
        if value is None:  # Models often send null for an argument that they mean to leave out.
            continue
        meaning = table.get(name, name)
        try:
            meant = {meaning: value} if isinstance(meaning, str) else meaning(value)
        except (KeyError, TypeError, AttributeError, ValueError):  # Validation will say why.
            meant = {name: value}
        for our_name, our_value in meant.items():
            if said.setdefault(our_name, our_value) != our_value:
                raise TareError(f"Invalid arguments. Two of them give {our_name}, and they differ.")
    return said
