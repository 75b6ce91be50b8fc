"""The Context: what the request, the inspector and the transcript are all made from."""

from msgspec import Struct, field

from tare.context.blocks import Block
from tare.context.history import History
from tare.context.scale import Scale
from tare.schema.entries import Compaction, Entry
from tare.schema.models import ModelFacts, Profile


class Layout(Struct, eq=False):
    """The blocks of one model's request, before they are weighed."""

    profile: Profile
    history: History = field(default_factory=History)
    as_recorded: bool = False
    """It keeps what an imported agent sent and Tare cannot, to explain that agent's calls."""
    blocks: list[Block] = field(default_factory=list)
    """In the order of the request."""
    by_id: dict[str, Block] = field(default_factory=dict)
    marks: list[int] = field(default_factory=list)
    """For each block: the fingerprint of all that is sent up to and including it."""
    bonds: list[tuple[int, str | None]] = field(default_factory=list)
    """For each block: the same without reasoning, and the last reasoning that is sent so far."""
    step: int = 0
    """How many calls the branch holds."""

    @property
    def entries(self) -> list[Entry]:
        return self.history.entries

    @property
    def branch(self) -> list[Entry]:
        return self.history.branch

    @property
    def seen(self) -> int:
        return self.entries[-1].id if self.entries else 0

    @property
    def compaction(self) -> Compaction | None:
        return self.history.standing.compaction

    @property
    def withdrawn(self) -> bool:
        """The summary holds an excluded block, and must be made anew before a call."""
        return bool(self.compaction and self.history.standing.is_withdrawn(self.compaction))

    @property
    def bond(self) -> tuple[int, str | None]:
        return self.bonds[-1] if self.bonds else (0, None)

    def put(self, at: int, block: Block) -> None:
        self.blocks[at] = self.by_id[block.logged.id] = block


class Context(Layout, eq=False, kw_only=True):
    """It never changes. One that extends it shares its unchanged blocks, as the same objects."""

    scale: Scale
    ends: list[int] = field(default_factory=list)
    """For each block: the tokens that are sent up to and including it."""
    factor: float = 1.0
    """What the provider's reports say the counts must be multiplied by."""
    shed_before: int = 0
    """The model discards the reasoning before this position."""
    unexplained: int = 0
    """What the provider has reported beyond the blocks, and will count again."""
    uncounted: int = 0
    """How many characters have only a guess for their weight."""

    @property
    def facts(self) -> ModelFacts:
        return self.scale.facts

    @property
    def explained(self) -> int:
        return self.ends[-1] if self.ends else 0

    @property
    def estimated(self) -> int:
        return self.explained + self.unexplained

    @property
    def counted(self) -> int:
        """The blocks' weight before any learned factor."""
        return round(self.explained / self.factor)

    @property
    def approximate(self) -> bool:
        return bool(self.uncounted) or not self.scale.counter.exact
