import pytest

from tests.nvim.editor import Editor


@pytest.fixture
def neovim(program, root):
    """Starts Neovim in the workspace."""
    started = []

    def start(*arguments, **options):
        started.append(Editor(program("nvim"), root, *arguments, **options))
        return started[-1]

    yield start
    errors = [editor.close() for editor in started]
    assert not any(errors), "\n".join(errors)


@pytest.fixture
def editor(neovim, fake, home, root):
    """Neovim on `app.py`, with the fake provider as the model."""
    fake.configure(home)
    (root / "app.py").write_text("import sys\n\n\ndef greet():\n    return 'hello'\n")
    started = neovim("app.py")
    started.attached()
    return started
