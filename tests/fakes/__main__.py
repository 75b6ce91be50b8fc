"""`python -m tests.fakes` serves the fake, for trying a client by hand.

It prints its URL, then the environment that leads Tare to it, with a new $TARE_HOME.

    POST /control/say       the fields of a Reply: {"text": "Hi", "calls": [["read", {…}]]}
    POST /control/advance   {"seconds": 600}
    GET  /control/requests  every request so far, with its usage or its refusal
"""

import contextlib
import shlex
import tempfile
from pathlib import Path

from tests.fakes.server import Fake

fake = Fake()
home = Path(tempfile.mkdtemp(prefix="tare-fake-"))
fake.configure(home)
environment = {**fake.environment, "TARE_HOME": str(home)}
print(fake.url)
print("export", *(f"{name}={shlex.quote(it)}" for name, it in environment.items()), flush=True)
with contextlib.suppress(KeyboardInterrupt):
    fake.closing.wait()
