"""The tools that act on the session itself."""

from tare.agent.session import Session
from tare.agent.tools.delegate import Delegate
from tare.agent.tools.knowledge import Plan, Remember, Skill
from tare.agent.tools.recall import Recall
from tare.tools.tool import Tool


def session_tools(session: Session) -> list[Tool]:
    return [Recall(session), Delegate(session), Skill(session), Remember(), Plan(session)]
