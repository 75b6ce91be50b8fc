import shutil
from contextlib import ExitStack

import pytest

from tests.conftest import unavailable
from tests.vscode.packaging import package
from tests.vscode.workbench import CodeServer, find_browser


@pytest.fixture(scope="session")
def code_server(program, tmp_path_factory):
    if not shutil.which("npm"):
        unavailable("Node.js is not on PATH, so the VS Code extension cannot be built")
    if not find_browser():
        unavailable("Chromium is not on PATH, so VS Code cannot be driven")
    folder = tmp_path_factory.mktemp("extension")
    server = CodeServer(program("code-server"), folder / "extensions")
    server.install(package(folder), folder)
    return server


@pytest.fixture
def vscode(code_server, tmp_path_factory):
    """Starts VS Code in the environment as it is then, and gives its window."""
    with ExitStack() as stack:

        def start(**options):
            folder = tmp_path_factory.mktemp("vs")
            window = stack.enter_context(code_server.window(folder, **options))
            stack.callback(lambda: window.page.screenshot(path=folder / "last.png"))
            return window

        yield start
