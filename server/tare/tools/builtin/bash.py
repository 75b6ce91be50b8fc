"""The tools that run commands, and read or stop those in the background."""

import asyncio
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from tare.schema.entries import Outcome
from tare.schema.errors import TareError
from tare.schema.ports import Approval, Option
from tare.tools.arguments import UNLISTED, ToolArguments
from tare.tools.needs import ToRun
from tare.tools.permissions.command_rules import looks_read_only, secrets_named
from tare.tools.permissions.questions import ask
from tare.tools.sandbox import Launch, Sandbox
from tare.tools.shell.process import MAX_PRINTED, Process
from tare.tools.shell.reaper import Reaper
from tare.tools.tool import Action, CallScope, FreeTool, TypedTool
from tare.workspace.files import Missing, resolve, stored_path

DEFAULT_TIMEOUT = 600
_STARTUP_SECONDS = 0.5
_SHUT_IN = "can be reached by sandboxed commands, but not by fetch or the user's browser"


class Shell:
    """One session's commands."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self.reaper = Reaper()
        self._foreground: dict[Process, asyncio.Event] = {}
        """Each with what sends it to the background."""
        self._jobs: dict[int, Process] = {}
        self._approved: dict[int, set[Path]] = {}
        self.on_job_exit: Callable[[], None] | None = None
        self.on_unseen_end: Callable[[int, Process], None] | None = None
        """For a job that ends while no call waits to tell of it."""
        self._awaited: list[int] = []

    @property
    def has_running_job(self) -> bool:
        return any(process.exit_code is None for process in self._jobs.values())

    async def run(self, need: ToRun, scope: CallScope, seconds: float = DEFAULT_TIMEOUT) -> Outcome:
        process = await self._process(need, scope)
        process.on_output = scope.on_output
        await process.start()
        sent_away = self._foreground[process] = asyncio.Event()
        waits = asyncio.create_task(process.wait(seconds)), asyncio.create_task(sent_away.wait())
        job = 0
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            if sent_away.is_set() and process.exit_code is None:
                job = self._adopt(process, scope)
            ended = not job and await waits[0]
        finally:
            for wait in waits:
                wait.cancel()
            if process.exit_code is None and not job:
                await process.stop()
            process.on_output = None
            del self._foreground[process]
        if job:
            return self._so_far(
                process, f"Job {job} is running: the user sent it to the background."
            )
        if ended:
            return self._outcome(process)
        advice = "Give a longer timeout, or run it in the background."
        return self._outcome(
            process, f"Timed out after {seconds:g} s and was stopped. {advice}", True
        )

    async def start_job(self, need: ToRun, scope: CallScope) -> Outcome:
        process = await self._process(need, scope)
        await process.start()
        job = self._adopt(process, scope)
        outcome = await self.check_job(job, scope, _STARTUP_SECONDS)
        if outcome.exit_code is None and outcome.sandbox in ("workspace", "read-only"):
            return replace(outcome, text=f"[Job {job} {_SHUT_IN}.]\n{outcome.text}")
        return outcome

    def send_to_background(self) -> bool:
        """Whether any command was running."""
        for sent_away in self._foreground.values():
            sent_away.set()
        return bool(self._foreground)

    def _adopt(self, process: Process, scope: CallScope) -> int:
        number = len(self._jobs) + 1
        process.on_exit = partial(self._job_exited, number)
        self._jobs[number], self._approved[number] = process, scope.approved
        return number

    def _job_exited(self, number: int) -> None:
        if self.on_job_exit:
            self.on_job_exit()
        if self.on_unseen_end and number not in self._awaited:
            self.on_unseen_end(number, self._jobs[number])

    async def check_job(
        self, number: int, scope: CallScope, seconds: float, stop: bool = False
    ) -> Outcome:
        if not (process := self._jobs.get(number)):
            # Their commands are not quoted, as the user may have excluded those calls.
            jobs = ", ".join(map(str, self._jobs))
            raise TareError(f"There is no job {number}. Jobs: {jobs or 'none'}.")
        scope.approved.update(self._approved[number])
        self._awaited.append(number)
        try:
            if stop:
                await process.stop()
                return self._so_far(process, f"Job {number} was stopped.")
            ended = await process.wait(seconds)
        finally:
            self._awaited.remove(number)
        if ended:
            return self._outcome(process, f"Job {number} ended with exit code {process.exit_code}.")
        return self._so_far(process, f"Job {number} is running.")

    async def close(self) -> None:
        self.on_unseen_end = None
        processes = (*self._foreground, *self._jobs.values())
        await asyncio.gather(*(process.stop() for process in processes))
        await asyncio.to_thread(self.reaper.close)
        await asyncio.to_thread(self._sandbox.close)

    async def _process(self, need: ToRun, scope: CallScope) -> Process:
        sandbox, launch = self._sandbox, Launch()
        if need.confinement != "none":
            writable = scope.config.sandbox.writable
            launch = await asyncio.to_thread(sandbox.launch, need.confinement, scope.root, writable)
        elif "TMPDIR" in need.command and sandbox.temp.is_dir():
            # It means the folder in which confined commands left their files.
            launch = Launch(environment={"TMPDIR": str(sandbox.temp)})
        scope.on_confined(launch.kind)
        return Process(need.command, scope, self.reaper, launch)

    def _outcome(self, process: Process, note: str = "", failed: bool = False) -> Outcome:
        code = process.exit_code
        if process.flooded:
            note = f"Stopped: it printed more than {MAX_PRINTED:,} characters."
        elif code and not note:
            note = f"Exit code {code}."
        ending = {"is_error": failed or process.flooded or code != 0, "exit_code": code}
        return replace(self._so_far(process, note), **ending)

    def _so_far(self, process: Process, note: str) -> Outcome:
        text, launch = process.take_output(), process.launch
        hindrance = launch.hindrance(process.command, text, failed=bool(process.exit_code))
        if launch.kind != "read-only":
            self._sandbox.hindered = launch.kind == "loose" and bool(hindrance)
        if note := f"{note} {hindrance}".strip():
            text = f"{text.rstrip()}\n[{note}]".lstrip("\n")
        return Outcome(text=text, sandbox=launch.kind)


class BashArguments(ToolArguments):
    command: str
    timeout: Annotated[float, Meta(gt=0, description=f"Seconds, default {DEFAULT_TIMEOUT}")] = (
        DEFAULT_TIMEOUT
    )
    background: bool = False
    unsandboxed: bool = False
    reason: str = ""
    workdir: Annotated[str, UNLISTED] = "."


class Bash(TypedTool[BashArguments]):
    name = "bash"
    effect = "run"
    description = (
        "Run a command in a new shell at the workspace root, without stdin. "
        "cd and variables do not last to the next call. Prefer quiet flags: long output is cut. "
        "Use background for servers. The sandbox has no network, and writes only $TMPDIR and the "
        "workspace, less .git; unsandboxed asks to leave it, with a reason."
    )
    Arguments = BashArguments

    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def only_reads(self, arguments: BashArguments) -> bool:
        return not arguments.unsandboxed and looks_read_only(arguments.command)

    async def prepare(self, arguments: BashArguments, scope: CallScope) -> Action:
        command = arguments.command
        if not command.strip() or "\0" in command:
            raise TareError("The command is empty or holds a NUL character.")
        if (folder := resolve(scope.root, arguments.workdir)) != scope.root:
            if not folder.is_dir():
                raise Missing(folder, f"The folder {arguments.workdir}")
            command = f"cd {shlex.quote(str(folder))}\n{command}"
        need = ToRun(command, arguments.unsandboxed, arguments.reason)
        run = partial(self._shell.run, need, scope, arguments.timeout)
        if arguments.background:
            run = partial(self._shell.start_job, need, scope)
        return Action(need, run, partial(_offer_to_save, scope))


async def _offer_to_save(scope: CallScope) -> None:
    """Once, for edits that lie in buffers, which a command cannot see."""
    edited = scope.grants.unsaved
    paths = sorted(path for path in edited if scope.editor.unsaved(path) is not None)
    edited.clear()
    if not paths:
        return
    approval = Approval(
        tool=Bash.name,
        title="Save first? These files hold edits that the command would not see.",
        detail="\n".join(stored_path(scope.root, path) for path in paths),
        options=(
            Option(decision="once", label="Save and run"),
            Option(decision="session", label="Run without saving"),
            Option(decision="deny", label="Do not run"),
        ),
    )
    if await ask(scope, approval) == "once":
        for path in paths:
            if not await scope.editor.save(path):
                name = stored_path(scope.root, path)
                raise TareError(f"Not run: the editor did not save {name}. Ask the user to.")


class OwnCommand(Bash):
    """The user typed it, so nothing asks, no mode applies, and a file that it names is shown."""

    async def prepare(self, arguments: BashArguments, scope: CallScope) -> Action:
        action = await super().prepare(arguments, scope)
        assert isinstance(action.need, ToRun)
        action.need.confinement = "none"
        scope.approved.update(await asyncio.to_thread(secrets_named, arguments.command, scope.root))
        return Action(None, action.run)


class JobArguments(ToolArguments):
    id: int
    wait: Annotated[float, Meta(ge=0, description="Seconds")] = 0
    stop: bool = False


class Job(FreeTool[JobArguments]):
    name = "job"
    effect = "run"
    description = "Get a background command's new output, or stop it."
    Arguments = JobArguments

    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    async def act(self, arguments: JobArguments, scope: CallScope) -> Outcome:
        seconds = min(arguments.wait, DEFAULT_TIMEOUT)
        return await self._shell.check_job(arguments.id, scope, seconds, arguments.stop)
