"""How far a turn may go before it stops or asks."""

import asyncio

from tare.agent.session import Session
from tare.schema.entries import Notice, Reply, Spend
from tare.schema.ports import Approval
from tare.schema.text import dollars


class Allowance:
    """Each frame counts its own calls. The money is the user's turn's, sub-agents included."""

    def __init__(self, session: Session, calls: int, purse: "Purse | None" = None) -> None:
        self._session, self._calls, self._made = session, calls, 0
        self.purse = purse or Purse(session)

    async def permits_call(self) -> bool:
        if self._made >= self._calls:
            text = (
                f"The turn stopped after {self._made} calls (permissions.turn_calls). "
                "Send a message to go on."
            )
            self._session.append(Notice(text=text))
            return False
        self._made += 1
        return await self.purse.permits_more()


class Purse:
    def __init__(self, session: Session) -> None:
        self._session, self._first = session, len(session.log.entries)
        self._agreed = 0.0
        self._asking = asyncio.Lock()
        self.closed = False

    async def permits_more(self) -> bool:
        async with self._asking:
            session = self._session
            step = session.bench.settings().config.permissions.turn_dollars
            paid = session.log.entries[self._first :]
            spent = sum(entry.cost or 0 for entry in paid if isinstance(entry, Reply | Spend))
            if not self.closed and spent - self._agreed >= step:
                title = f"This turn has cost {dollars(spent)}. Go on for {dollars(step)} more?"
                verdict = await session.approve(Approval(tool="spend", title=title))
                self._agreed, self.closed = spent, verdict.decision == "deny"
                if self.closed:
                    text = f"The turn stopped at {dollars(spent)} (permissions.turn_dollars)."
                    session.append(Notice(text=text))
            return not self.closed
