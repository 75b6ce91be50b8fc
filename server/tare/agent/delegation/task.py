"""What a sub-agent is asked to do."""

from typing import Annotated, Literal

from msgspec import Meta

from tare.tools.arguments import ToolArguments

Returns = Literal["answer", "claims", "status", "episode"]


class DelegateArguments(ToolArguments):
    task: Annotated[str, Meta(min_length=1)]
    returns: Returns = "answer"
    files: Annotated[tuple[str, ...], Meta(max_length=20)] = ()
    write: bool | None = None
    agent: str = ""
