"""What a tool is, and what it is given to work with."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct, field

from tare.schema.base import parsed
from tare.schema.config import Config
from tare.schema.customs import Rule
from tare.schema.entries import Confinement, Effect, Mode, Outcome, ToolSpec
from tare.schema.errors import TareError
from tare.schema.ports import Approver, Blobs, Editor, StandIn
from tare.schema.text import one_line
from tare.tools.arguments import ToolArguments, schema_of
from tare.tools.habits import in_our_words
from tare.tools.needs import Need
from tare.tools.sandbox import Sandbox
from tare.workspace.secrets.known import known_secrets


class Grants(Struct):
    """What the user has allowed for the rest of a session."""

    edits: bool = False
    """Ordinary edits."""
    prefixes: set[str] = field(default_factory=set)
    commands: set[str] = field(default_factory=set)
    """Whole commands, letter for letter."""
    paths: set[Path] = field(default_factory=set)
    """Guarded files and folders that may be read."""
    tools: set[str] = field(default_factory=set)
    sandbox: Sandbox = field(default_factory=Sandbox)
    """Where commands run that nobody allowed. This and the rest outlast a change of mode."""
    stand_in: StandIn | None = None
    """What answers when nobody is there to be asked."""
    choose_mode: Callable[[Mode], object] = lambda _: None
    unsaved: set[Path] = field(default_factory=set)
    """Buffers that hold an edit, which the next command offers to save."""

    @property
    def says_yes(self) -> bool:
        return self.stand_in is not None and self.stand_in.yes


class CallScope(Struct, frozen=True):
    """What one tool call may see and use."""

    root: Path
    config: Config
    editor: Editor
    approver: Approver
    blobs: Blobs
    mode: Callable[[], Mode]
    """Asked when it matters, since the user can switch modes in mid-turn."""
    seen: dict[str, str]
    """By stored path, the digest of the version that the model knows. Tools keep it current."""
    secrets: frozenset[str]
    """Provider keys, to which the pipeline adds the workspace's secret values."""
    key_variables: frozenset[str]
    """The environment variables that may hold provider keys."""
    images: bool
    max_characters: int
    """Longer output is cut to its head and tail."""
    on_output: Callable[[str], None]
    """Streams a running command's output to the client."""
    grants: Grants
    on_confined: Callable[[Confinement], object] = lambda _: None
    """Hears where a command runs, for the result of one that is stopped."""
    tell: Callable[[str], object] = lambda _: None
    """Tells the user, and not the model."""
    rules: tuple[Rule, ...] = ()
    """None applies to a command that the user typed."""
    allowed: bool = False
    """A rule or a hook answers this call's routine question. The pipeline sets it."""
    keys: frozenset[str] = frozenset()
    """Provider keys alone, which no command gets and no approval reveals. The pipeline sets it."""
    approved: set[Path] = field(default_factory=set)
    """The secret files that the user has let this call show."""
    skill_folders: Callable[[], list[Path]] = list
    """Those of the loaded skills, whose files may be read."""

    def withheld(self) -> frozenset[str]:
        """What this call's output must not hold, as far as is known now."""
        return known_secrets(self.root).values(self.approved) | self.keys


class Action(Struct, frozen=True):
    """A call that is ready to run, once the user allows what it needs."""

    need: Need | None
    run: Callable[[], Awaitable[Outcome]]
    before: Callable[[], Awaitable[None]] | None = None
    after: Callable[[Outcome], Awaitable[Outcome]] | None = None
    """These two run outside the checkpoint, so what the user types meanwhile stays theirs."""


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    @property
    def effect(self) -> Effect: ...

    def read_only(self, arguments: dict[str, Any]) -> bool:
        """Whether this call may run beside other read-only ones."""

    def parse(self, arguments: dict[str, Any]) -> Any:
        """What `prepare` takes. Here and later, a TareError becomes an error result."""

    async def prepare(self, arguments: Any, scope: CallScope) -> Action:
        """Changes nothing and reveals nothing, as the user has not been asked yet."""


ArgumentsT = TypeVar("ArgumentsT", bound=ToolArguments)


class TypedTool(ABC, Generic[ArgumentsT]):
    """A tool whose definition and validation both come from one model of its arguments."""

    name: str
    effect: Effect
    description: str
    Arguments: type[ArgumentsT]

    @cached_property
    def spec(self) -> ToolSpec:
        parameters = schema_of(self.Arguments)
        return ToolSpec(name=self.name, description=self.description, parameters=parameters)

    def read_only(self, arguments: dict[str, Any]) -> bool:
        try:
            return self.only_reads(self.parse(arguments))
        except TareError:
            return False

    def only_reads(self, arguments: ArgumentsT) -> bool:
        return self.effect == "read"

    def parse(self, arguments: dict[str, Any]) -> ArgumentsT:
        given = in_our_words(self.name, arguments, set(self.Arguments.__struct_fields__))
        try:
            return parsed(self.Arguments, given)
        except ValueError as error:
            fault = one_line(str(error).replace("`$.", "`"), 300)
            raise TareError(f"Invalid arguments. {fault}. {usage(self.spec)}") from None

    @abstractmethod
    async def prepare(self, arguments: ArgumentsT, scope: CallScope) -> Action: ...


class FreeTool(TypedTool[ArgumentsT]):
    """A tool that needs no permission."""

    async def prepare(self, arguments: ArgumentsT, scope: CallScope) -> Action:
        return Action(None, partial(self.act, arguments, scope))

    @abstractmethod
    async def act(self, arguments: ArgumentsT, scope: CallScope) -> Outcome: ...


def usage(spec: ToolSpec) -> str:
    """Reminds the model how a tool is called."""
    required = spec.parameters.get("required", ())
    names = [name + "?" * (name not in required) for name in spec.parameters.get("properties", ())]
    return f"Call {spec.name} with a JSON object: {{{', '.join(names)}}}."
