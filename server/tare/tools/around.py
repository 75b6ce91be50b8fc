"""What the user's rules and hooks have to say before and after one tool call."""

import asyncio
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tare.schema.entries import Outcome
from tare.schema.errors import TareError
from tare.schema.ports import Approval
from tare.schema.text import one_line
from tare.tools.claude_calls import ClaudeCall, as_claude_calls, given_in
from tare.tools.habits import in_our_words
from tare.tools.hooks import Answer, Hooks
from tare.tools.mcp.tool import McpTool
from tare.tools.needs import ToChange, ToRead
from tare.tools.permissions import rules
from tare.tools.permissions.questions import ask
from tare.tools.tool import Action, CallScope, Tool


class Cleared(Struct, frozen=True):
    action: Action
    calls: list[ClaudeCall]
    allowed: bool
    """Any routine question has been answered."""


async def clear(
    tool: Tool, arguments: Any, action: Action, scope: CallScope, hooks: Hooks | None
) -> Cleared:
    """A refusal raises. A hook may change the arguments, but cannot lift a rule."""
    name, root = tool.spec.name, scope.root
    calls = await _undenied(tool, arguments, action, scope)
    answers = [await _run(hooks, "PreToolUse", call) if hooks else Answer() for call in calls]
    if objection := next((it.objection for it in answers if it.blocks), None):
        raise TareError(f"Not done: a hook of the user's blocked it.\n{objection}")
    changed = [
        it.updated_input
        for it, call in zip(answers, calls, strict=True)
        if it.updated_input not in (None, call.input)
    ]
    if changed and calls[1:]:
        raise TareError("Not done: a hook of the user's rewrites this. Make one change a call.")
    if updated := changed and changed[0]:
        if not isinstance(arguments, dict):
            ours = set(arguments.__struct_fields__)
            given, updated = given_in(arguments), in_our_words(name, updated, ours)
            if name == "edit":  # The hook was shown the one replacement in the list.
                given |= next(iter(given.pop("edits", ())), {})
            updated = given | updated
        arguments = tool.parse(updated)
        action = await tool.prepare(arguments, scope)
        calls = await _undenied(tool, arguments, action, scope)
    asking = await asyncio.to_thread(rules.first, scope.rules, "ask", root, calls)
    if asking or any("ask" in it.decisions for it in answers):
        why = (asking.doubt or f"{asking.file} asks for {asking}.") if asking else "A hook asks."
        await ask(scope, _question(name, why, calls, action))
        return Cleared(action, calls, allowed=True)
    # A read asks only outside the workspace, where it takes a rule that names the place.
    reads = isinstance(action.need, ToRead)
    allowing = [rule for rule in scope.rules if rule.pattern or not reads]
    allowed = all(
        ("allow" in answer.decisions and not reads) or rules.first(allowing, "allow", root, [call])
        for answer, call in zip(answers, calls, strict=False)
    )
    return Cleared(action, calls, allowed)


async def report(hooks: Hooks, calls: list[ClaudeCall], outcome: Outcome) -> None:
    event = "PostToolUseFailure" if outcome.is_error else "PostToolUse"
    for call in {call.paths: call for call in calls}.values():
        response = {"stdout": outcome.text, "stderr": "", "interrupted": False}
        if call.command is None:
            file = call.input.get("file_path")
            response = {"filePath": file, "success": True, "content": outcome.text}
        more = {"error": outcome.text} if outcome.is_error else {"tool_response": response}
        answer = await _run(hooks, event, call, **more)
        if answer.blocks:
            hooks.add(event, answer.objection)


async def _undenied(
    tool: Tool, arguments: Any, action: Action, scope: CallScope
) -> list[ClaudeCall]:
    calls = as_claude_calls(scope.root, tool.spec.name, arguments, action.need)
    if isinstance(tool, McpTool):
        calls = [replace(it, names=(*tool.known_as, *it.names)) for it in calls]
    if rule := await asyncio.to_thread(rules.first, scope.rules, "deny", scope.root, calls):
        raise rules.refusal(rule)
    return calls


async def _run(hooks: Hooks, event: str, call: ClaudeCall, **more: Any) -> Answer:
    wanted = [
        hook
        for hook in hooks.of(event, call.names)
        if not hook.condition or rules.matches(hook.condition, hooks.root, call)
    ]
    return await hooks.run(wanted, tool_name=call.names[0], tool_input=call.input, **more)


def _question(name: str, why: str, calls: list[ClaudeCall], action: Action) -> Approval:
    title = f"Allow this call of {name}? {one_line(why, 300)}"
    if isinstance(action.need, ToChange):
        return Approval(tool=name, title=title, diff="".join(it.diff for it in action.need.changes))
    rows = "\n".join(f"{key}: {value}" for key, value in calls[0].input.items())
    return Approval(tool=name, title=title, detail=calls[0].command or rows)
