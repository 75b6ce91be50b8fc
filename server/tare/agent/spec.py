"""What makes one agent differ from another."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from tare.schema.ports import Approver
from tare.tools.tool import Tool


class AgentSpec(Struct, frozen=True):
    prompt: str
    """The base instructions. With none, the session is a trace, which is shown as it ran."""
    tools: Sequence[Tool] = ()
    model: str | None = None
    """Logged as its session's choice. None leaves that to the user."""
    most_calls: int | None = None
    """For a turn. `permissions.turn_calls` holds too."""
    read_only: bool = False
    """It may change nothing, whatever the mode, and gets no tool of an MCP server."""
    plans: bool = False
    """It is told of plan mode, as it can offer a plan."""
    approver: Approver | None = None
    """What its tools' questions pass through, if not straight to the user."""
    may_use: Callable[[str], bool] = lambda tool: True
    """Of the tools of MCP servers, by name."""
    may_use_server: Callable[[str], bool] = lambda server: True

    def suits(self, tool: Tool) -> bool:
        """Whether such an agent has any use for the tool."""
        return {"plan": self.plans, "edit": not self.read_only}.get(tool.effect, True)
