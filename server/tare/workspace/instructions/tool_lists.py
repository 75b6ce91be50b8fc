"""Lists of tools in Claude Code's words, such as `Read, Bash(git add:*)`."""

import re
from fnmatch import fnmatchcase

from msgspec import Struct

from tare.schema.errors import TareError
from tare.workspace.instructions.front_matter import Document

_ENTRY = re.compile(r"[\w*][\w*.-]*(?:[ ]?\((?:[^()]|\([^()]*\))*\)?)?")
_OURS = {
    **{"glob": "find", "ls": "find", "multiedit": "edit", "webfetch": "fetch"},
    **{"todowrite": "todo", "lsp": "diagnostics"},
}


class Entry(Struct, frozen=True):
    written: str
    tool: str
    """Tare's name for it, in lower case. It may hold a `*`."""
    only: str
    """What stands in brackets. Empty if the whole tool is meant."""

    def names(self, tool: str) -> bool:
        tool = tool.lower()
        return fnmatchcase(tool, self.tool) or tool.startswith(f"{self.tool}__")

    @property
    def prefix(self) -> str | None:
        """`git add`, of `Bash(git add:*)` or `Bash(git add *)`."""
        found = re.fullmatch(r"([^*]+?)[: ]?\*", self.only)
        return found and found[1]


def entries(document: Document, field: str) -> tuple[Entry, ...]:
    if re.search(r"(?i)\w'?: *'?(false|deny|ask)\b", document.text(field)):
        raise TareError(f"its `{field}` is a table. Write a list, such as `Read, Grep`.")
    found = []
    for written in document.items(field, _ENTRY):
        name, _, rest = written.partition("(")
        name, only = name.strip().lower(), rest.removesuffix(")").strip()
        found.append(Entry(written, _OURS.get(name, name), "" if only in ("*", "**") else only))
    return tuple(found)


def refuse_guarding_hooks(document: Document) -> None:
    if re.search("PreToolUse|PermissionRequest", document.text("hooks"), re.IGNORECASE):
        raise TareError(
            "its `hooks` guard tool calls, and Tare does not run hooks from this kind of file. "
            "Move them to .claude/settings.json."
        )
