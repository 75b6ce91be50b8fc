"""Text that is piped to a command."""

import asyncio
import sys
import threading
from concurrent.futures import Future

from tare.cli.output import note
from tare.schema.errors import TareError


async def read_piped() -> str:
    """Empty if stdin is a terminal."""
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    data: Future[bytes] = Future()

    def read() -> None:
        data.set_running_or_notify_cancel()
        try:
            with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stream:
                data.set_result(stream.readall())
        except OSError as error:
            data.set_exception(error)

    # The loop's own threads are joined at exit, so Ctrl-C would wait for the pipe to end.
    threading.Thread(target=read, daemon=True).start()
    hint = "Waiting for piped input to end. If there is none, redirect stdin from the null device."
    reminder = asyncio.get_running_loop().call_later(3, note, hint)
    try:
        return (await asyncio.wrap_future(data)).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise TareError("The piped input is not UTF-8 text. Convert it, and try again.") from None
    finally:
        reminder.cancel()
