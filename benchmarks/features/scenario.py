"""A user goes through the features, each several times. All clients play the same."""

from collections.abc import Iterator
from typing import Any

from benchmarks.features.driver import Driver
from benchmarks.features.project import CHANGE, RUNS, Project
from tests.fakes.script import Reply

Timings = Iterator[tuple[str, float | None]]
THEN = r"[\s\S]*"


def play(client: Driver, project: Project) -> Timings:
    for part in _sessions, _commands, _turns, _changes:
        yield from part(client, project)


def _sessions(client: Driver, project: Project) -> Timings:
    for session, step in project.sessions:
        yield "`/resume`: the list", client.sessions(r"\d messages")
        client.rest()
        yield "open a session", client.resume(session, rf"load\({step}\)")
        yield "`/trim`", client.send("/trim", r"Excluded [\d,]+ blocks")
        client.rest()
    for run in RUNS:
        yield "`/context`", client.context("[Ss]ystem prompt|● sent")
        yield "exclude a block", client.exclude(run)
        client.rest()


def _commands(client: Driver, project: Project) -> Timings:
    for run in RUNS:
        for line, shown in (
            ("/cost", r"for [\d,]+ calls"),
            (f"/export ../{run}.md", "Saved the conversation"),
            ("/mcp", f"{20 * project.size} tools"),
        ):
            yield f"`{line.split()[0]}`", client.send(line, shown)
            client.rest()
        yield "complete a command", client.complete("/ch", "check-1")
        client.rest()


def _turns(client: Driver, project: Project) -> Timings:
    provider, size = project.provider, project.size
    provider.pages["/page"] = [f"Paragraph {n} of the manual." for n in range(100 * size)]
    for _ in RUNS:
        task, answer = _task(project)
        yield "a turn with no tool", client.send(task, answer, ends=True)
    for run in RUNS:
        content = "".join(f"fresh_{run}_{n} = compute({n})\n" for n in range(100 * size))
        task, _ = _task(project, ("write", {"path": f"new{run}.py", "content": content}))
        yield "a turn, to an approval's diff", client.send(task, rf"fresh_{run}_\d+ = compute")
        client.stop()
        client.rest()
    for name in "edits", "plan", "ask", "edits":
        yield "change the mode", client.mode(name)
    for run in RUNS:
        for feature, call in {
            "a sandboxed command": ("bash", {"command": f"python3 --version # {run}"}),
            "a hook": ("read", {"path": f"f{run:03}.py", "limit": 20}),
            "an MCP tool": ("mcp__docs__find_1", {"query": str(run)}),
        }.items():
            task, answer = _task(project, call)
            yield f"a turn with {feature}", client.send(task, answer, ends=True)
        task, answer = _task(project, ("fetch", {"url": f"{provider.url}/page?{run}"}))
        client.send(task, "private")
        provider.take_seconds()
        yield "a turn with `fetch`, from the yes", client.approve(answer)
        task, _ = _task(project)
        provider.script = [Reply(f"Begun {run}. " * 4, pause=True)]
        client.send(task, f"Begun {run}")
        provider.take_seconds()
        yield "queue a message", client.queue("And then this")
        yield "Stop", client.stop()
        client.rest()


def _changes(client: Driver, project: Project) -> Timings:
    files = 10 * project.size

    def change() -> float:
        task, answer = _task(project, ("bash", {"command": CHANGE}))
        return client.send(task, f"{answer}{THEN}{files} files changed", ends=True)

    for _ in RUNS:
        yield "a turn that changes the files", change()
        rewind = f"/rewind {project.last_message()}"
        for feature, line, shown in (
            ("a rewind's list", rewind, f"conversation and {files} files"),
            ("the rewind", f"{rewind} --files", f"Restored {files} files"),
            ("`/undo` of the rewind", "/undo", f"Undid the rewind. Restored {files} files"),
            ("the rewind", f"{rewind} --files", f"Restored {files} files"),
        ):
            yield feature, client.send(line, shown)
            client.rest()
    change()
    project.provider.take_seconds()
    for _ in RUNS:
        yield "`/diff`", client.send("/diff", _changed(0))
        client.rest()
    for run in RUNS:
        yield "review: the list", client.review(r"f005\.py\W+5")
        yield "review: open a file", client.open_file(run + 1, _changed(run + 1))
        yield "review: keep a hunk", client.keep()
        yield "review: undo a hunk", client.undo()
        assert (project.root / f"f{run + 1:03}.py").read_text().count("changed") == 4
        client.rest()


def _changed(file: int) -> str:
    return rf"total_{file}_199\s=\scompute\(199\)\s+#\schanged"


def _task(project: Project, *calls: tuple[str, dict[str, Any]]) -> tuple[str, str]:
    """Script a turn. Gives its message and its answer, which no other turn has."""
    project.provider.turns += 1
    answer = f"Done with number {project.provider.turns}."
    project.provider.script = [*(Reply(calls=[it]) for it in calls), Reply(answer)]
    return f"Task {project.provider.turns}", answer
