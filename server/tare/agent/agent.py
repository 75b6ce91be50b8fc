"""An agent at work: a spec, in a session, for a user."""

from msgspec import Struct, field

from tare.agent.call import Caller
from tare.agent.next_request import NextRequest
from tare.agent.spec import AgentSpec
from tare.policy.pruning import Planner
from tare.runtime.chat import Chat
from tare.runtime.session import Session
from tare.runtime.workbench import Workbench
from tare.schema.entries import Mode


class Agent(Struct, eq=False):
    """It only holds the parts. A function that needs one or two of them takes those."""

    bench: Workbench
    chat: Chat
    session: Session
    """The chat's own, or a sub-agent's."""
    request: NextRequest
    caller: Caller
    pruning: Planner = field(default_factory=Planner)

    @classmethod
    def of(cls, spec: AgentSpec, bench: Workbench, chat: Chat, session: Session) -> "Agent":
        request = NextRequest(spec, bench, session, chat.session)
        return cls(bench, chat, session, request, Caller(bench, session, chat))

    def rest(self) -> None:
        """Free what grows with the session. Its grants and its jobs' output stay."""
        self.session.rest()
        self.request.rest()
        self.caller.rest()
        self.pruning = Planner()

    def mode(self) -> Mode:
        """As it is now, since the user can switch in mid-turn and from any client."""
        if self.request.spec.read_only:
            return "plan"
        return self.bench.setup().mode(self.chat.session.refresh())
