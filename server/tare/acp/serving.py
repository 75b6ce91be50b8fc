"""Starts the agent on standard input and output."""

import asyncio
import gc
import logging
import os
import signal
import stat
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import pydantic

_START_UP_SECONDS = 5
_LAST_ANSWER_STEPS = 100


def serve() -> None:
    """Speak ACP until the editor leaves."""
    if sys.platform != "win32" and not (_can_be_awaited(0) and _can_be_awaited(1)):
        sys.exit("`tare acp` talks to an editor through pipes. Give it as the editor's agent.")
    logging.disable()  # Libraries log tracebacks, which editors show to their users.
    _import_sdk()
    status = asyncio.new_event_loop().run_until_complete(_run())
    os._exit(status)  # Without waiting for threads, which hold only disposable work.


def _can_be_awaited(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)


def _import_sdk() -> None:
    """It has 330 models. Building each at once, with its docstrings, would double the start-up."""
    usual, of_roots = pydantic.ConfigDict, pydantic.RootModel.model_config

    def deferred(**given: Any) -> dict[str, Any]:
        return given | {"defer_build": True, "use_attribute_docstrings": False}

    vars(pydantic)["ConfigDict"] = deferred
    pydantic.RootModel.model_config = usual(defer_build=True)
    try:
        import_module("acp")
    finally:
        vars(pydantic)["ConfigDict"] = usual
        pydantic.RootModel.model_config = of_roots


async def _run() -> int:
    from acp.core import DEFAULT_STDIO_BUFFER_LIMIT_BYTES, run_agent
    from acp.stdio import stdio_streams

    from tare.acp.agent import TareAgent

    reader, writer = await stdio_streams(DEFAULT_STDIO_BUFFER_LIMIT_BYTES)
    if sys.platform != "win32":  # There the SDK has no copy of stdout, but goes on using it.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # No stray print can corrupt the stream.
    agent: Any = TareAgent()  # It answers only some of the protocol's methods.
    talking = asyncio.create_task(run_agent(agent, writer, reader))
    loop = asyncio.get_running_loop()
    vars(reader)["feed_eof"] = lambda: _end_soon(reader, _LAST_ANSWER_STEPS)
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(
                getattr(signal, name), lambda *_: loop.call_soon_threadsafe(talking.cancel)
            )
    loop.call_later(_START_UP_SECONDS, _settle)
    await asyncio.wait([talking])
    with suppress(Exception):
        await asyncio.wait_for(agent.close(), 10)
    if error := not talking.cancelled() and talking.exception():
        print(f"Tare lost its connection to the editor: {error}", file=sys.stderr, flush=True)
    return int(bool(error))


def _end_soon(reader: asyncio.StreamReader, steps: int) -> None:
    """The SDK drops its answers at the end of input, which `echo … | tare acp` sends at once.

    The wait is in steps of the loop, since a busy machine can spend any one delay on a single step.
    """
    if steps:
        asyncio.get_running_loop().call_later(0.001, _end_soon, reader, steps - 1)
    else:
        asyncio.StreamReader.feed_eof(reader)


def _settle() -> None:
    """What start-up made stays for good, and later sweeps are kept short."""
    gc.freeze()
    gc.set_threshold(25_000, 2, 100)
