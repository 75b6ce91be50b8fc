"""The tool that takes the patch format on which GPT models are trained."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct, field

from tare.schema.errors import TareError
from tare.schema.lookalikes import plainly
from tare.schema.text import one_line, split_lines
from tare.tools.arguments import ToolArguments
from tare.tools.builtin.changing import Draft, Drafter, Version, prepare_changes, view_of
from tare.tools.builtin.edit import refuse_mask, whole_draft
from tare.tools.builtin.splice import hint, rewrite
from tare.tools.tool import Action, CallScope, TypedTool

_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File: *(\S.*?)\s*")
_MOVE = re.compile(r"\*\*\* Move to: *(\S.*?)\s*")
# From the strictest way in which two lines can be the same to the loosest.
_LIKENESSES: tuple[Callable[[str], str], ...] = (str, str.rstrip, lambda it: plainly(it).rstrip())


class _Hunk(Struct):
    anchors: list[str] = field(default_factory=list)
    """Lines, such as a definition's first, below which it lies."""
    rows: list[tuple[str, str]] = field(default_factory=list)
    """Each line's mark and text."""
    at_end: bool = False


class _Section(Struct):
    verb: str
    name: str
    moved_to: str | None = None
    hunks: list[_Hunk] = field(default_factory=list)


class PatchArguments(ToolArguments):
    input: str


class ApplyPatch(TypedTool[PatchArguments]):
    name = "apply_patch"
    effect = "edit"
    description = (
        "Change several files, all or none. Between *** Begin Patch and *** End Patch: "
        "*** Add File: PATH with + lines; *** Delete File: PATH; or *** Update File: PATH, "
        "optionally *** Move to: PATH, then hunks. A hunk is @@, optionally with a line above it "
        "such as its function's first, then lines marked with space, - or +, with 3 of context."
    )
    Arguments = PatchArguments

    async def prepare(self, arguments: PatchArguments, scope: CallScope) -> Action:
        sections = _parse(arguments.input)
        return await prepare_changes(scope, [it for one in sections for it in _steps(one, scope)])


def _parse(patch: str) -> list[_Section]:
    lines = split_lines(patch.strip())
    if lines[0].strip() != "*** Begin Patch" or lines[-1].strip() != "*** End Patch":
        raise TareError("A patch starts with *** Begin Patch and ends with *** End Patch.")
    sections: list[_Section] = []
    for number, line in enumerate(lines[1:-1], 2):
        if header := _HEADER.fullmatch(line):
            sections.append(_Section(header[1], header[2]))
        elif not (sections and _take(sections[-1], line)) and line.strip():
            raise TareError(
                f"Line {number} of the patch is out of place: {one_line(line)}\nUnder Add File "
                "each line starts with +; under Update File, with @@, a space, - or +."
            )
    if not sections:
        raise TareError("The patch names no file.")
    return sections


def _take(section: _Section, line: str) -> bool:
    """Whether the line belongs in that section."""
    hunks, updating = section.hunks, section.verb == "Update"
    if updating and not hunks and (move := _MOVE.fullmatch(line)):
        section.moved_to = move[1]
    elif updating and hunks and line.strip() == "*** End of File":
        hunks[-1].at_end = True
    elif updating and line.startswith("@@"):
        if not hunks or hunks[-1].rows:
            hunks.append(_Hunk())
        if anchor := re.sub(r"^@@(?: -[\d,]+ \+[\d,]+ @@.*)?", "", line).strip():
            hunks[-1].anchors.append(anchor)
    elif section.verb != "Delete" and line[:1] in ("+", "", *(" -" if updating else "")):
        hunks[:] = hunks or [_Hunk()]
        hunks[-1].rows.append((line[:1], line[1:]))
    else:
        return False
    return True


def _steps(section: _Section, scope: CallScope) -> Iterator[tuple[str, Drafter]]:
    for hunk in section.hunks:
        while hunk.rows and not hunk.rows[-1][0]:  # A blank line that only separates.
            hunk.rows.pop()
    if section.verb == "Add":
        text = "".join(f"{line}\n" for hunk in section.hunks for _, line in hunk.rows)
        yield section.name, partial(whole_draft, scope, text)
    elif section.verb == "Delete":
        yield section.name, _deleted
    elif section.moved_to is None:
        yield section.name, lambda old: Draft(_updated(section, old, scope), f"Edited {old.name}.")
    else:
        left: list[Version] = []

        def leave(old: Version) -> Draft:
            left.append(old)
            return _deleted(old)

        def arrive(there: Version) -> Draft:
            if there.exact is not None:
                raise TareError(f"{there.name} exists. Delete it first, or choose another name.")
            mode = left[0].path.stat().st_mode
            return Draft(_updated(section, left[0], scope), f"Created {there.name}.", mode=mode)

        yield from ((section.name, leave), (section.moved_to, arrive))


def _deleted(old: Version) -> Draft:
    old.existing()
    return Draft(None, f"Deleted {old.name}.")


def _updated(section: _Section, old: Version, scope: CallScope) -> str:
    exact = old.existing()
    view = view_of(exact)
    *lines, last = split_lines(view)
    lines += [last] if last else []
    made: list[str] = []
    position = 0
    for hunk in section.hunks:
        try:
            start = _locate(hunk, lines, position, alone=len(section.hunks) == 1)
        except TareError as error:
            raise TareError(f"Nothing was changed. In {old.name}, {error}") from None
        made += lines[position:start]
        position = start
        for mark, text in hunk.rows:
            if mark != "-":
                made.append(text if mark == "+" else lines[position])
            position += mark != "+"
    text = "".join(f"{line}\n" for line in (*made, *lines[position:]))
    refuse_mask(scope, view, text)
    new = rewrite(exact, text.removesuffix("\n") if last else text)
    if new == exact and not section.moved_to:
        raise TareError(f"The patch leaves {old.name} as it is. Mark lines with - or +.")
    return new


def _locate(hunk: _Hunk, lines: list[str], position: int, alone: bool) -> int:
    """Hunks come in order, so each is looked for from the end of the one before."""
    floor = position
    for anchor in hunk.anchors:
        below = range(position, len(lines))
        same = (at for at in below if lines[at].strip() == anchor)
        found = next(same, next((at for at in below if anchor in lines[at]), None))
        if found is not None:
            position = found
        elif not any(anchor in line for line in lines[:floor]):  # Hunks may share an anchor.
            raise TareError(f"there is no line like the one after @@: {one_line(anchor)}")
    wanted = [text for mark, text in hunk.rows if mark != "+"]
    if not wanted:
        return position + 1 if position > floor or (hunk.anchors and not floor) else len(lines)
    last = len(lines) - len(wanted)
    for like in _LIKENESSES:
        sought, among = [*map(like, wanted)], [*map(like, lines)]
        starts = [
            at
            for at in range(max(last, position) if hunk.at_end else position, last + 1)
            if among[at] == sought[0] and among[at : at + len(sought)] == sought
        ]
        if alone and starts[1:] and not hunk.anchors:
            where = ", ".join(str(at + 1) for at in starts[:10])
            raise TareError(f"the hunk fits at lines {where}. Add context, or a line after @@.")
        if starts:
            return starts[0]
    advice = hint("\n".join(lines), "\n".join(wanted), "")
    raise TareError(f"a hunk was not found below the one before it. {advice}")
