"""The two fixed tools through which a model reaches MCP tools that it has no definition of."""

import json
import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Annotated, Any

from msgspec import Meta, field

from tare.context.blocks import Block
from tare.schema.arguments import parse_arguments
from tare.schema.entries import Outcome
from tare.schema.errors import TareError
from tare.schema.text import one_line
from tare.tools.arguments import ToolArguments
from tare.tools.mcp.index import search
from tare.tools.mcp.servers import McpServers
from tare.tools.mcp.tool import McpTool
from tare.tools.tool import CallScope, FreeTool

_WAIT_SECONDS = 30
_LOADED_BY_A_QUERY, _NAMED_BY_A_QUERY = 5, 30
_DEFINITION = re.compile(r"^## (mcp__\S+)$", re.MULTILINE)


class Reach:
    """Finds the MCP tools that one agent may use."""

    def __init__(self, servers: McpServers, allowed: Callable[[], list[McpTool]]) -> None:
        self._servers, self._allowed = servers, allowed

    def find(self, name: str) -> McpTool | None:
        """By its full name, or by the end of it that an index shows, if only one has that."""
        tools = self._allowed()
        found = [it for it in tools if it.spec.name == name]
        found = found or [it for it in tools if it.spec.name.endswith(f"__{name}")]
        return found[0] if len(found) == 1 else None

    async def all(self) -> list[McpTool]:
        await self._servers.settle(_WAIT_SECONDS)
        return self._allowed()

    async def awaited(self, name: str) -> McpTool:
        """Its server may still be starting, or have announced it only just now."""
        if not self.find(name):
            await self._servers.settle(_WAIT_SECONDS)
            for server in self._servers.by_name.values():
                await server.listed("tools")
        if tool := self.find(name):
            return tool
        close = get_close_matches(name, [it.spec.name for it in self._allowed()], cutoff=0.5)
        hints = [f"The nearest are {', '.join(close)}."] if close else []
        hints += filter(None, (server.trouble() for server in self._servers.by_name.values()))
        raise TareError(" ".join([f"There is no tool named {one_line(name)}.", *hints]))


class LoadArguments(ToolArguments):
    name: Annotated[tuple[str, ...], Meta(max_length=50)] = ()
    query: str = ""


class LoadTools(FreeTool[LoadArguments]):
    name = "load_tools"
    effect = "read"
    description = "Get the definitions of indexed MCP tools, by name or by a query of keywords."
    Arguments = LoadArguments

    def __init__(self, reach: Reach) -> None:
        self._reach = reach

    async def act(self, arguments: LoadArguments, scope: CallScope) -> Outcome:
        if not (arguments.name or arguments.query.strip()):
            raise TareError("Give a name or a query.")
        tools, notes = [], []
        for name in arguments.name:
            try:
                tools.append(await self._reach.awaited(name))
            except TareError as error:
                notes.append(str(error))
        if arguments.query.strip():
            found = search(await self._reach.all(), arguments.query)
            tools += found[:_LOADED_BY_A_QUERY]
            if others := [it.spec.name for it in found[_LOADED_BY_A_QUERY:_NAMED_BY_A_QUERY]]:
                notes.append(f"These match less well: {', '.join(others)}")
            elif not found:
                notes.append("No tool matches the query. Try other words.")
        definitions = dict.fromkeys(tool.definition for tool in tools)
        return Outcome(text="\n\n".join([*definitions, *notes]), is_error=not tools)


class CallArguments(ToolArguments):
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)


class CallTool(FreeTool[CallArguments]):
    """Only an envelope. The call inside goes through the pipeline, under its own name."""

    name = "call_tool"
    effect = "other"
    description = "Call an MCP tool from load_tools. arguments: a JSON object."
    Arguments = CallArguments

    def opened(self, written: str) -> tuple[str, str] | None:
        """The tool's name and arguments. None if the envelope is wrong, which running it says."""
        try:
            inside = self.parse(parse_arguments(written))
        except (TareError, ValueError):
            return None
        return inside.name, json.dumps(inside.arguments, ensure_ascii=False)

    async def act(self, arguments: CallArguments, scope: CallScope) -> Outcome:
        raise AssertionError("A sound envelope is opened, not run.")


def loaded_by(block: Block) -> list[str]:
    """The tools whose definitions a result holds, whether or not it is sent."""
    if block.kind != "toolResult" or block.logged.tool != LoadTools.name:
        return []
    return _DEFINITION.findall(block.logged.content.text)


def is_in_view(tool: McpTool, blocks: Iterable[Block]) -> bool:
    """Whether the model has its definition as it now stands."""
    return any(
        block.logged.source.tool == tool.spec
        if block.logged.source
        else tool.definition in block.sent.text
        for block in blocks
        if block.sent
    )
