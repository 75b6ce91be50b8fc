import pytest

from tests.tools.bench import Bench


@pytest.fixture
async def bench(root):
    made = Bench(root)
    yield made
    await made.toolbox.close()
