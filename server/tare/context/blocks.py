"""A block: the unit that is weighed, shown, excluded and sent."""

from typing import Literal, NamedTuple

from msgspec import Struct

from tare.schema.entries import Entry, FileCopy, Outcome, Section, Source
from tare.schema.prompt import Piece

Kind = Literal[
    "instruction",
    "skill",
    "memory",
    "date",
    "tool",
    "pin",
    "user",
    "attachment",
    "command",
    "note",
    "assistant",
    "reasoning",
    "toolCall",
    "toolResult",
    "summary",
    "ledger",
    "unlogged",
]
State = Literal["included", "excluded", "pruned", "compacted", "dropped"]


class Content(Struct, frozen=True, eq=False):
    """What a block holds, or what stands in for it."""

    text: str
    """As it is weighed and shown: a call's arguments, a tool's definition as JSON."""
    digest: int
    """63 bits of a hash of the text and any image."""
    piece: Piece | None
    """None for what cannot be put in a message: a tool definition, unsigned reasoning."""


class LoggedBlock(Struct, frozen=True, eq=False):
    """A block as it was logged, whatever its state."""

    id: str
    entry: Entry
    kind: Kind
    label: str
    content: Content
    file: FileCopy | None = None
    source: Source | None = None
    outcome: Outcome | None = None
    tool: str = ""
    """For a call and its result: the tool's name."""
    subject: str = ""
    """For a call and its result: the command, path or pattern."""
    call: "LoggedBlock | None" = None
    """For a result: its call."""

    @property
    def target(self) -> str:
        """The name that exclusions use, which for a source is shared by all its versions."""
        return self.source.key if self.source else self.id


class Measure(NamedTuple):
    """What a content weighs for one model, before any learned factor."""

    tokens: int
    reported: bool = False
    """The provider gave it, so no factor applies."""
    uncounted: int = 0
    """For a guess: how many characters are still to be counted."""


class Block(Struct, eq=False):
    """A block as one context has it. Once that is made, it never changes."""

    logged: LoggedBlock
    section: Section
    state: State
    sent: Content | None
    """The block's own content, a stand-in, or None when nothing is sent."""
    step: int = 0
    """How many calls came before it; -1 in the system prompt and the tools."""
    why: str = ""
    """The reason for a state that does not speak for itself."""
    restored: bool = False
    """The user included it again, so pruning leaves it alone."""
    tokens: int = 0
    sent_tokens: int = 0
    measures: tuple[Measure, Measure] | None = None
    """Of its own content and of what is sent; None until it is weighed."""

    @property
    def id(self) -> str:
        return self.logged.id

    @property
    def kind(self) -> Kind:
        return self.logged.kind

    def or_else(self, earlier: "Block | None") -> "Block":
        """The earlier block if nothing has changed, so that its weights and its views hold."""
        if earlier is None or earlier.logged is not self.logged:
            return self
        new, old = self.sent, earlier.sent
        same = new is old or (
            new and old and new.digest == old.digest and type(new.piece) is type(old.piece)
        )
        state = self.state, self.step, self.why, self.restored
        unchanged = same and state == (earlier.state, earlier.step, earlier.why, earlier.restored)
        return earlier if unchanged else self
