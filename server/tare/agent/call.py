"""Every call to a model: checked before it is sent, then logged and priced whatever happens."""

import asyncio
import hashlib
import time
from functools import partial
from itertools import takewhile

from msgspec.structs import replace

from tare.agent.listener import Listener
from tare.agent.mending import Mending
from tare.agent.refreshing import keep_warm
from tare.background import in_background
from tare.context.assembly import extend
from tare.context.breakpoints import call_of
from tare.context.context import Context
from tare.context.costs.cache import miss_cause
from tare.context.prompt import Grouping
from tare.policy.warmth import REFRESH
from tare.providers import calls
from tare.providers.adapter import Emit
from tare.providers.render import Renderer, render
from tare.runtime.chat import Chat
from tare.runtime.session import Session
from tare.runtime.workbench import Workbench
from tare.schema import entries as e
from tare.schema.config import ProviderConfig
from tare.schema.errors import TareError
from tare.schema.events import Answer, ProviderError, Retrying, StreamEvent, UsageSoFar, Waiting
from tare.schema.models import ModelFacts, Profile, Usage
from tare.schema.prompt import Message, Prompt, TextPiece
from tare.schema.text import one_line, well_formed


class Unusable(TareError):
    """The model answered, but not with a whole text, or a hook kept it from being asked."""


class Outdated(TareError):
    """A block was excluded after the request was made, so it must not be sent again."""

    def __init__(self) -> None:
        super().__init__("A block was excluded in the meantime. Try again.")


class Mended(TareError):
    """The server refused an optional parameter. A request that is made anew goes without it."""


