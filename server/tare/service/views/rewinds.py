"""A rewind's files in words: the list and the menu before it, and the report after it."""

from collections.abc import Collection
from urllib.parse import quote

from tare.schema.text import counted, well_formed
from tare.service.wire.chat import Menu, MenuItem
from tare.workspace.checkpoints.comparing import as_made
from tare.workspace.checkpoints.plan import FolderStep, Plan, Step
from tare.workspace.checkpoints.scan import MAX_FILE_BYTES
from tare.workspace.checkpoints.versions import NOT_COPIED, crowded, holders

_STAYS = "What commands did to ignored files, to git or outside the workspace stays."


class Listing:
    """`leave` and `insist` are the user's choices so far, which every item's command carries."""

    def __init__(self, plan: Plan, entry: int, leave: set[str], insist: set[str]) -> None:
        self._plan, self._entry, self._leave, self._insist = plan, entry, leave, insist
        self._steps = {
            path: f"to be {_effect(path, step)}{_mark(step)}" for path, step in plan.steps.items()
        } | {path: f"to be {effect}" for path, effect in _folders(plan).items()}

    def text(self) -> str:
        lines = [f"Going back with the files would change {_count(self._plan)}."]
        lines += [f"  {_shown(path)}: {effect}" for path, effect in self._steps.items()]
        lines += [f"Would stay: {path}: {reason}" for path, reason in _left(self._plan).items()]
        return "\n".join(lines)

    def menu(self) -> Menu:
        plan, leave, insist = self._plan, self._leave, self._insist
        items = [
            MenuItem(label="The conversation alone", send=f"/rewind {self._entry} --keep-files")
        ]
        if self._steps:
            label = f"The conversation and {_count(plan)}"
            send = self._command(leave, insist, " --files")
            items.insert(0, MenuItem(label=label, detail="/undo takes it back", send=send))
        optional = {path: plan.left[path] for path in plan.left if path.endswith("/")}
        for path, step in plan.optional.items():
            optional[path] = f"{plan.left[path]}; would be {_effect(path, step)}"
        for path in sorted(self._steps | optional):
            name = {path.removesuffix("/")}
            if path in self._steps:
                verb, detail = "Leave out", self._steps[path]
                send = self._command(leave | name, insist - name)
            else:
                verb, detail = "Include", optional[path]
                send = self._command(leave - name, insist | name)
            items.append(MenuItem(label=f"{verb} {_shown(path)}", detail=detail, send=send))
        items += (
            MenuItem(label=f"Stays: {path}", detail=reason, send=self._command(leave, insist))
            for path, reason in _left(plan, without=optional).items()
        )
        return Menu(title="Go back with", items=tuple(items))

    def _command(self, leave: set[str], insist: set[str], flag: str = "") -> str:
        choices = [
            f" {option} {quote(path, errors='surrogateescape')}"
            for option, paths in (("--except", leave), ("--also", insist))
            for path in sorted(paths)
        ]
        return f"/rewind {self._entry}{flag}{''.join(choices)}"


def report(plan: Plan, *, ran_commands: bool) -> str:
    lines = [f"Restored {_count(plan)}."]
    lines += [f"  {_shown(path)}: {_effect(path, step)}" for path, step in plan.steps.items()]
    lines += [f"  {_shown(path)}: {effect}" for path, effect in _folders(plan).items()]
    lines += [f"Not restored: {path}: {reason}" for path, reason in _left(plan).items()]
    return "\n".join(lines + [_STAYS] * ran_commands)


def _count(plan: Plan) -> str:
    files, folders = counted(len(plan.steps), "file"), len(_folders(plan))
    if not folders:
        return files
    return f"{files} and " * bool(plan.steps) + counted(folders, "folder")


def _folders(plan: Plan) -> dict[str, str]:
    """One that merely comes or goes with its files needs no line."""
    implied = holders(plan.paths)
    return {
        path: _folder_effect(step)
        for path, step in sorted(plan.folders.items())
        if path not in implied or None not in step
    }


def _folder_effect(step: FolderStep) -> str:
    if step.wanted is None:
        return "deleted, empty"
    return "brought back, empty" if step.now is None else f"changed to mode {step.wanted:o}"


def _effect(path: str, step: Step) -> str:
    now, wanted = step.now, step.wanted
    verb = "deleted" if wanted is None else "brought back" if now is None else "changed"
    if step.buffer is not None:
        verb += " in the editor and not saved"
    if not all(it.is_text for it in (now, wanted) if it):
        return f"{verb}, binary"
    sizes = [len(it.data) if it else 0 for it in (now, wanted)]
    if max(sizes) > MAX_FILE_BYTES:
        return f"{verb}, from {sizes[0]:,} to {sizes[1]:,} bytes"
    undone = as_made(path, (wanted, now))  # As the turn's own summary has compared them.
    added, removed = sum(it.removed for it in undone), sum(it.added for it in undone)
    return f"{verb}, +{added:,} −{removed:,} lines"


def _mark(step: Step) -> str:
    return "; changed during a command, so maybe yours" * step.by_command


def _left(plan: Plan, without: Collection[str] = ()) -> dict[str, str]:
    """A build's many ignored files are one line, so that they do not bury a conflict."""
    left = {path: reason for path, reason in plan.left.items() if path not in without}
    tops = {path: path.partition("/")[0] for path in left if left[path] == NOT_COPIED["ignored"]}
    many = crowded(tops)
    lines = {path: reason for path, reason in left.items() if tops.get(path) not in many}
    lines |= {f"{top}/": "the ignored files in it were not copied" for top in many}
    return {_shown(path): reason for path, reason in sorted(lines.items())}


def _shown(path: str) -> str:
    """A name with a line break in it must not pass for two files."""
    path = well_formed(path)
    return path if path.isprintable() else repr(path)
