import shutil
import subprocess

import pytest

from tests.nvim.editor import PLUGIN


@pytest.mark.parametrize("command", [("stylua", "--check"), ("selene",)])
def test_the_lua_is_clean(program, command):
    name, *options = command
    done = subprocess.run(
        [program(name), *options, "."], cwd=PLUGIN, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_help_tags_are_those_of_the_help(program, tmp_path):
    shutil.copy(PLUGIN / "doc" / "tare.txt", tmp_path)
    command = [program("nvim"), "--clean", "--headless", "-c", "helptags .", "-c", "quit"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "tags").read_text() == (PLUGIN / "doc" / "tags").read_text()
