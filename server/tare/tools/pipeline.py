"""The steps that every tool call goes through: parse, hooks, permit, run, mask, shorten, log."""

import asyncio
import logging
import re
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from tare.policy.shortening import long_for, recall_id, shortened
from tare.schema.arguments import parse_arguments
from tare.schema.entries import Outcome
from tare.schema.errors import TareError, explain
from tare.schema.redaction import real_keys, redact
from tare.schema.text import head_and_tail, well_formed
from tare.tools import around
from tare.tools.arguments import ToolArguments
from tare.tools.hooks import Hooks
from tare.tools.needs import Need, ToChange, ToRun
from tare.tools.permissions.asking import permit
from tare.tools.permissions.questions import refuse_in_plan_mode
from tare.tools.tool import CallScope, Tool, usage
from tare.workspace.files import Missing
from tare.workspace.nearest import suggestion
from tare.workspace.secrets.known import known_secrets

_MAX_DIFF = 200_000
_TEMP = re.compile(r"\$(TMPDIR|\{TMPDIR\})(?=/|$)")
# It is looked for in JSON, where a line break before it ends in a letter.
_GIT = re.compile(r"(?:(?<![a-z])|(?<=\\[nrt]))git(?![a-z])")


class Checkpointer(Protocol):
    async def start(self, only: Sequence[Path] = ()) -> None:
        """`only` names the files that will change, where that is known."""

    async def finish(self) -> None:
        """If this is never called, the checkpoint ends after the result is logged."""


async def run_tool(
    tool: Tool,
    arguments: str,
    scope: CallScope,
    checkpoint: Checkpointer,
    log: Callable[[Outcome], None],
    hooks: Hooks | None = None,
) -> None:
    """A call that fails is logged as an error result. A cancelled one is the caller's to log."""
    await asyncio.to_thread(_learn_secrets, scope.root, tool, arguments)
    scope = _masking(scope)
    try:
        parsed = _parse(tool, arguments, scope)
        if tool.effect == "edit":
            refuse_in_plan_mode(scope)
        action = await tool.prepare(parsed, scope)
        cleared = None
        if scope.rules or hooks:
            cleared = await around.clear(tool, parsed, action, scope, hooks)
            action = cleared.action
            scope = replace(scope, allowed=cleared.allowed)
        await permit(scope, tool.spec.name, action.need)
        if action.before:
            await action.before()
        if isinstance(action.need, ToChange):
            await checkpoint.start(only=[change.path for change in action.need.changes])
        elif tool.effect == "run" and not _is_read_only(action.need):
            await checkpoint.start()
        outcome = await action.run()
        if cleared and hooks:  # Inside the checkpoint, so a rewind undoes their work too.
            await around.report(hooks, cleared.calls, outcome)
        if action.after:
            await checkpoint.finish()
            outcome = await action.after(outcome)
    except Missing as error:
        near = await asyncio.to_thread(suggestion, scope.root, error.path)
        outcome = Outcome(text=f"{error} {near}".strip(), is_error=True)
    except Exception as error:
        outcome = _failure(error, scope)
    if tool.effect == "run":  # The program may have made new ones.
        await asyncio.to_thread(_learn_secrets, scope.root, tool, arguments)
    # Tools that read are asked for a certain amount, and what a program prints is not.
    limit = scope.max_characters
    if tool.effect == "run":
        limit = min(limit, long_for(outcome.text))
    if len(outcome.text) + len(outcome.diff or "") > limit:
        log(await asyncio.to_thread(_mask_and_shorten, outcome, scope, limit))
    else:
        log(_mask_and_shorten(outcome, scope, limit))


def _is_read_only(need: Need | None) -> bool:
    return isinstance(need, ToRun) and need.confinement == "read-only"


def _learn_secrets(root: Path, tool: Tool, arguments: str) -> None:
    """A program can also print secrets that only git's history still holds."""
    known = known_secrets(root)
    known.refresh()
    if tool.effect == "run":
        known.await_history(whole=bool(_GIT.search(f"{tool.spec.name} {arguments}")))


def _masking(given: CallScope) -> CallScope:
    keys = real_keys(given.secrets)
    secrets = keys | known_secrets(given.root).values()
    scope = replace(given, keys=keys, secrets=secrets, approved=set())
    return replace(scope, on_output=lambda text: given.on_output(_mask(text, scope)))


def _parse(tool: Tool, arguments: str, scope: CallScope) -> Any:
    try:
        given = parse_arguments(arguments)
    except ValueError as error:
        raise TareError(f"{error}. {usage(tool.spec)}") from None
    parsed = tool.parse(given)
    if isinstance(parsed, ToolArguments) and (
        lead := _TEMP.match(getattr(parsed, "path", None) or "")
    ):
        path = f"{scope.grants.sandbox.temp}{lead.string[lead.end() :]}"
        return replace(parsed, path=path)
    return parsed


def _failure(error: Exception, scope: CallScope) -> Outcome:
    if not isinstance(error, TareError | OSError):
        trace = "".join(traceback.format_exception(error))
        logging.getLogger(__name__).error("A tool failed: %s", _mask(trace, scope))
    return Outcome(text=explain(error), is_error=True)


def _mask_and_shorten(outcome: Outcome, scope: CallScope, limit: int) -> Outcome:
    # Masking comes first, as a cut could leave half a secret.
    text, whole = _mask(outcome.text, scope), outcome.whole
    if len(text) > limit:
        try:
            whole = whole or scope.blobs.put(text.encode())
            text = shortened(text, limit, recall_id(whole))
        except (OSError, TareError) as error:
            text = head_and_tail(text, limit, f"the rest could not be stored: {explain(error)}")
    diff = outcome.diff and head_and_tail(_mask(outcome.diff, scope), _MAX_DIFF)
    text = text if text.strip() else "(no output)"
    return replace(outcome, text=text, whole=whole, diff=diff)


def _mask(text: str, scope: CallScope) -> str:
    return well_formed(redact(text, scope.withheld())).replace("\0", "␀")
