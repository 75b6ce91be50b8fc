"""The nearest that git has to each feature on files: from its spawn to its end, drawing nothing."""

import subprocess
import time

from benchmarks.features.project import CHANGE, RUNS, Project
from benchmarks.features.scenario import Timings


def play(project: Project) -> Timings:
    def git(line: str, keys: str = "") -> float:
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *line.split()]
        began = time.perf_counter()
        subprocess.run(
            command, cwd=project.root, input=keys.encode(), capture_output=True, check=True
        )
        return time.perf_counter() - began

    subprocess.run(CHANGE, shell=True, cwd=project.root, check=True)
    for run in RUNS:
        file = f"f{run:03}.py"
        yield "a rewind's list", git("diff --stat")
        yield "the rewind", git("stash")
        yield "`/undo` of the rewind", git("stash pop")
        yield "`/diff`", git("diff")
        yield "review: the list", git("diff --numstat")
        yield "review: open a file", git(f"diff {file}")
        yield "review: keep a hunk", git(f"add -p {file}", "y\nq\n")
        yield "review: undo a hunk", git(f"restore -p {file}", "y\nq\n")
