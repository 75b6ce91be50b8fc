"""Puts a question to the user, and reads the answers that were saved."""

import asyncio

from msgspec.structs import asdict, replace

from tare.config.settings import load, start_in
from tare.disk.places import workspace_folder
from tare.disk.writing import make_private
from tare.schema.config import ProjectConfig
from tare.schema.endings import DENIED
from tare.schema.errors import TareError
from tare.schema.ports import Approval, Decision, Option
from tare.schema.redaction import redact
from tare.tools.tool import CallScope

_OFFER = Option(
    decision="edits",
    label="Yes, and stop asking in this project: edit freely, and run commands in a sandbox",
)


def refuse_in_plan_mode(scope: CallScope) -> None:
    if scope.mode() == "plan":
        raise TareError(
            "Not done: plan mode allows only reading. Explore with read, grep and find, "
            "then propose your plan."
        )


def saved(scope: CallScope) -> ProjectConfig:
    """Read anew, since the user may have answered `always` after this call began."""
    try:
        config = load(scope.root).config
    except TareError:
        config = scope.config
    return config.projects.get(str(scope.root), ProjectConfig())


async def has_sandbox(scope: CallScope) -> bool:
    problem = scope.grants.sandbox.problem
    return scope.config.sandbox.enabled and not await asyncio.to_thread(problem, scope.root)


def options(session: str | None = None, always: str | None = None) -> tuple[Option, ...]:
    labels: dict[Decision, str | None] = {
        "once": "Yes",
        "session": session,
        "always": always,
        "deny": "No",
    }
    return tuple(Option(decision=key, label=label) for key, label in labels.items() if label)


async def ask(scope: CallScope, approval: Approval, *, offer: bool = False) -> Decision:
    """The answer, which is never wider than what was offered. A no raises.

    `offer` says that the `edits` mode would have spared this question.
    """
    if approval.routine and (scope.allowed or scope.mode() == "auto"):
        return "once"
    made = workspace_folder(scope.root) / "offered-edits"
    offer = offer and approval.routine and scope.mode() == "ask" and not scope.grants.stand_in
    if offer := offer and not made.exists() and await has_sandbox(scope):
        *yeses, no = approval.options
        approval = replace(approval, options=(*yeses, _OFFER, no))
    fields = asdict(approval).items()
    texts = {name: redact(text, scope.keys) for name, text in fields if isinstance(text, str)}
    verdict = await scope.approver.approve(replace(approval, **texts))
    if verdict.decision == "deny":
        reason = verdict.reason
        advice = f"Reason: {reason}" if reason else "Do not try it another way; ask them."
        raise TareError(f"{DENIED} {advice}")
    if offer:
        if verdict.decision == "edits":
            await asyncio.to_thread(start_in, scope.root, "edits")
            scope.grants.choose_mode("edits")
        make_private(made.parent)
        made.touch()
    offered = [option.decision for option in approval.options]
    if verdict.decision in offered:
        return verdict.decision
    return "session" if verdict.decision == "always" and "session" in offered else "once"
