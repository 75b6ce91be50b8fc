"""A tool of an MCP server, as one of Tare's."""

import asyncio
import copy
import hashlib
import json
import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from tare.schema.entries import Effect, Outcome, ToolSpec
from tare.schema.errors import TareError
from tare.schema.text import well_formed
from tare.tools.mcp.results import outcome_of
from tare.tools.mcp.schemas import Translation
from tare.tools.needs import ToCall
from tare.tools.tool import Action, CallScope

if TYPE_CHECKING:
    from mcp import types

Caller = Callable[[str, dict[str, Any], Callable[[str], None]], Awaitable["types.CallToolResult"]]
"""Takes the server's name for a tool, the arguments, and what shows its progress."""

_MAX_NAME = 64


def known_as(server: str, tool: str) -> tuple[str, str]:
    """What rules and hooks call it: its name in Claude Code, and the one that its server gave."""
    name = f"mcp__{server}__{tool}"
    return re.sub(r"[^A-Za-z0-9_-]", "_", name), name


def tool_name(server: str, tool: str) -> str:
    """A name that every API takes. One that had to change gets a hash, so that none collide."""
    valid, name = known_as(server, tool)
    if valid == name and len(name) <= _MAX_NAME and "__" not in f"{server}_":
        return name
    digest = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]
    return f"{valid[: _MAX_NAME - 9]}_{digest}"


class McpTool:
    effect: Effect = "run"

    def __init__(self, server: str, listed: dict[str, Any], call: Caller) -> None:
        """`listed` is as the server sent it. Raises TareError if it cannot be used."""
        if (
            isinstance(how := listed.get("execution"), dict)
            and how.get("taskSupport") == "required"
        ):
            raise TareError("it runs only as an MCP task, which Tare cannot start")
        self._name = listed["name"]
        self.known_as = known_as(server, self._name)
        self._call = call
        hints = listed.get("annotations")
        self._read_only = isinstance(hints, dict) and hints.get("readOnlyHint") is True
        self._schema = Translation(listed.get("inputSchema"))
        about = str(listed.get("description") or listed.get("title") or self._name)
        self.spec = ToolSpec(
            name=tool_name(server, self._name),
            description=well_formed("\n".join(dict.fromkeys([about, self._schema.note]))).strip(),
            parameters=self._schema.parameters,
        )
        parameters = json.dumps(self.spec.parameters, ensure_ascii=False, separators=(",", ":"))
        self.definition = f"## {self.spec.name}\n{self.spec.description}\nArguments: {parameters}"
        """What a model reads when it loads the tool."""
        self._reminder = ""

    def reminding(self) -> Self:
        """For a model that never loaded the definition, or has lost it: a failure brings it."""
        twin = copy.copy(self)
        twin._reminder = f"\n\n{self.definition}"
        return twin

    def read_only(self, arguments: dict[str, Any]) -> bool:
        return self._read_only

    def parse(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return self._schema.restore(arguments)  # The server validates them.

    async def prepare(self, arguments: dict[str, Any], scope: CallScope) -> Action:
        async def run() -> Outcome:
            try:
                result = await self._call(self._name, arguments, scope.on_output)
            except TareError as error:
                raise TareError(f"{error}{self._reminder}") from None
            outcome = await asyncio.to_thread(outcome_of, result, scope.blobs)
            reminder = self._reminder * outcome.is_error
            return replace(outcome, text=outcome.text + reminder)

        return Action(ToCall(arguments, self._read_only), run)
