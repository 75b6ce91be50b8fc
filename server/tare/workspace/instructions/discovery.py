"""Everything in the system prompt that comes from the user or the project."""

import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tare.disk import places
from tare.schema.entries import FileCopy, Source
from tare.schema.errors import TareError
from tare.schema.text import file_digest, well_formed
from tare.workspace.files import is_inside, resolve, stored_path
from tare.workspace.instructions import agents, rules, skills
from tare.workspace.instructions.front_matter import parse
from tare.workspace.instructions.memory import memory_sources
from tare.workspace.instructions.survey import Survey, Surveys, project_folders
from tare.workspace.mentions import mentions

_MAX_IMPORT_DEPTH = 5
_IMPORTS_AGENTS = re.compile(r"(?<!\S)@(\./)?AGENTS\.md\b")
# For each folder of rules: whether one that names no files always applies, and how names end.
_RULES: dict[str, tuple[bool, tuple[str, ...]]] = {
    ".tare/rules": (True, (".md",)),
    ".claude/rules": (True, (".md",)),
    ".cursor/rules": (False, (".mdc", ".md")),
    ".github/instructions": (False, (".instructions.md",)),
    ".copilot/instructions": (False, (".instructions.md",)),
}


class Found(Struct, frozen=True):
    sources: list[Source]
    problems: list[str]


class Scope(Struct, frozen=True):
    """The files that something is about. It is sent once the agent has worked on one."""

    words: str = ""
    covers: Callable[[str], bool] | None = None
    """Takes a stored path. None if it is sent from the start."""


_EVERYWHERE = Scope()


class Candidate(Struct, frozen=True):
    source: Source
    scope: Scope = _EVERYWHERE
    body: str = ""
    """Its words alone, by which a copy is known."""


class Surveyed(Struct, frozen=True, eq=False):
    survey: Survey
    candidates: list[Candidate]


_surveys: Surveys[Surveyed] = Surveys()


def discover(root: Path, trusted: bool, visited: Iterable[str]) -> Found:
    """`visited` holds the stored paths of the files that the agent has worked on, in order."""
    paths = tuple(visited)
    found = surveyed(root, trusted, _folders(paths))
    return Found(list(_chosen(found, paths)), list(dict.fromkeys(found.survey.problems)))


def surveyed(root: Path, trusted: bool, folders: frozenset[str] = frozenset()) -> Surveyed:
    key = root, trusted, folders, places.config_folder(), Path.home()
    return _surveys.get(key, lambda survey: _survey(survey, root, trusted, folders))


@lru_cache(maxsize=16)
def _folders(visited: tuple[str, ...]) -> frozenset[str]:
    return frozenset(path.rpartition("/")[0] for path in visited)


@lru_cache(maxsize=16)
def _chosen(found: Surveyed, visited: tuple[str, ...]) -> tuple[Source, ...]:
    """Of two copies, the one that applied first is sent, so that the later never displaces it."""

    def since(candidate: Candidate) -> int:
        if (covers := candidate.scope.covers) is None:
            return -1
        return next((at for at, path in enumerate(visited) if covers(path)), len(visited))

    chosen: dict[str, Source] = {}
    firsts: dict[str, Candidate] = {}
    for at, each in sorted(((since(it), it) for it in found.candidates), key=lambda it: it[0]):
        source = each.source
        if at == len(visited) or source.key in chosen:
            continue
        if each.body and (first := firsts.setdefault(each.body, each)) is not each:
            if first.scope.words in ("", each.scope.words):
                continue
            text = f"The instructions from {first.source.label} also hold{each.scope.words[1:]}."
            source = replace(source, text=text, file=None)
        chosen[source.key] = source
    keys = dict.fromkeys(it.source.key for it in found.candidates)
    return tuple(chosen[key] for key in keys if key in chosen)


def _survey(survey: Survey, root: Path, trusted: bool, visited: frozenset[str]) -> Surveyed:
    files, home, own = _Files(survey, root), Path.home(), places.config_folder()
    files.add(own / "AGENTS.md", None, label="user's AGENTS.md")
    files.add(places.others_folder(".claude") / "CLAUDE.md", None)
    files.add(home / ".copilot/copilot-instructions.md", None)
    files.add_rules(own / "rules", None, root, _EVERYWHERE, *_RULES[".tare/rules"])
    for name in (".claude/rules", ".cursor/rules", ".copilot/instructions"):
        tool, kind = name.split("/")
        files.add_rules(places.others_folder(tool) / kind, None, root, _EVERYWHERE, *_RULES[name])
    for folder in project_folders(survey, root):
        fence = None if trusted else folder
        files.add_main(folder, fence, _EVERYWHERE)
        for rule in survey.children(folder / ".ai" / "rules"):
            if rule.suffix.lower() == ".md":
                files.add(rule, fence)
        if folder != home:
            for name in (".claude/CLAUDE.md", ".github/copilot-instructions.md", ".cursorrules"):
                files.add(folder / name, fence)
            for name in (".tare/rules", ".claude/rules", ".cursor/rules", ".github/instructions"):
                files.add_rules(folder / name, fence, folder, _EVERYWHERE, *_RULES[name])
        files.add(folder / "CLAUDE.local.md", fence)
    for folder in _subfolders(root, visited):
        fence, scope = None if trusted else root, _under(stored_path(root, folder))
        files.add_main(folder, fence, scope)
        files.add_rules(folder / ".cursor/rules", fence, folder, scope, *_RULES[".cursor/rules"])
        files.add(folder / "CLAUDE.local.md", fence, scope=scope)
    found = files.candidates + [Candidate(it) for it in memory_sources(survey, root)]
    for skill in skills.find_skills(survey, root, trusted):
        if not skill.user_only:
            scope = _matching(root, root, skill.paths) if skill.paths else _EVERYWHERE
            found.append(Candidate(skills.listed(skill), scope))
    found += [Candidate(agents.listed(it)) for it in agents.find_agents(survey, root, trusted)]
    return Surveyed(survey, found)


