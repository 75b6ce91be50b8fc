"""Named agents: a prompt, tools and a model for `delegate`."""

import re
from functools import partial
from pathlib import Path

from tare.schema.entries import Source
from tare.schema.errors import TareError
from tare.schema.text import one_line
from tare.workspace.instructions.front_matter import Document
from tare.workspace.instructions.shelf import Named, Shelf, kept, name_of, note_unused
from tare.workspace.instructions.survey import Survey, shelves
from tare.workspace.instructions.tool_lists import Entry, entries, refuse_guarding_hooks

_WIDER_MODES = ("acceptedits", "bypasspermissions", "auto")
_MODES = ("", "default", "manual", "plan", "dontask", *_WIDER_MODES)
# These do the work of other tools, so each is given only with all of those.
_STANDS_FOR = {"apply_patch": ("edit", "write"), "job": ("bash",)}


class NamedAgent(Named, frozen=True):
    tools: tuple[Entry, ...] | None
    """None for all."""
    denied: tuple[Entry, ...]
    model: str
    mode: str
    most_calls: int | None
    skills: tuple[str, ...]

    def powers(self) -> list[str]:
        return ["edits without asking"] * (self.mode in _WIDER_MODES)

    def may_use(self, tool: str) -> bool:
        """Of a tool that is limited by a pattern, only `bash` is given, and held to it."""
        if any(it.names(tool) and not it.only for it in self.denied):
            return False
        if tool in _STANDS_FOR:
            return all(map(self.may_use, _STANDS_FOR[tool]))
        return self.tools is None or any(
            it.names(tool) and (tool == "bash" or not it.only) for it in self.tools
        )

    def may_use_server(self, name: str) -> bool:
        start = f"mcp__{re.sub(r'[^a-z0-9_-]', '_', name.lower())}__"
        return self.may_use(start) or any(it.tool.startswith(start) for it in self.tools or ())

    @property
    def writes(self) -> bool:
        """Whether its own list of tools shows that it is meant to. Only writers get MCP tools."""
        served = any(it.tool.startswith("mcp__") for it in self.tools or ())
        edits = self.tools is not None and (self.may_use("edit") or self.may_use("write"))
        return (served or edits) and self.mode != "plan"


def _agent_of(survey: Survey, path: Path, trusted: bool, document: Document) -> NamedAgent:
    if not document.fields:
        raise TareError("it has no front matter. Start it with a `name` and a `description`.")
    refuse_guarding_hooks(document)
    document.check_limits("tools", "disallowed-tools", "permission-mode", "max-turns")
    mode, turns = document.text("permission-mode"), document.text("max-turns")
    if mode.lower() not in _MODES:
        raise TareError(f"Tare does not know the permissionMode {one_line(mode)}. Correct it.")
    if turns and not re.fullmatch(r"[1-9][0-9]{0,8}", turns):
        raise TareError("its `maxTurns` is not a whole number above 0. Correct it.")
    if document.flag("isolation"):
        raise TareError("Tare cannot give it a worktree, as its `isolation` asks. Remove that.")
    # `allowed-tools` belongs to skills, but whoever writes it here means a limit.
    field = next(filter(document.text, ("tools", "allowed-tools")), None)
    tools = entries(document, field) if field else None
    if tools and tools[0].tool in ("*", "all", "inherit"):
        tools = None
    denied = entries(document, "disallowed-tools")
    for entry in denied:
        plain = entry.tool == "bash" and (entry.prefix or "*" not in entry.only)
        if entry.only and not plain and entry.tool not in ("task", "agent"):
            raise TareError(f"Tare cannot forbid just {entry.written}. Forbid the whole tool.")
    if narrowed := [it.written for it in tools or () if it.only and it.tool != "bash"]:
        survey.note(path, f"it loads without {', '.join(narrowed)}: only Bash takes a pattern.")
    note_unused(survey, path, document, "hooks", "mcpServers", "memory", "background", "effort")
    return NamedAgent(
        name=name_of(document.text("name"), path.stem),
        description=document.description(),
        body=document.body,
        path=path,
        trusted=trusted,
        tools=tools,
        denied=denied,
        model=document.text("model"),
        mode="plan" if document.flag("readonly") else mode.lower(),
        most_calls=int(turns) if turns else None,
        skills=tuple(document.items("skills", re.compile(r"\w[\w.:+-]*"))),
    )


def find_agents(survey: Survey, root: Path, trusted: bool) -> Shelf[NamedAgent]:
    shelf: Shelf[NamedAgent] = Shelf(survey)
    for top, fence in shelves(survey, root, trusted, "agents", ".claude").items():
        for path in survey.files(top, fence, ".md"):
            if path.stem.upper() in ("README", "CLAUDE", "AGENTS"):
                survey.note(path, "passed over, as it is about the folder.")
            else:
                shelf.add(path, fence, path.stem, partial(_agent_of, survey, path, not fence))
    return shelf


agents = kept(find_agents)


def listed(agent: NamedAgent) -> Source:
    name = agent.name
    text = f"Agent `{name}` (for delegate{'; it may write' * agent.writes}): {agent.description}"
    return Source(key=f"agent:{name}", kind="skill", label=f"agent: {name}", text=text)
