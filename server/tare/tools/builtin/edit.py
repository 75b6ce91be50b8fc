"""The tools that change a file."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from msgspec import Meta

from tare.schema.errors import TareError
from tare.schema.redaction import MASK, redact
from tare.schema.text import counted
from tare.tools.arguments import ToolArguments
from tare.tools.builtin.changing import Draft, Version, prepare_changes
from tare.tools.builtin.splice import replace, rewrite
from tare.tools.tool import Action, CallScope, TypedTool, usage

_READ_FIRST = "Read all of it first (a read that was cut, pruned or excluded does not count)"


class Replacement(ToolArguments):
    old_text: str
    new_text: str
    replace_all: bool = False


class EditArguments(ToolArguments):
    path: str
    old_text: str | None = None
    new_text: str | None = None
    replace_all: bool = False
    edits: Annotated[
        tuple[Replacement, ...], Meta(description="Several in order, all or none")
    ] = ()


class Edit(TypedTool[EditArguments]):
    name = "edit"
    effect = "edit"
    description = (
        "Replace old_text with new_text, or give edits. old_text must match exactly, without "
        "read's line numbers, and only once unless replace_all. Keep it short. "
        "The result tells of new errors, so do not read the file again."
    )
    Arguments = EditArguments

    async def prepare(self, arguments: EditArguments, scope: CallScope) -> Action:
        edits = self._replacements(arguments)

        # The text to replace is quoted in full, so no unseen change can be lost with it.
        def draft(old: Version) -> Draft:
            if old.exact is None and not edits[0].old_text and not edits[1:]:
                return whole_draft(scope, edits[0].new_text, old)
            exact, total = old.existing("Check the path, or use write."), 0
            for number, it in enumerate(edits, 1):
                try:
                    changed, places = replace(exact, it.old_text, it.new_text, it.replace_all)
                    refuse_mask(scope, exact, changed)
                except TareError as error:
                    which = f"Nothing was changed. Edit {number} of {len(edits)}: "
                    raise TareError(f"{which if edits[1:] else ''}{error}") from None
                exact, total = changed, total + places
            several = edits[1:] or edits[0].replace_all
            where = f" in {counted(total, 'place')}" if several else ""
            return Draft(exact, f"Edited {old.name}{where}.")

        return await prepare_changes(scope, [(arguments.path, draft)])

    def _replacements(self, given: EditArguments) -> Sequence[Replacement]:
        old, new, every = given.old_text, given.new_text, given.replace_all
        if given.edits and not (old or new or every):
            return given.edits
        if old is None or new is None:
            raise TareError(f"Give old_text with new_text, or else edits. {usage(self.spec)}")
        return [Replacement(old_text=old, new_text=new, replace_all=every), *given.edits]


class WriteArguments(ToolArguments):
    path: str
    content: str


class Write(TypedTool[WriteArguments]):
    name = "write"
    effect = "edit"
    description = (
        "Create a file and its folders, or replace one that you have read in full. "
        "For a part of a file, use edit."
    )
    Arguments = WriteArguments

    async def prepare(self, arguments: WriteArguments, scope: CallScope) -> Action:
        draft = partial(whole_draft, scope, arguments.content)
        return await prepare_changes(scope, [(arguments.path, draft)])


def whole_draft(scope: CallScope, content: str, old: Version) -> Draft:
    exact = old.exact or ""
    known = scope.seen.get(old.name)
    if known != old.digest and (exact or (known and old.exact is not None)):
        why = "has changed since you read it" if known else "exists"
        advice = "Read all of it first" if known else _READ_FIRST
        raise TareError(f"Not written: {old.name} {why}. {advice}, or use edit.")
    if redact(exact, scope.secrets) != exact:
        raise TareError(f"Not written: you saw {MASK} in place of a secret. Use edit.")
    verb = "Created" if old.exact is None else "Wrote"
    return Draft(rewrite(exact, content), f"{verb} {old.name}.", whole=True)


def refuse_mask(scope: CallScope, before: str, after: str) -> None:
    """In a file that holds a secret, a new mask is most likely meant as a copy of it."""
    if after.count(MASK) > before.count(MASK) and redact(before, scope.secrets) != before:
        raise TareError(
            f"{MASK} stands for a secret, and would be written as those very letters. "
            "Change only the text beside it, or ask the user to copy the value."
        )
