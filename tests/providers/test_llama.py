"""A real server and a real model."""

import socket
import subprocess
import sys
import tomllib
from urllib.parse import urlsplit

import pytest

from tare.providers import calls
from tare.schema.events import ProviderError
from tests.conftest import REPOSITORY
from tests.providers.talk import Talk, catalogue_in


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
async def test_llama_server_holds_a_conversation(llama, home, api):
    llama.configure(home, api)
    catalogue, model = catalogue_in(home), f"{api}/smol"
    catalogue.learn(model, await calls.probe(catalogue.endpoint(api), "smol"))
    facts = catalogue.facts(model)
    assert (facts.window, facts.profile.tools, facts.prices) == (llama.window, False, None)

    chat = Talk(home, model)
    chat.tools = []
    await calls.check_key(chat.endpoint)
    first = await chat.send("What is the capital of France?")
    second = await chat.send("And of Italy?")
    assert first.parts[0].text.strip()
    assert second.parts[0].text.strip()
    assert second.usage.input > first.usage.input + first.usage.output
    assert second.usage.cache_read >= first.usage.input - 1

    with pytest.raises(ProviderError) as caught:
        await chat.send("word " * llama.window)
    assert (caught.value.kind, caught.value.window) == ("overflow", llama.window)


def test_the_local_trial_brings_its_own_config_and_stops_its_server(llama_files, home):
    show = "import os, sys; print(open(os.environ['TARE_CONFIG']).read()); sys.exit(3)"
    script = REPOSITORY / "scripts" / "local.py"
    command = [sys.executable, script, *llama_files, sys.executable, "-c", show]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 3
    assert "only proves the set-up" in done.stderr
    assert not any(home.iterdir())
    port = urlsplit(tomllib.loads(done.stdout)["providers"]["trial"]["base_url"]).port
    socket.create_server(("127.0.0.1", port)).close()  # Fails while the server holds the port.
