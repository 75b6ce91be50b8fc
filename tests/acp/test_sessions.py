"""Opening sessions, choosing in them, keys, the client's servers, and the real process."""

import asyncio
import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from acp import RequestError, spawn_agent_process
from acp import schema as s

from tare.service import everywhere
from tests.acp.conftest import ZED, Editor
from tests.cli.terminal import COMMAND


async def test_a_session_is_listed_loaded_resumed_and_deleted(editor, model, connect, root):
    model.say("Looking.", thinking="Hm.", calls=[("find", {"pattern": "*"})])
    await editor.ask("First words")
    other = await connect()
    (row,) = (await other.agent.list_sessions()).sessions
    assert (row.session_id, row.cwd, row.title) == (editor.session, str(root), "First words")
    assert datetime.fromisoformat(row.updated_at).tzinfo

    await other.agent.load_session(cwd=row.cwd, session_id=row.session_id, mcp_servers=[])
    answered = next(at for at, it in enumerate(other.heard) if "modes" in it.get("result", ()))
    assert [it["params"]["update"]["sessionUpdate"] for it in other.heard[2:answered]] == [
        "user_message_chunk",
        "agent_thought_chunk",
        "agent_message_chunk",
        "tool_call",
        "agent_message_chunk",
        "usage_update",
    ]
    await other.prompt("From elsewhere", session=row.session_id)
    await editor.until(lambda: editor.text("user_message_chunk") == "From elsewhere")

    await other.agent.close_session(session_id=row.session_id)
    other.heard.clear()
    await other.agent.resume_session(cwd=row.cwd, session_id=row.session_id)
    assert not other.text()
    assert (await other.agent.set_session_title(row.session_id, "Named")).title == "Named"
    await other.agent.delete_session(session_id=row.session_id)
    with pytest.raises(RequestError) as refused:
        await other.agent.load_session(cwd=row.cwd, session_id=row.session_id, mcp_servers=[])
    assert refused.value.code == -32002


async def test_sessions_in_several_folders_run_at_once(editor, model, root, home, monkeypatch):
    (second := root.with_name("second")).mkdir()
    held = model.say("The slow answer", pause=True)
    slow = asyncio.create_task(editor.prompt("Slow", session=editor.session))
    await held.until_paused()
    await editor.new(second)
    model.say(calls=[("bash", {"command": "touch made"})])
    await editor.prompt("Quick")
    assert (second / "made").exists()
    await editor.agent.close_session(session_id=editor.session)
    held.release()
    assert await slow == "end_turn"

    (row,) = (await editor.agent.list_sessions(cwd=str(second))).sessions
    assert row.title == "Quick"
    (quick,) = home.rglob(f"{row.session_id}.jsonl")
    os.utime(quick, (1e9, 1e9))  # Both may have been written within one tick of the clock.
    monkeypatch.setattr(everywhere, "_PAGE", 1)
    first = await editor.agent.list_sessions()
    last = await editor.agent.list_sessions(cursor=first.next_cursor)
    assert [it.title for it in (*first.sessions, *last.sessions)] == ["Slow", "Quick"]
    assert last.next_cursor is None
    for folder in ("relative", str(root / "missing")):
        with pytest.raises(RequestError, match=r"absolute path|not a folder"):
            await editor.new(folder)


async def test_the_mode_and_the_model_are_chosen_and_commands_are_offered(editor, model, root):
    assert [it.id for it in editor.made.modes.available_modes] == ["ask", "edits", "plan", "auto"]
    (offered,) = await editor.until(lambda: editor.updates("available_commands_update"))
    assert {"context", "exclude", "trim", "compact", "new", "resume"} < {
        it["name"] for it in offered["availableCommands"]
    }
    assert "sessionId" in editor.heard[1]["result"]
    assert not (await editor.agent.list_sessions()).sessions

    await editor.agent.set_session_mode(session_id=editor.session, mode_id="auto")
    chosen = await editor.agent.set_config_option("model", editor.session, "local/small")
    assert [it.current_value for it in chosen.config_options] == ["auto", "local/small", "default"]
    assert not editor.text()
    model.say(calls=[("bash", {"command": "touch made"})])
    await editor.ask("Go")
    assert model.requests[-1].model == "small"
    assert (root / "made").exists()
    assert editor.asked.empty()
    for name, value in [("mode", "wild"), ("trust", "off"), ("model", "a\n!ls")]:
        with pytest.raises(RequestError, match="one of"):
            await editor.agent.set_config_option(name, editor.session, value)