def _subfolders(root: Path, visited: frozenset[str]) -> list[Path]:
    deepest = [Path(os.path.normpath(root / folder)) for folder in visited]
    passed = {folder for each in deepest for folder in (each, *each.parents)}
    return sorted(folder for folder in passed - {root} if is_inside(root, folder))


def _under(folder: str) -> Scope:
    return Scope(f", for files under {folder}/", lambda path: path.startswith(f"{folder}/"))


def _matching(root: Path, base: Path, patterns: tuple[str, ...]) -> Scope:
    """The patterns start at `base`, which may lie above or below the workspace."""
    matches, top, start = rules.matcher(patterns), root.as_posix(), f"{base.as_posix()}/"

    def covers(path: str) -> bool:
        whole = path if path.startswith("/") else f"{top}/{path}"
        return whole.startswith(start) and matches(whole.removeprefix(start))

    within = "" if base == root else f" in {stored_path(root, base)}/"
    return Scope(well_formed(f", for {', '.join(patterns)}{within}"), covers)


class _Files:
    """Instruction files in order, each followed by those that it imports."""

    def __init__(self, survey: Survey, root: Path) -> None:
        self.candidates: list[Candidate] = []
        self._survey, self._root = survey, root
        self._seen: set[tuple[Path, str]] = set()

    def add_main(self, folder: Path, fence: Path | None, scope: Scope) -> None:
        name = "AGENTS.md" if self._survey.exists(folder / "AGENTS.md") else "CLAUDE.md"
        self.add(folder / name, fence, scope=scope)
        other = folder / "CLAUDE.md"
        # One that imports AGENTS.md was written to add to it.
        if name != other.name and _IMPORTS_AGENTS.search(self._survey.read(other, fence)):
            self.add(other, fence, scope=scope)
        read = name == other.name or not self._survey.exists(other)
        if not read and (Path(os.path.realpath(other)), scope.words) not in self._seen:
            self._survey.note(other, "passed over for AGENTS.md. Put @CLAUDE.md there to add it.")

    def add_rules(
        self,
        top: Path,
        fence: Path | None,
        base: Path,
        scope: Scope,
        by_default: bool,
        suffixes: tuple[str, ...],
    ) -> None:
        for path in self._survey.files(top, fence, *suffixes):
            try:
                document = parse(self._survey.read(path, fence))
            except TareError as error:
                self._survey.report(f"{path}, {error}")
                continue
            if not document.body:
                continue
            when = rules.applies(document, by_default)
            if "-agent" in document.text("excludeAgent"):
                self._survey.note(path, "passed over, as its `excludeAgent` keeps it from agents.")
            elif when == "never":
                self._survey.note(path, "it names no files, so it is sent when you @-mention it.")
            elif when == "described":
                label, key = self._label(path), f"file:{stored_path(self._root, path)}"
                text = f"Read the rule {label} when it applies: {document.description()}"
                source = Source(key=key, kind="instruction", label=label, text=text)
                self.candidates.append(Candidate(source, scope))
            else:
                own = scope if when == "always" else _matching(self._root, base, when)
                self.add(path, fence, scope=own, body=document.body)

    def add(
        self,
        path: Path,
        fence: Path | None,
        label: str = "",
        scope: Scope = _EVERYWHERE,
        body: str = "",
        named_in: str = "",
        depth: int = 0,
    ) -> None:
        text = self._survey.read(path, fence, named_in)
        if not text.strip() or (real := path.resolve(), scope.words) in self._seen:
            return
        self._seen.add((real, scope.words))
        label, body = label or self._label(path), body or text.strip()
        source = Source(
            key=f"file:{stored_path(self._root, path)}",
            kind="instruction",
            label=label,
            text=f"# Instructions from {label}{scope.words}\n\n{body}",
            file=FileCopy(path=stored_path(self._root, real), digest=file_digest(text)),
        )
        self.candidates.append(Candidate(source, scope, " ".join(body.split())))
        for offset, mention in mentions(text, lambda name: self._is_file(real.parent, name)):
            line = text.count("\n", 0, offset) + 1
            place = f"{path}, line {line}: "
            if depth == _MAX_IMPORT_DEPTH:
                self._survey.report(f"{place}imports go {depth} deep at most. Import it sooner.")
            else:
                imported = Path(os.path.normpath(real.parent / Path(mention.path).expanduser()))
                self.add(imported, fence, scope=scope, named_in=place, depth=depth + 1)

    def _is_file(self, folder: Path, name: str) -> bool:
        try:
            real = resolve(folder, name)
        except TareError:
            return False
        return self._survey.exists(folder / Path(name).expanduser()) and real.is_file()

    def _label(self, path: Path) -> str:
        if path.parent in self._root.parents:
            return "../" * (self._root.parents.index(path.parent) + 1) + well_formed(path.name)
        if is_inside(Path.home(), path) and not is_inside(self._root, path):
            return f"~/{stored_path(Path.home(), path)}"
        return stored_path(self._root, path)
