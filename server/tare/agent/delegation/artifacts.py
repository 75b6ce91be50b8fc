"""All that a sub-agent can hand back. Each is validated, and bounded in size."""

from abc import abstractmethod
from typing import Annotated, Literal

from msgspec import Meta

from tare.agent.delegation.task import Returns
from tare.schema.base import PositiveInt
from tare.schema.entries import Outcome
from tare.tools.arguments import ToolArguments
from tare.tools.tool import CallScope, FreeTool

FailureKind = Literal["too_hard", "blocked", "limit", "invalid", "provider", "refusal"]
_Line = Annotated[str, Meta(pattern=r"\S", max_length=300)]


class Artifact(ToolArguments):
    @abstractmethod
    def __str__(self) -> str: ...


class Answer(Artifact):
    answer: Annotated[
        str, Meta(min_length=1, max_length=4000, description="At most 4,000 characters")
    ]

    def __str__(self) -> str:
        return self.answer


class Claim(ToolArguments):
    claim: Annotated[_Line, Meta(description="At most 300 characters")]
    file: _Line
    line: PositiveInt

    def __str__(self) -> str:
        return f"- {self.file.strip()}:{self.line}: {self.claim.strip()}"


class Claims(Artifact):
    claims: Annotated[list[Claim], Meta(max_length=30, description="At most 30")]

    def __str__(self) -> str:
        return "\n".join(map(str, self.claims)) or "No claims."


class Status(Artifact):
    status: Annotated[_Line, Meta(description="One line of at most 300 characters")]

    def __str__(self) -> str:
        return " ".join(self.status.split())


class Episode(Artifact):
    episode: Annotated[
        str,
        Meta(
            min_length=1,
            max_length=6000,
            description="What was done, found and left, in at most 6,000 characters",
        ),
    ]

    def __str__(self) -> str:
        return self.episode


class GaveUp(Artifact):
    kind: Annotated[
        Literal["too_hard", "blocked"],
        Meta(description="blocked: no model could do it, as something is missing or was refused"),
    ]
    tried: Annotated[str, Meta(max_length=1500)]
    known: Annotated[str, Meta(max_length=1500)]

    def __str__(self) -> str:
        return str(Failure(kind=self.kind, tried=self.tried, known=self.known))


class Failure(Artifact):
    kind: FailureKind
    tried: Annotated[str, Meta(max_length=2000)]
    known: Annotated[str, Meta(max_length=2000)]

    def __str__(self) -> str:
        return f"Failure: {self.kind}\nTried: {self.tried}\nKnown: {self.known}"


ARTIFACTS: dict[Returns, type[Artifact]] = {
    "answer": Answer,
    "claims": Claims,
    "status": Status,
    "episode": Episode,
}


class HandBack(FreeTool[Artifact]):
    """A sub-agent's last call. Invalid arguments come back to it as an error, to mend."""

    effect = "finish"

    def __init__(self, name: str, description: str, artifact: type[Artifact]) -> None:
        self.name, self.description, self.Arguments = name, description, artifact
        self.artifact: Artifact | None = None

    def only_reads(self, arguments: Artifact) -> bool:
        return True

    async def act(self, arguments: Artifact, scope: CallScope) -> Outcome:
        self.artifact = arguments
        return Outcome(text="Handed back.")
