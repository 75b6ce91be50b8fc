"""Fixtures: `fake`, the strict provider, and `llama`, a real one."""

import pytest

from tests.fakes.server import Fake


@pytest.fixture
def fake(monkeypatch):
    server = Fake(monkeypatch.setenv)
    yield server
    server.close()
    server.verify()
