"""Skills in the Agent Skills format: a folder with a SKILL.md. A command is read as one too."""

import os
import re
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from tare.schema.entries import Source
from tare.schema.errors import TareError
from tare.schema.text import one_line, well_formed
from tare.workspace.instructions import templates
from tare.workspace.instructions.front_matter import Document
from tare.workspace.instructions.rules import globs
from tare.workspace.instructions.shelf import Named, Shelf, kept, name_of, note_unused
from tare.workspace.instructions.survey import Survey, shelves
from tare.workspace.instructions.tool_lists import Entry, entries, refuse_guarding_hooks

# Found without the YAML parser, so that no slip in the file can hand the skill to the model.
_USER_ONLY = re.compile(
    r"""(?:^|[{,])[ \t]*["']?disable[-_]?model[-_]?invocation["']?[ \t]*:\s*+"""
    r"""(?!["']?(?:false|no|off|0)\b)""",
    re.IGNORECASE | re.MULTILINE,
)
_FOLDER_LINE = "Its relative paths start at "


class Skill(Named, frozen=True):
    user_only: bool
    model_only: bool
    hint: str
    arguments: tuple[str, ...]
    allowed: tuple[Entry, ...]
    """What needs no approval in the turn that the user starts with it."""
    paths: tuple[str, ...]
    """If there are any, the model hears of it once it has worked on such a file."""
    programs: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return Path(os.path.realpath(self.path.parent))

    def powers(self) -> list[str]:
        runs = [f"runs `{it}`" for it in self.programs]
        return runs + [f"allows {it.written}" for it in self.allowed]


def skill_of(survey: Survey, path: Path, trusted: bool, name: str, document: Document) -> Skill:
    refuse_guarding_hooks(document)
    document.check_limits("disallowed-tools")
    if entries(document, "disallowed-tools"):
        raise TareError(
            "Tare cannot take tools away for one turn, as its `disallowed-tools` asks. "
            "Make it an agent, or remove that field."
        )
    if document.text("context") == "fork" and document.text("agent") not in ("", "general-purpose"):
        raise TareError(
            "Tare cannot hold it to the limits of the `agent` that it names. "
            "Remove that field, and ask in its text for the work to be delegated."
        )
    note_unused(survey, path, document, "model", "effort", "context", "hooks", "shell")
    allowed = entries(document, "allowed-tools")
    if wide := [it.written for it in allowed if _is_partial(it)]:
        survey.note(path, f"it loads, but Tare still asks for {', '.join(wide)}.")
    return Skill(
        name=name,
        description=document.description(),
        body=document.body,
        path=path,
        trusted=trusted,
        user_only=bool(_USER_ONLY.search(document.front or document.body)),
        model_only=not document.flag("user-invocable", default=True),
        hint=document.text("argument-hint"),
        arguments=tuple(document.items("arguments", re.compile(r"\w+"))),
        allowed=tuple(it for it in allowed if _widens(it) and not _is_partial(it)),
        paths=globs(document, "paths"),
        programs=tuple(templates.programs_in(document.body)),
    )


def _widens(entry: Entry) -> bool:
    return entry.tool in ("bash", "edit", "write") or entry.tool.startswith("mcp__")


def _is_partial(entry: Entry) -> bool:
    """Whether none of Tare's grants means just what it does."""
    if entry.tool == "bash":
        return not entry.only or ("*" in entry.only and not entry.prefix)
    if entry.tool.startswith("mcp__"):
        return "*" in entry.tool or entry.tool.count("__") < 2
    return entry.tool in ("fetch", "*") or (_widens(entry) and bool(entry.only))


def find_skills(survey: Survey, root: Path, trusted: bool) -> Shelf[Skill]:
    def make(path: Path, own: bool, document: Document) -> Skill:
        name = name_of(document.text("name"), path.parent.name)
        return skill_of(survey, path, own, name, document)

    shelf: Shelf[Skill] = Shelf(survey)
    for top, fence in shelves(survey, root, trusted, "skills", ".agents", ".claude").items():
        for folder in survey.children(top):
            if not survey.exists(path := folder / "SKILL.md"):
                survey.note(folder, "passed over, as it is no folder with a SKILL.md.")
            shelf.add(path, fence, folder.name, partial(make, path, not fence))
    return shelf


skills = kept(find_skills)


def skill_names(root: Path, trusted: bool) -> dict[str, str]:
    """Descriptions by name, for the user."""
    return {skill.name: skill.description for skill in skills(root, trusted)}


def load_skill(root: Path, trusted: bool, name: str) -> Source:
    """For the user, who may load any."""
    shelf = skills(root, trusted)
    if name not in shelf.by_name:
        names = ", ".join(it.name for it in shelf)
        known = f"Choose from: {names}." if names else "Add one in .agents/skills."
        raise TareError(
            shelf.refused.get(name) or f"There is no skill named {one_line(name)}. {known}"
        )
    return loaded(shelf.by_name[name])


def load_offered_skill(root: Path, trusted: bool, name: str, excluded: Collection[str]) -> Source:
    """For the model, which learns nothing of a skill that is the user's alone to load."""
    found = {it.name: it for it in skills(root, trusted) if not it.user_only}
    offered = [it for it in found if f"skill:{it}" not in excluded]
    if name in found and (name not in offered or f"skill-body:{name}" in excluded):
        raise TareError(f"The user has switched the skill {name} off.")
    if name not in found:
        known = f"Choose from: {', '.join(offered)}." if offered else "Go on without one."
        raise TareError(f"No listed skill has that name. {known}")
    return loaded(found[name])


def loaded(skill: Skill, instead: str = "") -> Source:
    name, folder = skill.name, skill.folder
    body = instead or skill.body.replace("${CLAUDE_SKILL_DIR}", str(folder))
    if skill.programs and not instead:
        body += "\n\n[The commands marked with ! above have not been run.]"
    return Source(
        key=f"skill-body:{name}",
        kind="skill",
        label=f"skill: {name} (loaded)",
        text=well_formed(f"# Skill: {name}\n{_FOLDER_LINE}{folder}\n\n{body}"),
    )


def loaded_folders(sources: Mapping[str, Source], excluded: Collection[str]) -> list[Path]:
    """As they were resolved at the loading, so a link that has moved since opens nothing new."""
    bodies = (it for key, it in sources.items() if key.startswith("skill-body:"))
    lines = (it.text.split("\n", 2)[1] for it in bodies if it.key not in excluded)
    return [Path(line.removeprefix(_FOLDER_LINE)) for line in lines]


def listed(skill: Skill) -> Source:
    """What the model knows of a skill before it asks for it."""
    name = skill.name
    text = f"Skill `{name}` (load it when it applies): {skill.description}"
    return Source(key=f"skill:{name}", kind="skill", label=f"skill: {name}", text=text)
