"""Holds a sub-agent to what its file says."""

import shlex
from typing import Any

from msgspec import Struct

from tare.agent.agent import Agent
from tare.agent.delegation.task import DelegateArguments
from tare.context.history import History
from tare.runtime.setup import Setup
from tare.schema.entries import Effect, ToolSpec
from tare.schema.errors import TareError
from tare.schema.models import Tier
from tare.schema.ports import Approval, Verdict
from tare.schema.text import one_line
from tare.tools.needs import ToRun
from tare.tools.permissions.command_rules import denied_by
from tare.tools.permissions.rules import wildcard
from tare.tools.permissions.shell_syntax import simple_commands
from tare.tools.tool import Action, CallScope, Tool
from tare.workspace.instructions.agents import NamedAgent, agents

# Models ask for Claude Code's own agents out of habit. A plain sub-agent does their work.
_PLAIN = ("", "general-purpose", "explore", "plan", "default")
_TIERS: dict[str, Tier] = {"haiku": "fast", "sonnet": "balanced", "opus": "powerful"}


def named_agent(parent: Agent, name: str) -> NamedAgent | None:
    if not name:
        return None
    shelf = agents(parent.bench.root, parent.bench.settings().trusted)
    excluded = parent.chat.session.history.standing.excluded
    if f"agent:{name}" in excluded:
        raise TareError(f"The user has switched the agent {name} off.")
    if name in shelf.by_name or (name.lower() in _PLAIN and name not in shelf.refused):
        return shelf.by_name.get(name)
    offered = ", ".join(it.name for it in shelf if f"agent:{it.name}" not in excluded)
    advice = f"Choose from: {offered}." if offered else "Leave out `agent`."
    raise TareError(shelf.refused.get(name) or f"No agent is named {one_line(name)}. {advice}")


def writes(arguments: DelegateArguments, named: NamedAgent | None) -> bool:
    if named is None:
        return bool(arguments.write)
    return named.writes if arguments.write is None else arguments.write and named.mode != "plan"


def model_for(named: NamedAgent | None, setup: Setup, history: History) -> str:
    """A name such as `haiku` never takes the work to a provider that the user did not choose."""
    chosen, catalogue = setup.chosen_model(history), setup.catalogue
    if not named or not (wanted := named.model):
        return chosen
    provider, slash, _ = wanted.partition("/")
    if slash and provider in catalogue.providers() and catalogue.is_set_up(provider):
        return wanted
    start = setup.next_model(history).partition("/")[0] + "/"
    alias = next((it for it in _TIERS if it in wanted.lower()), "")
    tiers = catalogue.tiers()
    options = [it for it in catalogue.choices() if it == start + wanted]
    options += [tiers[_TIERS[alias]]] if alias and tiers and chosen == "auto" else []
    options += [it for it in catalogue.choices() if alias and alias in it and it.startswith(start)]
    return options[0] if options else chosen


def allowed_tools(named: NamedAgent | None, tools: list[Tool]) -> list[Tool]:
    if named is None:
        return tools
    kept = (tool for tool in tools if named.may_use(tool.spec.name))
    return [_HeldShell(tool, named) if tool.spec.name == "bash" else tool for tool in kept]


class _HeldShell(Struct, frozen=True):
    """`bash`, for the commands that the agent's file leaves it."""

    shell: Tool
    named: NamedAgent

    @property
    def spec(self) -> ToolSpec:
        return self.shell.spec

    @property
    def effect(self) -> Effect:
        return self.shell.effect

    def read_only(self, arguments: dict[str, Any]) -> bool:
        return self.shell.read_only(arguments)

    def parse(self, arguments: dict[str, Any]) -> Any:
        return self.shell.parse(arguments)

    async def prepare(self, arguments: Any, scope: CallScope) -> Action:
        action = await self.shell.prepare(arguments, scope)
        assert isinstance(action.need, ToRun)
        command = action.need.command
        denied = [it.prefix or it.only for it in self.named.denied if it.tool == "bash"]
        if rule := denied_by(command, scope.root, denied):
            raise TareError(f"Not done: this agent may not run `{rule}`.")
        allowed = [it for it in self.named.tools or () if it.names("bash")]
        if allowed and all(it.only for it in allowed):
            parts = [shlex.join(it.text for it in one) for one in simple_commands(command) or ()]
            wanted = [wildcard(it.only) for it in allowed]
            if not parts or not all(any(it.fullmatch(part) for it in wanted) for part in parts):
                patterns = ", ".join(f"`{it.only}`" for it in allowed)
                raise TareError(f"Not done: this agent may run only plain commands of {patterns}.")
        return action


class NeverAsks:
    """For `permissionMode: dontAsk`."""

    async def approve(self, approval: Approval) -> Verdict:
        return Verdict(decision="deny", reason="this agent may do only what needs no approval.")
