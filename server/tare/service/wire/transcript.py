"""The transcript, and the changes that keep a client's copy current."""

from typing import Literal

from tare.context.blocks import Kind, State
from tare.schema.entries import Mode
from tare.service.wire.base import SessionRef, Toggle, Wire
from tare.service.wire.chat import MenuItem

CallState = Literal["waiting", "asking", "running", "done", "failed", "refused", "stopped"]
Work = Literal["read", "search", "edit", "run", "fetch", "plan", "delegate", "other"]


class CallRow(Wire):
    """A tool call and its result, as one row."""

    status: CallState
    title: str
    """What was done and what came of it: `read core.py, lines 1–400`, `pytest: 3 failed`."""
    work: Work
    tokens: int
    """Of the call and its result together."""
    result: str | None = None
    """The id of the item that has the output, the diff and the toggle, once there is one."""
    excerpt: str = ""
    """The lines that say why it failed, to show while the row is closed too."""
    group: str | None = None
    """For reads and searches in a row: the id of the first. Together they close to one row."""
    group_title: str = ""
    """On the first of a group: `read 3 files, searched once`."""


class Item(Wire):
    """A block where it sits in the conversation, an event, or text that is still arriving."""

    id: str
    kind: Kind | Literal["event", "error", "output"]
    """`output` is a running command's, or that of a `!!command`."""
    role: str
    """The heading: `you`, the model's name, `tool`."""
    time: str = ""
    label: str = ""
    text: str = ""
    """Markdown for `assistant`, `reasoning` and `summary`; otherwise plain text."""
    cut: bool = False
    """`text` is only the head and tail; `tare/context/block` has it all."""
    is_block: bool = False
    """It has a weight, and its id can be excluded, forked from or rewound to."""
    tokens: int = 0
    sent_tokens: int = 0
    state: State = "included"
    toggle: Toggle = "exclude"
    """What one click does: the `tare/context/` method to call, and the field of `Change`."""
    tag: str = ""
    """For a block that is not sent whole: its state, and why."""
    detail: str = ""
    """Under a turn's last reply, and where the model changes: the model, why, and the cost.

    On a result: how a command was confined, or what a sub-agent saved.
    """
    is_error: bool = False
    diff: str | None = None
    path: str | None = None
    """The file that it shows or changes, relative to the workspace."""
    line: int | None = None
    child: str | None = None
    """The session that holds a sub-agent's trace."""
    live: bool = False
    """It grows by `tare/transcript/appended`, and is removed when its entry is stored."""
    call: CallRow | None = None
    """For a `toolCall`."""
    within: str | None = None
    """For a result or a running command's output: its call. It has no row of its own."""
    queued: bool = False
    """Typed during a turn, and not yet seen by the model. Show it last, and marked."""
    actions: tuple[MenuItem, ...] = ()
    """Buttons: mend an error, review a turn's changes, take a queued message back."""


class Welcome(Wire):
    """What Tare is, and the ways to begin."""

    text: str
    actions: tuple[MenuItem, ...]


class Status(Wire):
    title: str
    running: bool
    activity: str
    """What a running turn is doing: `thinking`, `bash`, the countdown to a retry."""
    model: str
    """`auto`, or the fixed model."""
    active_model: str
    mode: Mode
    grants: str = ""
    """To show beside the mode: what else runs unasked in this session, as `+ all edits`."""
    effort: str | None
    estimated: int
    window: int
    limit: int = 0
    """The size at which Tare compacts, which is what a gauge measures against."""
    cost: float | None
    footer: str
    """`in 1.2M (91% cached) · out 18k · $0.742 · 77k of 160k tokens`"""
    short: str
    """For a status bar: `48% full · $0.742`"""
    checklist: str | None
    """The agent's latest checklist, as Markdown task lines."""
    setup: str | None
    """What to do, while no model can be called."""
    welcome: Welcome | None = None
    """While no model is set up at all: to show in place of `setup`."""
    warnings: tuple[str, ...]
    """Those that hold now. One that is no longer listed has stopped being true."""


class Transcript(SessionRef):
    items: tuple[Item, ...]
    status: Status


class Placed(Wire):
    after: str | None
    """The item that it follows; null at the top."""
    item: Item


class TranscriptChanged(SessionRef):
    """Apply `removed`, then `placed` in order. A placed id that exists is replaced, and moved."""

    removed: tuple[str, ...] = ()
    placed: tuple[Placed, ...] = ()
    streamed: tuple[str, ...] = ()
    """Those of the placed items whose text has already arrived as a live item."""
    status: Status
    context_changed: bool = False
    """An open inspector should ask again."""


class TextAppended(SessionRef):
    item_id: str
    text: str


class Mark(Wire):
    """Where a row stands in the document. A tool call and its result are one row."""

    id: str
    line: int
    """Its heading, counted from 0."""
    end_line: int
    """Just past its last line."""
    kind: str
    state: State
    note: str
    """Its weight and tag, to show beside the heading."""
    folded: bool
    """Tool output and reasoning start out folded."""
    fold: int = 0
    """How many lines fold, from the heading on. For reads in a row, it takes in the next rows."""
    block: str | None = None
    """The block to open, exclude or rewind to: for a tool call, its result."""
    status: CallState | None = None
    """For a tool call. The indented lines after its fold are its excerpt or its diff."""
    diff_of: str | None = None
    """Set if it shows a diff: the file's path, or empty where `▪ PATH` lines name several."""
    queued: bool = False
    actions: tuple[MenuItem, ...] = ()


class Document(SessionRef):
    """The transcript as Markdown. Hover, code lens, folding, symbols and actions work on it."""

    uri: str
    lines: tuple[str, ...]
    marks: tuple[Mark, ...]
    status: Status


class LineEdit(Wire):
    start: int
    end: int
    """Lines from `start` up to but not including `end` are replaced."""
    lines: tuple[str, ...]


class DocumentChanged(SessionRef):
    """Apply `edits` in order, forget the marks in `removed`, then set `marks` by id.

    Other marks keep their place in the text, as an editor's own marks do.
    """

    uri: str
    edits: tuple[LineEdit, ...]
    removed: tuple[str, ...]
    marks: tuple[Mark, ...]
    status: Status
    context_changed: bool
