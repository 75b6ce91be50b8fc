"""The Context: what the request, the inspector and the transcript are all made from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tare.schema.entries import Compaction, Entry, FileCopy, Outcome, Section, Source
from tare.schema.models import Profile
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


@dataclass(frozen=True, slots=True, eq=False)
class Content:
    """What a block holds, or what stands in for it."""

    text: str
    """As it is weighed and shown: a call's arguments, a tool's definition as JSON."""
    digest: int
    """63 bits of a hash of the text and any image."""
    piece: Piece | None
    """None for what cannot be put in a message: a tool definition, unsigned reasoning."""


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """What never changes about a block."""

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
    call: "Origin | None" = None
    """For a result: its call."""
    memo: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    """What has been worked out for it, under a key of whoever did so."""

    @property
    def target(self) -> str:
        """The name that exclusions use, which for a source is shared by all its versions."""
        return self.source.key if self.source else self.id


@dataclass(slots=True, eq=False)
class Block:
    """A block as one assembly finds it."""

    origin: Origin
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
    mark: int = 0
    """For a block that is sent: the fingerprint of the request up to and including it."""
    breakpoint: bool = False
    tokens: int = 0
    sent_tokens: int = 0

    @property
    def id(self) -> str:
        return self.origin.id

    @property
    def kind(self) -> Kind:
        return self.origin.kind


@dataclass(slots=True, eq=False)
class Context:
    profile: Profile
    entries: Sequence[Entry]
    """The log that it was assembled from, every branch."""
    branch: Sequence[Entry]
    blocks: list[Block]
    """In the order of the request. The weights are zero until it is weighed."""
    bond: int = 0
    last_reasoning: str | None = None
    compaction: Compaction | None = None
    """The one in force."""
    withdrawn: bool = False
    """Its summary holds an excluded block, and must be made anew before a call."""
    counted: int = 0
    """The sum of the sent weights before any learned factor."""
    approximate: bool = False
    _by_id: dict[str, Block] = field(default_factory=dict)

    @property
    def seen(self) -> int:
        return self.entries[-1].id if self.entries else 0

    @property
    def estimated(self) -> int:
        return sum(block.sent_tokens for block in self.blocks)

    @property
    def by_id(self) -> dict[str, Block]:
        if not self._by_id:
            self._by_id = {block.origin.id: block for block in self.blocks}
        return self._by_id
