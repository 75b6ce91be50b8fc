"""The entries of a session file. docs/session-format.md describes how they combine."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, Literal, TypeVar

from msgspec import field
from msgspec.structs import force_setattr, replace

from tare.schema.base import Json
from tare.schema.models import Effort, Profile, Tier, Usage

FORMAT = 1

Section = Literal["system", "tools", "pins", "conversation"]
Confinement = Literal["read-only", "workspace", "loose", "none"]
Mode = Literal["ask", "edits", "plan", "auto"]
Effect = Literal["read", "plan", "edit", "run", "finish", "other"]
Stop = Literal["endTurn", "toolUse", "maxTokens", "refusal", "cancelled", "cut"]


class Header(Json):
    type: Literal["session"] = "session"
    format: int = FORMAT
    id: str
    time: float
    workspace: str
    origin: Literal["new", "fork", "handoff", "delegate", "import"] = "new"
    source: str | None = None
    """The session or the transcript file that this one came from."""


class Image(Json):
    blob: str
    media_type: str
    width: int
    height: int


class FileCopy(Json):
    """Says that a block shows lines of one version of a file."""

    path: str
    """Relative to the workspace, with forward slashes; absolute outside it."""
    digest: str | None = None
    """`file_digest` of the whole file then; None in an import, which cannot know it."""
    start: int = 1
    end: int | None = None
    """The last line, counted from 1; None for the end of the file."""


class FileChange(Json):
    path: str
    kind: Literal["created", "modified", "deleted"]
    digest: str | None = None
    """`file_digest` of the text that the model now knows the file to hold."""
    left: str | None = None
    """The same of what an edit left there, if the model does not know all of that."""


class ToolSpec(Json):
    name: str
    description: str
    parameters: dict[str, Any]


class Source(Json):
    """One version of something that stands at the head of a request."""

    key: str
    """The same for every version: `base`, `date`, `file:AGENTS.md`, `tool:read`, `pin:a.py`."""
    kind: Literal["instruction", "skill", "memory", "date", "tool", "pin"]
    label: str
    text: str = ""
    """As the head holds it, framing included. Empty for a tool, and once the source is gone."""
    note: str | None = None
    """What the model is told while the head holds an older version or none; None means `text`."""
    tool: ToolSpec | None = None
    group: str | None = None
    """The MCP server that a tool, an index or instructions belong to."""
    file: FileCopy | None = None
    whole: str | None = None
    """For a pinned range: the blob of the whole file, by which the range follows edits."""
    gone: bool = False


class Attachment(Json):
    kind: Literal["file", "selection", "image"]
    label: str
    text: str = ""
    file: FileCopy | None = None
    image: Image | None = None


class Text(Json, tag="text"):
    text: str
    native: dict[str, Any] | None = None
    """What the provider wants back with this part, verbatim."""


class Reasoning(Json, tag="reasoning"):
    text: str
    native: dict[str, Any] | None = None
    """The provider's own part, verbatim. Reasoning without one is shown but never sent."""


class ToolCall(Json, tag="toolCall"):
    call_id: str
    name: str
    arguments: str
    """As the model wrote them, even if they are not JSON."""
    native: dict[str, Any] | None = None


Part = Text | Reasoning | ToolCall


class Route(Json):
    """The tier is logged apart from the model, which follows it only when that pays."""

    tier: Tier | None = None
    reason: str


class Call(Json):
    """The record of one request."""

    seen: int
    """The last entry that the request was assembled from."""
    profile: Profile
    request_hash: str | None = None
    imported: bool = True
    """Another agent made it. A log that does not say so shows it by the missing hash."""
    cache_key: str = ""
    started: float | None = None
    estimated: int = 0
    counted: int = 0
    """The estimate before any learned factor."""
    bond: int | None = None
    """The fingerprint of the request without its reasoning, to which signatures are bound."""
    last_reasoning: str | None = None
    """The last reasoning block that the request held."""
    marks: tuple[int, ...] = ()
    """The fingerprints of the prefixes that end at its cache breakpoints."""
    route: Route | None = None

    def __post_init__(self) -> None:
        if self.request_hash:
            force_setattr(self, "imported", False)


