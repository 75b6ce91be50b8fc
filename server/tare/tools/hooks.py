"""Runs the hooks for one event, and sums up what they answer."""

import asyncio
import json
import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from tare.schema.customs import Hook
from tare.schema.errors import TareError, explain
from tare.schema.text import head_and_tail, one_line
from tare.tools.shell.environment import bash_program
from tare.tools.shell.reaper import MARK, Reaper, end_processes

MOST_CHARACTERS = 10_000
_MOST_BYTES = 1_000_000
_PLAIN_OUTPUT_COUNTS = ("UserPromptSubmit", "SessionStart")


class Answer(Struct):
    blocks: list[str] = field(default_factory=list)
    """The reasons of those that object."""
    decisions: set[str] = field(default_factory=set)
    """`ask` and `allow`."""
    updated_input: dict[str, Any] | None = None

    @property
    def objection(self) -> str:
        return head_and_tail("\n".join(self.blocks), MOST_CHARACTERS)


class Hooks(Struct, frozen=True):
    hooks: Sequence[Hook]
    root: Path
    common: dict[str, Any]
    """What every hook is told."""
    environment: Callable[[], dict[str, str]]
    reaper: Reaper
    tell: Callable[[str], object]
    """Tells the user."""
    add: Callable[[str, str], object]
    """Takes an event and text for the model."""
    halt: Callable[[str], object]
    """Ends the turn, for that reason."""

    def of(self, event: str, subjects: Sequence[str] = ()) -> list[Hook]:
        """Those whose matcher fits one of the subjects, such as a tool's names."""
        return [it for it in self.hooks if it.event == event and _fits(it.matcher, subjects)]

    async def run(self, hooks: Sequence[Hook], **given: Any) -> Answer:
        """Side by side. One that fails or is too slow is reported, and stops nothing."""
        answer, once = Answer(), {hook.command: hook for hook in hooks}.values()
        endings = await asyncio.gather(*(self._run(hook, given) for hook in once))
        for hook, ending in zip(once, endings, strict=True):
            if ending:
                self._read(hook, answer, *ending)
        return answer

    async def _run(self, hook: Hook, given: dict[str, Any]) -> tuple[int, str, str] | None:
        environment = self.environment()
        mark, root = self.reaper.new_mark(environment), str(self.root)
        ours = {"CLAUDE_PROJECT_DIR": root, "TARE_PROJECT_DIR": root, "PWD": root, MARK: mark}
        # Files, as a pipe would be held open by whatever the hook leaves running.
        with _file() as stdin, _file() as stdout, _file() as stderr:
            stdin.write(
                json.dumps({**self.common, "hook_event_name": hook.event, **given}).encode()
            )
            stdin.seek(0)
            try:
                process = await asyncio.create_subprocess_exec(
                    *(bash_program(environment), "-c", hook.command),
                    cwd=root,
                    env=environment | ours,
                    stdin=stdin,
                    stdout=stdout if hook.waited_for else subprocess.DEVNULL,
                    stderr=stderr if hook.waited_for else subprocess.DEVNULL,
                    start_new_session=True,
                )
            except (OSError, TareError) as error:
                self.tell(f"{_name(hook)} could not start: {explain(error)}")
                return None
            if not hook.waited_for:
                return None
            try:
                code = await asyncio.wait_for(process.wait(), hook.seconds)
            except TimeoutError:
                self.tell(f"{_name(hook)} was stopped at its timeout of {hook.seconds:g} s.")
                return None
            finally:
                if process.returncode is None:
                    await asyncio.to_thread(end_processes, mark, [process.pid])
            stdout.seek(0)
            stderr.seek(0)
            out, err = (it.read(_MOST_BYTES).decode(errors="replace") for it in (stdout, stderr))
            return code, out.strip(), err.strip()

    def _read(self, hook: Hook, answer: Answer, code: int, out: str, err: str) -> None:
        said: Any = None
        with suppress(ValueError, RecursionError):
            said = json.loads(out)
        if code == 2:
            answer.blocks.append(err or f"{_name(hook)} gave no reason.")
        elif code:
            self.tell(f"{_name(hook)} failed with exit code {code}. {one_line(err, 300)}".strip())
        if not isinstance(said, dict):
            if out and not code and hook.event in _PLAIN_OUTPUT_COUNTS:
                self.add(hook.event, out)
            return
        own = said["hookSpecificOutput"] if type(said.get("hookSpecificOutput")) is dict else {}
        decision = own.get("permissionDecision") or said.get("decision")
        if decision in ("deny", "block"):
            reason = own.get("permissionDecisionReason") or said.get("reason")
            answer.blocks.append(str(reason or f"{_name(hook)} gave no reason."))
        elif decision == "ask" or (decision in ("allow", "approve") and not code):
            answer.decisions.add("ask" if decision == "ask" else "allow")
        if isinstance(updated := own.get("updatedInput"), dict) and not code:
            answer.updated_input = updated
        if added := own.get("additionalContext"):
            self.add(hook.event, str(added))
        if message := said.get("systemMessage"):
            self.tell(str(message))
        if said.get("continue") is False:
            reason = str(said.get("stopReason") or f"{_name(hook)} gave no reason.")
            self.halt(reason)
            if hook.event in ("PreToolUse", "UserPromptSubmit"):
                answer.blocks.append(reason)


def _file() -> Any:
    return tempfile.TemporaryFile(buffering=0)


def _fits(matcher: str, subjects: Sequence[str]) -> bool:
    if not matcher or not subjects:
        return True
    if re.fullmatch(r"[\w|, -]+", matcher):
        return not {it.strip() for it in re.split("[|,]", matcher)}.isdisjoint(subjects)
    return bool(re.search(matcher, subjects[0]))


def _name(hook: Hook) -> str:
    return f"The {hook.event} hook `{one_line(hook.command, 80)}`"
