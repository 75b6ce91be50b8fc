"""One file across several turns: taking their changes back, and showing them as a diff."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from typing import NamedTuple

from msgspec.structs import replace

from tare.schema.text import well_formed
from tare.workspace.checkpoints.capture import folders_of
from tare.workspace.checkpoints.scan import MAX_FILE_BYTES
from tare.workspace.checkpoints.store import Difference, Node, Store
from tare.workspace.files import exact_bytes
from tare.workspace.line_changes import hunks, merge

Histories = Mapping[str, Sequence[Difference]]
"""Each path's changes, the newest first."""

NOT_COPIED = {
    "large": "it is too large for checkpoints",
    "secret": "it may hold secrets, so it was not copied",
    "unreadable": "it could not be read",
    "ignored": "it was ignored, so it was not copied",
}
_MAX_IGNORED_NAMED = 5


class Version(NamedTuple):
    data: bytes
    mode: int | None
    """None for a symlink, whose data is its target."""

    @property
    def is_text(self) -> bool:
        return b"\0" not in self.data

    @property
    def lines(self) -> list[str]:
        return StringIO(self.data.decode(errors="surrogateescape"), newline="\n").readlines()


class LeftAlone(Exception):
    """Its message is the reason."""


def version_of(store: Store, node: Node | None) -> Version | None:
    if node is None:
        return None
    if not node.copied:
        raise LeftAlone(NOT_COPIED[node.kind])
    return Version(store.get(node.id), None if node.kind == "link" else node.mode)


def put_version(store: Store, version: Version | None) -> Node | None:
    if version is None:
        return None
    return Node(
        "link" if version.mode is None else "file", store.put(version.data), version.mode or 0
    )


def without(store: Store, now: Version | None, change: Difference) -> Version | None:
    """The file as it would be had the turn not changed it."""
    before = version_of(store, change.before)
    if now == before:
        return before
    if now == (after := version_of(store, change.after)):
        return before
    if now is None:
        raise LeftAlone("it was deleted since")
    if before and after and None not in (before.mode, after.mode, now.mode):
        mode = before.mode if now.mode == after.mode else now.mode
        if now.data in (before.data, after.data):
            return Version(before.data, mode)
        if before.data == after.data:
            return Version(now.data, mode)
        if before.is_text and after.is_text and now.is_text:
            merged = merge(after.lines, before.lines, now.lines)
            if merged is not None:
                return Version(exact_bytes("".join(merged)), mode)
    raise LeftAlone("it conflicts with changes made since")


def has_copy(node: Node | None) -> bool:
    """A file that did not exist needs none."""
    return node is None or node.copied


def is_ignored(changes: Sequence[Difference]) -> bool:
    return changes[0].ignored and not any(it.before and it.before.copied for it in changes)


def crowded(ignored: Iterable[str]) -> set[str]:
    """The top folders that hold too many of these files to name each, as after a build."""
    tops = Counter(path.partition("/")[0] for path in ignored)
    return {top for top, count in tops.items() if count > _MAX_IGNORED_NAMED}


def holders(paths: Iterable[str]) -> set[str]:
    """The folders above these paths, each with its slash."""
    return {f"{folder}/" for path in paths for folder in folders_of(path.removesuffix("/"))}


def unified_diff(store: Store, histories: Histories) -> str:
    """What has no lines to show is told in a sentence, which `git apply` skips."""
    ignored = {path for path, changes in histories.items() if is_ignored(changes)}
    many, implied = crowded(ignored), holders(histories)
    out = [f"Files in {top}/ changed; they are ignored, so they were not copied\n" for top in many]
    out.sort()
    for path, changes in histories.items():
        if changes[0].of_folder:
            out.append(
                _folder_note(_quoted(path), changes[-1].before, changes[0].after, path in implied)
            )
        elif path not in ignored or path.partition("/")[0] not in many:
            out += _file_diff(store, path, changes)
    return well_formed("".join(out))


def _folder_note(path: str, old: Node | None, new: Node | None, implied: bool) -> str:
    if old and new:
        changed = old.mode and new.mode and old.mode != new.mode
        return f"Folder {path} changed mode from {old.mode:o} to {new.mode:o}\n" if changed else ""
    return "" if implied or old == new else f"Folder {path} was {'deleted' if old else 'made'}\n"


def _file_diff(store: Store, path: str, changes: Sequence[Difference]) -> list[str]:
    """Versions without a copy are skipped. If it ends as one, the last copy shows as removed."""
    name = _quoted(path)
    joined: list[Difference] = []
    for change in changes:
        if joined and not (has_copy(joined[-1].before) and has_copy(change.after)):
            joined[-1] = replace(joined[-1], before=change.before)
        else:
            joined.append(change)
    nodes = (node for it in joined for node in (it.after, it.before))
    missing = next((node for node in nodes if node and not node.copied), None)
    out = [f"File {name} changed; {NOT_COPIED[missing.kind]}\n"] if missing else []
    whole = [it for it in joined if has_copy(it.before) and has_copy(it.after)]
    runs = reversed(list(runs_of(store, whole)))
    out += (_patch(path, old, new) for old, new in runs if old != new)
    last = joined[0]
    if last.before and last.before.copied and not has_copy(last.after):
        old = version_of(store, last.before)
        if old and old.is_text and old.data:
            out.append(f"Before that, {name} held:\n")
            out += ("-" + line.removesuffix("\n") + "\n" for line in old.lines)
    if out and (doubt := next((change.doubt for change in changes if change.doubt), "")):
        out.insert(0, f"File {name} may hold changes that are not the agent's: {doubt}\n")
    return out


def runs_of(store: Store, changes: Sequence[Difference]) -> Iterator[tuple[Version | None, ...]]:
    """Old and new versions. Turns are joined, unless the user changed their lines in between."""
    start = end = version_of(store, changes[0].after) if changes else None
    for change in changes:
        try:
            start = without(store, start, change)
        except LeftAlone:
            yield start, end
            start, end = version_of(store, change.before), version_of(store, change.after)
    yield start, end


def _patch(path: str, old: Version | None, new: Version | None) -> str:
    a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    out = f"diff --git {a} {b}\n"
    if old and new:
        if old.mode != new.mode:
            out += f"old mode {_mode(old)}\nnew mode {_mode(new)}\n"
    elif only := old or new:
        out += f"{'deleted' if old else 'new'} file mode {_mode(only)}\n"
    names = a if old else "/dev/null", b if new else "/dev/null"
    old, new = old or Version(b"", None), new or Version(b"", None)
    if old.data == new.data:
        return out
    if not (old.is_text and new.is_text) or max(len(old.data), len(new.data)) > MAX_FILE_BYTES:
        return f"{out}Binary files {names[0]} and {names[1]} differ\n"
    return f"{out}--- {names[0]}\n+++ {names[1]}\n{hunks(old.lines, new.lines, context=3)}"


def _quoted(name: str) -> str:
    """As git writes a name that would break its line, or that is not UTF-8."""

    def octal(found: re.Match[str]) -> str:
        return "".join(f"\\{byte:03o}" for byte in found[0].encode(errors="surrogateescape"))

    escaped = re.sub(r'["\\\x00-\x1f\x7f\udc80-\udcff]', octal, name)
    return name if escaped == name else f'"{escaped}"'


def _mode(version: Version) -> str:
    return "120000" if version.mode is None else f"10{version.mode:04o}"
