"""Calls a provider: one streamed request, tried again where that can help."""

import asyncio
import contextlib
import json
import math
from asyncio import sleep
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator

from msgspec.structs import replace

from tare.providers import messages
from tare.providers.adapter import Emit, is_heartbeat
from tare.providers.clients import client_for, close
from tare.providers.failures import Failure, require_key
from tare.providers.probe import models_path, probe
from tare.providers.render import ADAPTERS
from tare.schema.base import checked
from tare.schema.endpoint import Endpoint
from tare.schema.entries import Text
from tare.schema.events import Answer, Delta, Retrying, StreamEvent, Waiting
from tare.schema.models import Profile, Usage
from tare.schema.text import well_formed

__all__ = ["call", "check_key", "close", "countdown", "probe", "refresh", "warm"]

PAUSES = (0.25, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0)
"""Seconds before each further attempt, unless the server names a time."""
# After its last event a response is read to its end, so that the connection can be used again.
_DRAIN_SECONDS = 0.5
_CHECK_SECONDS = 10
_REFRESH_SECONDS = 60


async def call(
    endpoint: Endpoint,
    profile: Profile,
    body: bytes,
    on_event: Emit,
    stall_seconds: float,
    check: Callable[[], None] = lambda: None,
) -> Answer:
    """Raises ProviderError unless a stream reached its end. `check` may veto each attempt."""
    require_key(endpoint)
    failed: Counter[str] = Counter()
    while True:
        check()
        try:
            return await _attempt(endpoint, profile, body, on_event, stall_seconds)
        except Failure as failure:
            failed[failure.cause] += 1
            attempt = failed[failure.cause]
            if attempt >= failure.attempts:
                refused = failure.refused(body, profile)
                raise failure.explained(endpoint, attempt, refused) from None
            pause, limited = _pause(failure, attempt), failure.cause == "limited"
            when = f" in {countdown(math.ceil(pause))}" if pause >= 1 else ""
            again = f"Retrying{when} (attempt {attempt + 1} of {failure.attempts})."
            on_event(Retrying(f"{failure.headline(endpoint)}. {again}"))
        for left in range(math.ceil(pause), 0, -1):
            on_event(Waiting(left, limited))
            await sleep(min(1, pause - left + 1))
        on_event(Waiting(0, limited))


def _pause(failure: Failure, attempt: int) -> float:
    usual = PAUSES[attempt - 1]
    if failure.wait is None:
        return usual
    # A server that keeps naming a few milliseconds would use up the attempts at once.
    return max(failure.wait, usual) if failure.wait and attempt > 2 else failure.wait


def countdown(seconds: int) -> str:
    minutes, rest = divmod(seconds, 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


async def _attempt(
    endpoint: Endpoint, profile: Profile, body: bytes, on_event: Emit, stall_seconds: float
) -> Answer:
    adapter, client = ADAPTERS[endpoint.api], await client_for(endpoint)
    # Passed on outside the guard below, so that a caller's fault is not blamed on the server.
    pending: list[StreamEvent] = []
    said: list[str] = []
    reader = adapter.reader(profile, pending.append)

    def pass_on() -> None:
        while pending:
            heard = pending.pop(0)
            if isinstance(heard, Delta) and heard.kind == "text":
                said.append(heard.text)
            on_event(heard)

    async with contextlib.aclosing(client.stream(adapter.PATH, body, stall_seconds)) as events:
        async with _watching(stall_seconds) as progress:
            async for event in events:
                with _distrusting():
                    reader.feed(event)
                    if not is_heartbeat(event):
                        progress()
                pass_on()
                if reader.finished:
                    break
            else:
                if not reader.may_end:
                    raise Failure("cut")
        with contextlib.suppress(Failure, TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                async for _ in events:
                    pass
    with _distrusting():
        answer = checked(reader.answer())
    pass_on()
    # Some servers stream words that their closing record leaves out.
    if "".join(said).strip() and not any(isinstance(part, Text) for part in answer.parts):
        return replace(answer, parts=(*answer.parts, Text(text=well_formed("".join(said)))))
    return answer


@contextlib.asynccontextmanager
async def _watching(seconds: float) -> AsyncIterator[Callable[[], None]]:
    """Fails unless what it yields is called every so often. Pings keep a socket from timing out."""
    now = asyncio.get_running_loop().time
    try:
        async with asyncio.timeout(seconds) as limit:
            yield lambda: None if limit.expired() else limit.reschedule(now() + seconds)
    except TimeoutError:
        raise Failure("stalled", f"no part of a reply came for {seconds:g} s") from None


@contextlib.contextmanager
def _distrusting() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Failure("garbled", f"an event had the wrong shape ({error!r})") from None


async def refresh(endpoint: Endpoint, body: bytes) -> Usage:
    """Send a Messages request again for no output, which renews its cache. It is tried once."""
    require_key(endpoint)
    request = messages.without_output(await asyncio.to_thread(json.loads, body))
    try:
        answer = await (await client_for(endpoint)).ask(messages.PATH, _REFRESH_SECONDS, request)
        with _distrusting():
            return messages.usage_of(answer["usage"])
    except Failure as failure:
        raise failure.explained(endpoint) from None


async def warm(endpoint: Endpoint) -> None:
    """Have the SDK ready before the first call, which reports any failure."""
    if endpoint.key or not endpoint.needs_key:
        with contextlib.suppress(Failure):
            await client_for(endpoint)


async def check_key(endpoint: Endpoint) -> None:
    """Raises ProviderError unless the server answers and takes the key. It spends no tokens."""
    require_key(endpoint)
    # OpenRouter lists its models to anyone.
    path = "/key" if endpoint.provider == "openrouter" else models_path(endpoint)
    try:
        await (await client_for(endpoint)).ask(path, _CHECK_SECONDS)
    except Failure as failure:
        # A server need not list its models, and a key need not be allowed to ask.
        if failure.cause != "missing" and "Missing scopes" not in failure.detail:
            raise failure.explained(endpoint) from None
