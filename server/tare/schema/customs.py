"""Hooks and permission rules, as Claude Code's settings files give them."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
EVENTS = (*TOOL_EVENTS, "UserPromptSubmit", "SessionStart", "PreCompact", "Stop", "SubagentStop")

RuleEffect = Literal["deny", "ask", "allow"]


class Rule(Struct, frozen=True):
    effect: RuleEffect
    tool: str
    pattern: str | None
    """What stands in brackets. None covers every call."""
    file: Path
    base: Path
    """The folder from which a path with one leading slash starts."""
    doubt: str = ""
    """Why it stands in for rules that could not be read."""

    def __str__(self) -> str:
        return self.tool if self.pattern is None else f"{self.tool}({self.pattern})"


class Hook(Struct, frozen=True):
    event: str
    matcher: str
    command: str
    seconds: float
    condition: Rule | None = None
    waited_for: bool = True


class Customs(Struct, frozen=True):
    hooks: tuple[Hook, ...] = ()
    rules: tuple[Rule, ...] = ()
    passed_over: tuple[str, ...] = ()
    """What has no effect here and restricts nothing, so that only `tare doctor` lists it."""
    servers_off: tuple[str, ...] = ()
    """Of those in `.mcp.json`."""
