"""The ways to sign in that a client is offered."""

import os
import re
import sys

from acp import schema as s

_STORED_KEY = s.AuthMethodAgent(
    id="key",
    name="Use my API key",
    description="Run `tare login` in a terminal first, or set ANTHROPIC_API_KEY or OPENAI_API_KEY.",
)
_IN_TERMINAL = s.TerminalAuthMethod(id="login", name="Store an API key", args=["--login"])
_WHERE_A_KEY_GOES = re.compile(r"TARE_HOME|XDG_\w+_HOME|\w+_BASE_URL|AZURE_OPENAI_ENDPOINT")

IDS = _STORED_KEY.id, _IN_TERMINAL.id


def methods(able: s.ClientCapabilities) -> list[s.TerminalAuthMethod | s.AuthMethodAgent]:
    if able.auth and able.auth.terminal:
        return [_STORED_KEY, _IN_TERMINAL]
    if (able.field_meta or {}).get("terminal-auth"):
        return [_by_command(), _STORED_KEY]  # Zed stresses the first.
    return [_STORED_KEY]


def _by_command() -> s.AuthMethodAgent:
    """In Zed's own terms. It runs the command in the project, without the agent's environment."""
    command = {
        "label": "tare login",
        "command": sys.executable,
        "args": ["-P", "-m", "tare", "login"],
        "env": {name: it for name, it in os.environ.items() if _WHERE_A_KEY_GOES.fullmatch(name)},
    }
    return s.AuthMethodAgent(
        id=_IN_TERMINAL.id, name=_IN_TERMINAL.name, field_meta={"terminal-auth": command}
    )