class Caller:
    def __init__(self, bench: Workbench, session: Session, chat: Chat) -> None:
        self.bench, self.session, self._chat = bench, session, chat
        self._writing: tuple[Profile, Grouping, Renderer] | None = None
        self._mending = Mending(chat.session)

    def encode(self, context: Context) -> bytes:
        """Only the messages that the last request did not hold are encoded."""
        profile = context.profile
        if self._writing is None or self._writing[0] != profile:
            self._writing = profile, Grouping(), Renderer(profile, self.session.log.blobs)
        _, grouping, renderer = self._writing
        return renderer.render(grouping.prompt(context, self.session.id))

    def rest(self) -> None:
        self._writing = None

    async def permit(self) -> None:
        """Raises unless the spend limit allows another call and the log can be trusted."""
        for session in {self.session, self._chat.session}:
            session.log.require_sound()
        dollars_asked = self.bench.setup().config.permissions.turn_dollars
        await self._chat.scheduler.purse.permit(dollars_asked, self.bench.launch)

    async def call(self, context: Context, route: e.Route) -> e.Reply:
        """Send the conversation. Whatever happens, what had arrived is logged."""
        await self.permit()
        session, started, body = self.session, time.time(), self.encode(context)
        scheduler = self._chat.scheduler
        scheduler.aside(session.id, None)
        listener = Listener(session, context.profile.name)
        counting: list[asyncio.Task[Context]] = []

        def hear(event: StreamEvent) -> None:
            # What was only guessed is counted while the model answers, not before it is asked.
            if context.uncounted and not counting:
                work = in_background(lambda: extend(context, context.history))
                counting.append(asyncio.create_task(work))
            listener.hear(event)

        def log(answer: Answer, weighed: Context) -> e.Reply:
            sent = {"request_hash": request_hash(body), "cache_key": session.id}
            reply = e.Reply(
                call=replace(call_of(weighed, started, route), **sent),
                parts=answer.parts,
                stop=answer.stop,
                reason=answer.reason,
                usage=answer.usage,
                cost=_cost(context.facts, answer.usage),
            )
            listener.land(reply := session.append(reply))
            if session is not self._chat.session:
                self._spend("sub-agent", context.facts, answer.usage)
            return reply

        session.live.doing("thinking")
        answer = None
        try:
            answer = await self._send(context.facts, body, hear, context.seen)
            weighed = await counting[0] if counting else context
            reply = log(answer, weighed)
        except asyncio.CancelledError:
            log(answer or listener.so_far("cancelled"), context)
            raise
        except ProviderError as error:
            if error.kind != "key":
                log(listener.so_far("cut"), context)
            if self._mending.mend(self.bench.setup().catalogue, context.profile, error):
                raise Mended(str(error)) from None
            raise
        finally:
            listener.discard()
        if answer.usage and (
            cause := await asyncio.to_thread(miss_cause, weighed, answer.usage, started)
        ):
            session.append(e.Notice(kind="cacheMiss", text=cause))
        refresh = partial(self._refresh, reply, context.facts, body)
        warming = partial(keep_warm, self.bench, self._chat, session, reply, context.facts, refresh)
        scheduler.aside(session.id, warming)
        return reply

    async def _refresh(self, reply: e.Reply, facts: ModelFacts, body: bytes) -> bool:
        """Send a reply's request again for no output. Returns whether the cache still held it."""
        session, started = self.session, time.time()
        session.log.require_sound()

        def log(usage: Usage, renews: int | None) -> None:
            spend = e.Spend(
                purpose=REFRESH, model=facts.model, usage=usage, cost=_cost(facts, usage)
            )
            session.append(replace(spend, renews=renews, started=started))
            if session is not self._chat.session:
                self._spend(REFRESH, facts, usage)

        endpoint = self.bench.setup().catalogue.endpoint(facts.profile.provider)
        try:
            usage = await calls.refresh(endpoint, body)
        except asyncio.CancelledError:  # It has most likely arrived, and will be billed.
            size = reply.usage.input if reply.usage else reply.call.estimated
            log(Usage(input=size, cache_read=size), None)
            raise
        log(usage, reply.id)
        return 2 * usage.cache_read > usage.input

    async def ask(self, model: str, purpose: str, system: str, text: str, seen: int = 0) -> str:
        """A call outside the conversation. A cut-off or empty answer is never returned.

        `seen` is the last entry that the text was made from, if not the newest.
        """
        session, seen = self.session, seen or self.session.log.entries[-1].id
        await self.permit()
        facts = self.bench.setup().catalogue.facts(model)
        prompt = Prompt(system, [], [Message("user", [TextPiece(well_formed(text))])])
        usage = None

        def hear(event: StreamEvent) -> None:
            nonlocal usage
            if isinstance(event, UsageSoFar):
                usage = event.usage
            elif isinstance(event, Retrying):
                usage = None

        try:
            body = render(prompt, facts.profile, session.log.blobs)
            answer = await self._send(facts, body, hear, seen)
            usage = answer.usage
        except ProviderError as error:
            if not self._mending.mend(self.bench.setup().catalogue, facts.profile, error):
                raise
            return await self.ask(model, purpose, system, text, seen)
        finally:
            self._spend(purpose, facts, usage)
        written = "".join(part.text for part in answer.parts if isinstance(part, e.Text)).strip()
        if answer.stop != "endTurn" or not written:
            faults = {"maxTokens": "was cut off", "refusal": "was refused"}
            faults["cut"] = f"ended early ({one_line(answer.reason or '')})"
            raise Unusable(
                f"The {purpose} from {model} {faults.get(answer.stop, 'was empty')}, so nothing "
                "was changed. Try again, or choose another model with /model."
            )
        return written

    async def _send(self, facts: ModelFacts, body: bytes, hear: Emit, seen: int) -> Answer:
        setup, profile, billed = self.bench.setup(), facts.profile, None
        live, activity = self.session.live, self.session.live.activity
        self._chat.scheduler.purse.begun += 1

        def check() -> None:
            later = takewhile(lambda it: it.id > seen, reversed(self.session.refresh().entries))
            if any(isinstance(entry, e.Exclusion | e.Retraction) for entry in later):
                raise Outdated

        def account(event: StreamEvent) -> None:
            nonlocal billed
            if isinstance(event, UsageSoFar):
                billed = event.usage
            elif isinstance(event, Retrying):  # The attempt that broke off is paid for too.
                self._spend("broken call", facts, billed)
                billed = None
            elif isinstance(event, Waiting):
                why = "rate limited" if event.limited else "call failed"
                left = f"{why}, retrying in {calls.countdown(event.seconds)}"
                live.doing(left if event.seconds else activity)
                if self.session is not self._chat.session:
                    self._chat.session.live.doing(left if event.seconds else "working")
            hear(event)

        endpoint = setup.catalogue.endpoint(profile.provider)
        provider = setup.config.providers.get(profile.provider) or ProviderConfig()
        answer = await calls.call(endpoint, profile, body, account, provider.stall_seconds, check)
        self._mending.passed(facts.model)
        if facts.hosted and _cost(facts, answer.usage) is None:
            self._chat.session.tell_once(_why_unlimited(facts))
        return answer

    def _spend(self, purpose: str, facts: ModelFacts, usage: Usage | None) -> None:
        if usage and usage.input:
            cost = _cost(facts, usage)
            spend = e.Spend(purpose=purpose, model=facts.model, usage=usage, cost=cost)
            self._chat.session.append(spend)


def request_hash(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]


def _cost(facts: ModelFacts, usage: Usage | None) -> float | None:
    if usage and usage.cost is not None:
        return usage.cost
    return facts.prices.cost(usage) if facts.prices and usage else None


def _why_unlimited(facts: ModelFacts) -> str:
    outcome = "so the spend limit (permissions.turn_dollars) cannot count its calls"
    if facts.prices:
        return f"{facts.model} reported no usage, {outcome}."
    return (
        f"Tare knows no price for {facts.model}, {outcome}. "
        f'Set input_price and output_price under [models."{facts.model}"] in config.toml.'
    )
