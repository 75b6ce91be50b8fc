"""Tools that change what the agent is told: skills, memory, and the end of plan mode."""

import asyncio
from typing import Literal

from tare.runtime.session import Session
from tare.runtime.workbench import Workbench
from tare.schema.endings import ASK_WHAT, PLAN_DENIED
from tare.schema.entries import Choice, Outcome, Snapshot
from tare.schema.errors import TareError
from tare.schema.ports import Approval, Option
from tare.schema.redaction import redact
from tare.tools.arguments import ToolArguments
from tare.tools.needs import ToRemember
from tare.tools.tool import Action, CallScope, FreeTool, TypedTool
from tare.workspace.instructions import memory, skills


class SkillArguments(ToolArguments):
    name: str


class Skill(FreeTool[SkillArguments]):
    name = "skill"
    effect = "other"
    description = (
        "Load a listed skill before work that it covers. Its text stays in your instructions, "
        "so load it once. It runs nothing; read the files that it names."
    )
    Arguments = SkillArguments

    def __init__(self, bench: Workbench, session: Session, users: Session) -> None:
        """`users` is the session in which the user switches skills off."""
        self._bench, self._session, self._users = bench, session, users

    def only_reads(self, arguments: SkillArguments) -> bool:
        return True

    async def act(self, arguments: SkillArguments, scope: CallScope) -> Outcome:
        session, name = self._session, arguments.name
        excluded, trusted = self._users.history.standing.excluded, self._bench.settings().trusted
        load = skills.load_offered_skill
        source = await asyncio.to_thread(load, scope.root, trusted, name, excluded)
        if source not in session.history.trail.sources.values():
            session.append(Snapshot(sources=(source,)))
        return Outcome(text=f"The skill {name} is loaded.")


class RememberArguments(ToolArguments):
    text: str
    kind: Literal["memory", "decision"] = "memory"


class Remember(TypedTool[RememberArguments]):
    name = "remember"
    effect = "other"
    description = "Record a fact or a decision for later sessions."
    Arguments = RememberArguments

    async def prepare(self, arguments: RememberArguments, scope: CallScope) -> Action:
        async def record() -> Outcome:
            write = memory.decide if arguments.kind == "decision" else memory.remember
            await asyncio.to_thread(write, scope.root, redact(arguments.text, scope.secrets))
            return Outcome(text="Recorded.")

        return Action(ToRemember(arguments.kind, arguments.text), record)


class PlanArguments(ToolArguments):
    plan: str


class Plan(FreeTool[PlanArguments]):
    name = "plan"
    effect = "plan"
    description = "In plan mode, offer the plan."
    Arguments = PlanArguments

    def __init__(self, session: Session) -> None:
        self._session = session

    async def act(self, arguments: PlanArguments, scope: CallScope) -> Outcome:
        if scope.mode() != "plan":
            raise TareError("Plan mode is off. Go ahead with the work.")
        options = (
            Option(decision="once", label="Yes, and ask before edits"),
            Option(decision="session", label="Yes, and accept edits"),
            Option(decision="deny", label="No, keep planning"),
        )
        verdict = await scope.approver.approve(
            Approval(tool="plan", title="Accept this plan?", detail=arguments.plan, options=options)
        )
        if verdict.decision == "deny":
            reason = verdict.reason or ASK_WHAT
            return Outcome(text=f"{PLAN_DENIED} {reason}", is_error=True)
        self._session.append(Choice(mode="ask" if verdict.decision == "once" else "edits"))
        return Outcome(text="The user accepted the plan. Plan mode is off: carry it out.")