class Outcome(Json):
    """What a tool gave back."""

    text: str
    """What the model gets."""
    is_error: bool = False
    whole: str | None = None
    """The blob of the full output, when `text` is only its head and tail."""
    image: Image | None = None
    more_images: tuple[Image, ...] = ()
    """Those after the first."""
    file: FileCopy | None = None
    changes: tuple[FileChange, ...] = ()
    diff: str | None = None
    """For the user; never sent."""
    exit_code: int | None = None
    keep: bool = False
    """Never pruned: a sub-agent's artifact."""
    quotes: tuple[str, ...] = ()
    """Blocks that `recall` copied into this one, which is withheld while any is excluded."""
    child: str | None = None
    """The session that holds a sub-agent's trace."""
    kept_out: int = 0
    """The tokens of that trace."""
    effect: Effect | None = None
    """What kind of work the tool does. `run` starts a program, and `finish` ends the turn."""
    sandbox: Confinement | None = None
    """How a command was confined."""

    @property
    def images(self) -> tuple[Image, ...]:
        return (self.image, *self.more_images) if self.image else self.more_images


class Stub(Json):
    """What is sent in a block's place."""

    text: str
    anonymous: str | None = None
    """The same without the command that it names, for when the call is excluded too."""


class Entry(Json):
    """The log gives an entry its id, parent and time. Unknown types load as this class."""

    id: int = 0
    parent: int | None = None
    time: float = 0
    type: str


class Snapshot(Entry):
    """New versions of sources."""

    type: Literal["snapshot"] = "snapshot"
    sources: tuple[Source, ...]


class Fold(Entry):
    """From here on the head holds the newest version of each source, and their notes are gone."""

    type: Literal["fold"] = "fold"


class UserMessage(Entry):
    type: Literal["user"] = "user"
    text: str
    attachments: tuple[Attachment, ...] = ()
    queued: bool = False
    """It was typed during a turn, and joins that."""
    unmatched: str = ""
    """For the user alone: what is said of its `@paths` that name no file."""


class Retraction(Entry):
    """Takes back a queued message, which no call has seen. It is then on no branch."""

    type: Literal["retraction"] = "retraction"
    message: int


class Note(Entry):
    """Text for the model that is not the user's own words: a `!command`, a harness's reminder."""

    type: Literal["note"] = "note"
    kind: Literal["command", "note"] = "note"
    label: str
    outcome: Outcome
    changed: tuple[FileCopy, ...] = ()
    """The files of whose change it tells, as they now are."""


class Reply(Entry):
    """A call and what came of it. A call that failed has no parts."""

    type: Literal["reply"] = "reply"
    call: Call
    parts: tuple[Part, ...] = ()
    stop: Stop = "endTurn"
    reason: str | None = None
    """The provider's word for a stop that Tare does not know, which counts as `cut`."""
    usage: Usage | None = None
    cost: float | None = None


class Result(Entry):
    type: Literal["result"] = "result"
    call: str
    """The id of the tool call's block."""
    outcome: Outcome


class Exclusion(Entry):
    type: Literal["exclude"] = "exclude"
    stubs: dict[str, Stub]
    """By block id, or by key for a source. An empty stub sends nothing."""


class Inclusion(Entry):
    type: Literal["include"] = "include"
    blocks: tuple[str, ...]
    """Block ids, or keys for sources."""


class Prune(Entry):
    type: Literal["prune"] = "prune"
    stubs: dict[str, Stub]
    """By block id. A tool call's stub is the JSON of its new arguments."""
    folds: tuple[dict[str, Stub], ...] = ()
    """Runs of calls and results that one pair stands in for, until any is excluded or included."""
    freed: int = 0
    reason: str = ""


class ReasoningRefused(Entry):
    """The provider refused stored reasoning, so none from before this entry is sent again."""

    type: Literal["reasoningRefused"] = "reasoningRefused"


class Compaction(Entry):
    type: Literal["compaction"] = "compaction"
    preface: str = ""
    """Tells the model what the summary is."""
    summary: str
    ledger: str = ""
    covers: tuple[int, ...]
    """The entries that it stands in for, those of earlier summaries included."""
    sources: tuple[str, ...]
    """The blocks that it was made from, those of earlier summaries included."""
    omitted: tuple[str, ...] = ()
    """The covered blocks that it was made without, as they were excluded."""
    cuts: dict[str, Stub] = field(default_factory=dict)
    """Recent results that were too large to stay whole."""
    focus: str | None = None
    edited: bool | None = None
    """The user wrote or changed the summary, so it is never discarded unasked. None if unknown."""
    before: int = 0
    after: int = 0

    def __post_init__(self) -> None:
        # Each summary repeats the ids of all before it.
        force_setattr(self, "sources", tuple(map(sys.intern, self.sources)))


