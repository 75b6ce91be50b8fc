"""Real VS Code: code-server with the packaged extension, and Chromium in front of it."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright

from tests.vscode.window import PATIENCE, Window

TARE = shutil.which("tare", path=Path(sys.executable).parent)
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.cursorBlinking": "solid",
    "editor.minimap.enabled": False,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "json.schemaDownload.enable": False,
    "remote.autoForwardPorts": False,
    "telemetry.telemetryLevel": "off",
    "typescript.disableAutomaticTypeAcquisition": True,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
}


def find_browser():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


class CodeServer:
    def __init__(self, program, extensions):
        # The launcher takes any Node on PATH, and under an old one no extension activates.
        node, entry = program.with_name("node"), program.parents[1] / "share" / "code-server"
        entry /= "out/node/entry.js"
        self._program = [node, entry] if node.exists() and entry.exists() else [program]
        self._extensions = extensions

    def install(self, vsix, folder):
        command, environment = self._command(folder, {})
        command += ["--install-extension", vsix]
        subprocess.run(command, env=environment, check=True, capture_output=True)

    @contextmanager
    def window(self, folder, *, settings=(), tare=TARE, trusted=True, environment=(), **screen):
        """A window that has not been opened yet. `folder` is for VS Code's own files."""
        for scope, values in ("User", SETTINGS | dict(settings)), ("Machine", {"tare.path": tare}):
            (folder / "data" / scope).mkdir(parents=True, exist_ok=True)
            (folder / "data" / scope / "settings.json").write_text(json.dumps(values))
        command, variables = self._command(folder, dict(environment))
        command += ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-proxy"]
        command += ["--session-socket", folder / "s"] + ["--disable-workspace-trust"] * trusted
        log = folder / "output.log"
        with log.open("w") as output:
            process = psutil.Popen(command, env=variables, stdout=output, stderr=output)
        try:
            with _browser_page(screen) as page:
                yield Window(page, _address(process, log), process, folder / "data")
        finally:
            _end(process)

    def _command(self, folder, environment):
        places = ["--config", folder / "config.yaml", "--user-data-dir", folder / "data"]
        quiet = ["--disable-telemetry", "--disable-update-check"]
        # With VSCODE_CLI, extensions get this environment and not a login shell's.
        own = {"VSCODE_CLI": "1", "EXTENSIONS_GALLERY": "{}", "XDG_DATA_HOME": str(folder / "xdg")}
        command = [*self._program, *places, "--extensions-dir", self._extensions, *quiet]
        return command, {**os.environ, **own, **environment}


@contextmanager
def _browser_page(screen):
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_browser(),
            args=["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        options = {
            "viewport": {"width": 1280, "height": 860},
            "locale": "en-US",
            "reduced_motion": "reduce",
            **screen,
        }
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        context.set_default_timeout(PATIENCE * 1000)
        yield context.new_page()


def _address(process, log):
    deadline = time.monotonic() + PATIENCE
    while not (found := re.search(r"listening on (http://127[\d.:]+)", log.read_text())):
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()
        with suppress(psutil.TimeoutExpired):
            process.wait(0.05)
    return found[1]


def _end(process):
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()
