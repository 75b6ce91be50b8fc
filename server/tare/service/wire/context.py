"""The inspector."""

from typing import Literal

from tare.context.blocks import Kind, State
from tare.schema.entries import Section
from tare.service.wire.base import SessionRef, Toggle, Wire
from tare.service.wire.chat import MenuItem


class Row(Wire):
    """One block."""

    id: str
    section: Section
    kind: Kind
    label: str
    tokens: int
    """Its full weight."""
    sent_tokens: int
    """What it adds to the next request."""
    state: State
    toggle: Toggle = "exclude"
    """What one click does: the `tare/context/` method to call, and the field of `Change`."""
    role: str
    time: str
    tag: str
    """For a block that is not sent whole: its state, and why."""
    heavy: bool
    """One of the few that weigh most."""
    ending: str = ""
    """The end of `label`, from a file's name on. A client that must cut a label cuts before it."""
    status: str = "sent"
    """Whether the model gets it: `sent`, `not sent`, `stub only` or `in summary`."""
    toggle_label: str = "Exclude"
    """What one click does, to show beforehand. Empty for a row that cannot be excluded."""
    path: str | None = None
    """The file that it shows or changes: an id in `files`."""
    turn: str | None = None
    """An id in `turns`. Null outside the conversation, before its first message, for a summary."""
    unpin: str | None = None
    """For a pin: what to send in order to remove it."""


class Total(Wire):
    """A section, an MCP server's tools, a file or a turn."""

    id: str
    """A server's can be excluded like a block. The others are what their rows name."""
    label: str
    count: int
    sent_tokens: int
    toggle: Toggle = "exclude"
    """What one click on a server does."""
    tag: str = ""
    """For a server that is switched off: its state."""


class LastCall(Wire):
    estimated: int
    reported: int
    """Cached tokens included."""


class Suggestion(Wire):
    block_id: str
    reason: str


class Inspection(Wire):
    estimated: int
    """The sum of the blocks' `sentTokens`."""
    window: int
    last_call: LastCall | None
    blocks: tuple[Row, ...]
    revision: str = ""
    """To give as `since` in a later request."""
    partial: bool = False
    """`blocks`, `files` and `turns` hold only what differs from `since`, to replace by id."""
    session_id: str
    model: str
    approximate: bool
    """The model's own tokenizer is not at hand."""
    headline: str
    """`96,310 / 190,000 tokens (51%)`, against `limit`; after `~` if it is approximate."""
    title: str = ""
    """The session's."""
    limit: int = 0
    """The size past which Tare compacts, and so the full length of a gauge."""
    limit_text: str = ""
    """Says what the limit is."""
    last_call_text: str
    footer: str
    sections: tuple[Total, ...]
    servers: tuple[Total, ...]
    files: tuple[Total, ...] = ()
    """The heaviest first, sent or not, so that an exclusion moves none."""
    turns: tuple[Total, ...] = ()
    """Each message of the user's with all that followed it, in order."""
    suggestions: tuple[Suggestion, ...]
    """Excluding all their blocks, or `/trim`, takes them."""
    kept_out: int
    """Tokens that sub-agents read and this session never had to."""
    kept_out_text: str = ""
    """The same as a sentence, or empty for none."""
    compacted: bool
    """There is a summary to edit or undo."""
    undoable: bool = False
    """There is an `undo`."""
    undo: MenuItem | None = None
    """Its label says what it would take back."""
    notices: tuple[str, ...]


class Inspect(SessionRef):
    since: str | None = None
    """The `revision` of an inspection that the client holds, so that the answer can be partial."""


class Blocks(Inspect):
    block_ids: tuple[str, ...]


class Compact(SessionRef):
    focus: str | None = None
    model: str | None = None


class Change(SessionRef):
    """A change that has not been made yet. Give one of these."""

    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    model: str | None = None
    compact: bool = False


class Forecast(Wire):
    tokens_freed: int
    """Negative when the request grows."""
    saved_per_call: float | None
    """Dollars; null for a model without prices."""
    rewrite_cost: float | None
    """Dollars, once."""
    repaid_after: int | None
    """Calls; 0 for at once, null for never."""
    dropped_reasoning: tuple[str, ...]
    text: str
    """All of it in one line, as advice."""


class BlockRef(SessionRef):
    block_id: str


class BlockText(Wire):
    label: str
    text: str
    sent: str | None
    """What the next request holds for it: the same, a stub, or null for nothing."""
    whole: str | None
    """The full output, where the model got only its head and tail."""


class CallRef(SessionRef):
    entry_id: int | None = None
    """A reply's entry; null for the latest."""


class PastRequest(Wire):
    entry_id: int
    body: str
    """JSON."""
    exact: bool
    """The rebuilt request has the hash that was logged with the call."""


class CallPoint(Wire):
    entry_id: int
    time: str
    model: str
    estimated: int
    reported: int
    cached: int
    cost: float | None
    events: tuple[Literal["prune", "compaction", "exclusion", "cacheMiss"], ...]


class Calls(Wire):
    calls: tuple[CallPoint, ...]


class FileInContext(Wire):
    path: str
    sent_tokens: int
    pinned: bool


class Files(Wire):
    files: tuple[FileInContext, ...]