class Undo(Entry):
    """Takes back prunes or compactions."""

    type: Literal["undo"] = "undo"
    targets: tuple[int, ...]


class Rewind(Entry):
    """Starts a branch: its parent is the entry that the session went back to."""

    type: Literal["rewind"] = "rewind"
    files: int | None = None
    """The checkpoint of what it did to the files."""
    undoes: int | None = None
    """The rewind that it takes back."""


class Choice(Entry):
    """Settings of the session. The last value of each in the file holds."""

    type: Literal["choice"] = "choice"
    model: str | None = None
    effort: Effort | Literal["default"] | None = None
    mode: Mode | None = None
    cache_seconds: int | None = None
    """The lifetime that Tare has chosen for the cache, where the config leaves that to it."""
    title: str | None = None


class Checkpoint(Entry):
    """The workspace's files before and after something that changed them."""

    type: Literal["checkpoint"] = "checkpoint"
    before: str
    after: str
    changes: tuple[FileChange, ...] = ()
    during: Literal["edit", "command", "rewind"] | None = None
    since: int | None = None
    """The newest entry when that began. After a kill, the checkpoint is logged much later."""
    act: str | None = None
    """Its key in the workspace's record of who changed files when."""


class Changes(Entry):
    """Ends a turn that changed files."""

    type: Literal["changes"] = "changes"
    checkpoints: tuple[int, ...]
    text: str


class Review(Entry):
    """The user kept or undid some of the agent's changes."""

    type: Literal["review"] = "review"
    kept: tuple[str, ...] = ()
    """The ids of hunks."""
    whole: tuple[str, ...] = ()
    """The files in which that left nothing to keep."""
    turn: int | None = None
    """The `changes` entry in whose list they were kept; none for the whole session's."""
    files: int | None = None
    """The checkpoint of what it did to the files."""
    what: str = ""
    """That, in words: `a.py, lines 3–5`."""
    undoes: int | None = None
    """The review whose undoing it takes back."""
    incomplete: bool | None = None
    """Some of that could not be put back, so it can be tried once more."""


class Spend(Entry):
    """A cost that no reply carries: a summary, a brief, a sub-agent, a refresh of the cache."""

    type: Literal["spend"] = "spend"
    purpose: str
    model: str
    usage: Usage
    cost: float | None = None
    renews: int | None = None
    """For a refresh of the cache: the reply whose request it sent again."""
    started: float | None = None
    """When that was sent."""


class Notice(Entry):
    """For the transcript alone; never sent."""

    type: Literal["notice"] = "notice"
    kind: Literal["info", "error", "cacheMiss", "command"] = "info"
    text: str
    child: str | None = None
    """The trace of the sub-agent that it speaks of."""
    key_of: str | None = None
    """For an error: the provider whose key is missing or was refused."""
    overflow: bool = False
    """For an error: the request was too long."""


class DamageSeen(Entry):
    """The user has checked the context after these lines were damaged, and wants to go on."""

    type: Literal["damageSeen"] = "damageSeen"
    lines: tuple[int, ...]


class Unlogged(Entry):
    """What an imported agent sent but did not log. It explains past calls and is never sent."""

    type: Literal["unlogged"] = "unlogged"
    tokens: int


EntryT = TypeVar("EntryT", bound=Entry)


def part_id(entry: int, index: int) -> str:
    """The block id of an entry's part, attachment or source: `17.1` for index 0."""
    return f"{entry}.{index + 1}"


def entry_id(block: str) -> int:
    return int(block.partition(".")[0])


def awaited_id(call: str) -> str:
    """The id of a call's result for as long as there is none."""
    return f"{call}.0"


def is_awaited(block: str) -> bool:
    return block.endswith(".0")


def changes_in(entries: Iterable[Entry]) -> Iterator[FileChange]:
    """What tools reported and what checkpoints found, in order."""
    for entry in entries:
        if isinstance(entry, Result):
            yield from entry.outcome.changes
        elif isinstance(entry, Checkpoint):
            yield from entry.changes


def following(entry: EntryT, last: Entry | None, time: float) -> EntryT:
    """The entry as it would be logged right after `last`."""
    parent = entry.parent if isinstance(entry, Rewind) else last and last.id
    place = {"id": last.id + 1 if last else 1, "parent": parent, "time": time}
    return replace(entry, **place)
