"""Builds the .vsix, as a user would."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

CLIENT = Path(__file__).parents[2] / "clients" / "vscode"


def npm(*arguments):
    done = subprocess.run(
        [shutil.which("npm"), *arguments], cwd=CLIENT, capture_output=True, text=True
    )
    assert done.returncode == 0, f"npm {' '.join(arguments)}:\n{done.stdout}\n{done.stderr}"


def package(folder):
    """Several test processes may ask at once, so each takes a copy of its own."""
    (CLIENT / "dist").mkdir(exist_ok=True)
    with FileLock(CLIENT / "dist" / "lock"):
        wanted = hashlib.sha256((CLIENT / "package-lock.json").read_bytes()).hexdigest()
        stamp = CLIENT / "node_modules" / ".installed"
        if not stamp.exists() or stamp.read_text() != wanted:
            npm("ci")
            stamp.write_text(wanted)
        npm("run", "package")
        return Path(shutil.copy(CLIENT / "tare.vsix", folder))
