"""Files that are called by name: skills, commands and agents."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct, field

from tare.disk import places
from tare.schema.errors import TareError
from tare.schema.text import well_formed
from tare.workspace.instructions.front_matter import Document, parse
from tare.workspace.instructions.survey import Survey, Surveys

_NAME = re.compile(r"\w[\w .:+-]{0,63}")


class Named(Struct, frozen=True):
    name: str
    description: str
    body: str
    path: Path
    trusted: bool
    """It is the user's own, or a trusted project's."""

    def powers(self) -> list[str]:
        """The programs that it runs and the permissions that it widens."""
        return []


NamedT = TypeVar("NamedT", bound=Named)


class Shelf(Struct, Generic[NamedT]):
    survey: Survey
    by_name: dict[str, NamedT] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    """Why a file cannot be used, by the name that its place gives it."""

    def add(
        self, path: Path, fence: Path | None, name: str, make: Callable[[Document], NamedT]
    ) -> None:
        """Of two with one name, the first holds."""
        if not (text := self.survey.read(path, fence)).strip():
            return
        try:
            found = make(parse(text))
        except TareError as error:
            joint = "," if str(error).startswith("line ") else " was left out:"
            self.survey.report(problem := well_formed(f"{path}{joint} {error}"))
            if name not in self.by_name:
                self.refused.setdefault(name, problem)
            return
        if found.name in self.refused:  # A looser namesake must not stand in for it.
            self.survey.note(path, "passed over, as a nearer file has its name.")
        elif (first := self.by_name.setdefault(found.name, found)) is not found:
            self.survey.note(path, f"passed over, as {first.path} has its name.")

    def __iter__(self) -> Iterator[NamedT]:
        return (self.by_name[name] for name in sorted(self.by_name))


def kept(
    find: Callable[[Survey, Path, bool], Shelf[NamedT]],
) -> Callable[[Path, bool], Shelf[NamedT]]:
    """Makes a search that is repeated only after a file has changed."""
    surveys: Surveys[Shelf[NamedT]] = Surveys()

    def found(root: Path, trusted: bool) -> Shelf[NamedT]:
        key = root, trusted, places.config_folder(), Path.home()
        return surveys.get(key, lambda survey: find(survey, root, trusted))

    return found


def name_of(*candidates: str) -> str:
    if name := next(filter(_NAME.fullmatch, candidates), None):
        return name
    raise TareError("line 1: give it a `name:` of at most 64 letters, digits and hyphens.")


def note_unused(survey: Survey, path: Path, document: Document, *fields: str) -> None:
    if unused := [f"`{it}`" for it in fields if document.text(it) not in ("", "inherit")]:
        survey.note(path, f"it loads, but Tare does not use its {', '.join(unused)}.")