async def test_with_no_key_the_client_is_told_how_to_add_one(fake, connect, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
    editor = await connect(auth=s.AuthCapabilities(terminal=True))
    stored, terminal = editor.about.auth_methods
    assert terminal.args == ["--login"]
    await editor.new()
    for refused in (editor.prompt("Hello"), editor.agent.authenticate(method_id=stored.id)):
        with pytest.raises(RequestError, match="tare login") as error:
            await refused
        assert error.value.code == -32000
    assert "`tare login`" in await editor.ask("/login")

    (home / "keys.json").write_text(json.dumps({"anthropic": fake.keys["messages"]}))
    await editor.agent.authenticate(method_id=stored.id)
    await editor.ask("Hello")
    assert fake.requests[-1].text.count("Hello") == 1
    fake.say(status=401, error="Revoked")
    with pytest.raises(RequestError, match="tare login") as error:
        await editor.prompt("Again")
    assert error.value.code == -32000
    assert await editor.ask("Again") == "OK."
    assert fake.requests[-1].text.count("Again") == 1


async def test_with_no_key_zed_is_told_in_the_thread_and_can_log_in(
    fake, connect, root, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
    editor = await connect(field_meta=ZED)
    await editor.new()
    with pytest.raises(RequestError):
        await editor.prompt("Hello")
    assert "`tare login`" in editor.text()

    (root / "tare.py").write_text("raise SystemExit('The project was run')")
    login = editor.about.auth_methods[0].field_meta["terminal-auth"]
    assert login["env"]["ANTHROPIC_BASE_URL"] == fake.url
    assert login["env"]["TARE_HOME"] == os.environ["TARE_HOME"]
    assert "PATH" not in login["env"]
    command, key = [login["command"], *login["args"], "anthropic"], fake.keys["messages"].encode()
    await asyncio.to_thread(subprocess.run, command, input=key, cwd=root, check=True)
    assert await editor.ask("Hello") == "OK."


async def test_the_real_process_uses_the_clients_server_and_stores_none_of_it(model, root, home):
    program = Path(__file__).parent.parent / "tools" / "mcp_server.py"
    variables = [s.EnvVariable(name="SERVER", value=str(program))]
    arguments = ["-c", "import os, runpy; runpy.run_path(os.getenv('SERVER'), run_name='__main__')"]
    server = s.McpServerStdio(name="ide", command=sys.executable, args=arguments, env=variables)
    config, editor = (home / "config.toml").read_text(), Editor(root)
    model.say(calls=[("mcp__ide__add", {"a": 40_000, "b": 2})])
    options = {"env": dict(os.environ), "observers": [editor.observe]}
    options["transport_kwargs"] = {"shutdown_timeout": 60}
    async with spawn_agent_process(editor, *COMMAND, "acp", **options) as (editor.agent, process):
        await editor.agent.initialize(1)
        await editor.new(mcp_servers=[server])
        while "starting" in await editor.ask("/mcp"):  # A message waits only a few seconds for it.
            pass
        assert (await editor.ask("Go")).endswith("OK.")
        assert "40002" in model.requests[-1].text
        assert not editor.asked.empty()
    assert process.returncode == 0
    assert (home / "config.toml").read_text() == config


def test_stdout_holds_only_answers_and_initialize_loads_no_service(root):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "acp"]
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 9}}
    with (root / "log").open("w") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen(command, bufsize=0, **pipes) as process:
            printed, _ = process.communicate(f"not JSON\n{json.dumps(hello)}\n".encode())
    refused, answered = map(json.loads, printed.splitlines())
    assert (refused["error"]["code"], answered["result"]["protocolVersion"]) == (-32700, 1)
    assert not {"tare.service", "click"} & set((root / "log").read_text().split())
