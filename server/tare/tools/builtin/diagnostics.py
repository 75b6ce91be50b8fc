"""The editor's errors and warnings, for the model."""

from collections import Counter
from functools import partial
from pathlib import Path

from tare.schema.entries import Outcome
from tare.schema.ports import Diagnostic
from tare.schema.text import one_line
from tare.tools.arguments import ToolArguments
from tare.tools.needs import ToRead
from tare.tools.permissions.guards import read_guard
from tare.tools.tool import Action, CallScope, TypedTool
from tare.workspace.files import resolve, stored_path

_MAX_AFTER_EDIT = 20


class DiagnosticsArguments(ToolArguments):
    path: str | None = None


class Diagnostics(TypedTool[DiagnosticsArguments]):
    name = "diagnostics"
    effect = "read"
    description = "The editor's errors and warnings, for a file or all."
    Arguments = DiagnosticsArguments

    async def prepare(self, arguments: DiagnosticsArguments, scope: CallScope) -> Action:
        need = ToRead.of(scope.root, arguments.path) if arguments.path else None
        return Action(need, partial(self._list, need.path if need else scope.root, scope))

    async def _list(self, path: Path, scope: CallScope) -> Outcome:
        root = scope.root
        whole_folder = path.is_dir()
        found = await scope.editor.diagnostics(None if whole_folder else path)
        if found is None:
            return Outcome(text="No editor gives diagnostics here. Run the compiler or linter.")
        names = {}
        for name in {problem.path for problem in found}:
            file = resolve(root, name)
            # A message can quote the line that it is about.
            if not whole_folder or (file.is_relative_to(path) and not read_guard(root, name)):
                names[name] = stored_path(root, file)
        rows = [f"{names[one.path]}:{_row(one)}" for one in _serious(found) if one.path in names]
        return Outcome(text="\n".join(rows) or "No errors or warnings.")


def describe_new(before: list[Diagnostic], after: list[Diagnostic]) -> str:
    """Those that an edit caused. They are told apart by message, since an edit moves lines."""
    old = Counter(problem.message for problem in before)
    rows = []
    for problem in _serious(after):
        old[problem.message] -= 1
        if old[problem.message] < 0:
            rows.append(f"line {_row(problem)}")
    if len(rows) > _MAX_AFTER_EDIT:
        rows[_MAX_AFTER_EDIT:] = [f"and {len(rows) - _MAX_AFTER_EDIT} more"]
    return "\n".join(["New diagnostics:", *rows]) if rows else ""


def _serious(problems: list[Diagnostic]) -> list[Diagnostic]:
    kept = (problem for problem in problems if problem.severity in ("error", "warning"))
    return sorted(kept, key=lambda one: (one.severity != "error", one.path, one.line))


def _row(problem: Diagnostic) -> str:
    source = f" ({problem.source})" if problem.source else ""
    return f"{problem.line}: {problem.severity}: {one_line(problem.message, 400)}{source}"
