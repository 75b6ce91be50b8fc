import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from tare.config import settings as config
from tare.schema.mcp import McpServerConfig
from tare.tools.mcp import server as mcp
from tare.tools.mcp.servers import McpServers
from tare.tools.mcp.tool import tool_name
from tests.tools.bench import running_in, until

SERVER = str(Path(__file__).with_name("mcp_server.py"))
STDIO = McpServerConfig(command=sys.executable, args=(SERVER,), env={"GIVEN": "${OWN}!"})
SILENT = McpServerConfig(command="sleep", args=("60",))


@pytest.fixture
async def servers(monkeypatch):
    monkeypatch.setenv("OWN", "mine")
    monkeypatch.setenv("MINE_KEY", "hidden")
    made = McpServers()
    yield made
    await made.close()


@pytest.fixture
def call(servers, bench):
    async def run(tool, **arguments):
        found = servers.by_name["s"].tools[tool_name("s", tool)]
        return await bench.run(found, json.dumps(arguments))

    return run


async def start(servers, root, **configs):
    servers.sync(configs, root, frozenset({"MINE_KEY"}))
    await servers.settle(60)


async def test_a_stdio_server_is_listed_called_and_stopped(servers, call, root):
    changes = []
    servers.on_change = lambda: changes.append(set(servers.by_name))
    await start(servers, root, s=STDIO)
    assert (changes[0], servers.problems(), servers.starting()) == ({"s"}, [], set())
    first = servers.by_name["s"].tools["mcp__s__add"].spec
    assert (first.name, first.description) == ("mcp__s__add", "Add two numbers.")
    assert (await call("add", a=1, b=2)).text == "3"
    assert (await call("add", a=1)).is_error
    assert (await call("env.get", name="GIVEN")).text == "mine!"
    assert (await call("env.get", name="MINE_KEY")).text == "unset"
    assert (await call("picture")).image.width == 4
    await start(servers, root, s=replace(STDIO, disabled=True))
    assert servers.by_name == {}
    await until(lambda: not running_in(root))


async def test_calls_ask_like_commands(servers, call, bench, root):
    await start(servers, root, s=STDIO)
    bench.answer = "deny"
    assert "denied" in (await call("die")).text
    bench.mode = "plan"
    assert "plan mode" in (await call("die")).text
    for bench.answer, tool in [("always", "add"), ("session", "picture")] * 2:
        await call(tool)
        bench.mode = "ask"
    assert [asked.tool for asked in bench.asked] == [
        "mcp__s__die",
        "mcp__s__add",
        "mcp__s__picture",
    ]
    assert config.load(root).config.projects[str(root)].allow_tools == ("mcp__s__add",)


async def test_a_server_that_dies_keeps_its_tools_and_reconnects(servers, call, root):
    await start(servers, root, s=STDIO)
    specs = [tool.spec for tool in servers.by_name["s"].tools.values()]
    assert "broke" in (await call("die")).text
    assert [tool.spec for tool in servers.by_name["s"].tools.values()] == specs
    assert servers.problems()
    assert (await call("add", a=2, b=2)).text == "4"
    assert not servers.problems()


async def test_an_http_server_gets_its_headers_and_fails_clearly_once_gone(servers, call, root):
    with subprocess.Popen([sys.executable, SERVER, "http"], stdout=subprocess.PIPE) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            await start(servers, root, s=McpServerConfig(url=url, headers={"X-Token": "${OWN}"}))
            assert (await call("header", name="x-token")).text == "mine"
            outcome = await call("die")
        finally:
            process.kill()
    assert outcome.is_error
    assert "MCP server s" in outcome.text


async def test_an_sse_server_is_reached_whether_or_not_its_entry_says_so(servers, call, root):
    with subprocess.Popen([sys.executable, SERVER, "sse"], stdout=subprocess.PIPE) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/sse"
            for kind in ("sse", None):
                entry = McpServerConfig(type=kind, url=url, headers={"X-Token": "${OWN}"})
                await start(servers, root, s=entry)
                assert (await call("header", name="x-token")).text == "mine"
            await start(servers, root, s=McpServerConfig(url=f"{url}/sk-SECRET"))
        finally:
            process.kill()
    (problem,) = servers.problems()
    assert "HTTP 404" in problem
    assert "SECRET" not in problem


async def test_the_folder_and_env_file_apply_and_a_subscription_brings_news(servers, call, root):
    (root / "sub").mkdir()
    (root / ".env").write_bytes('\ufeff# mine\r\nexport A="b c"\r\nGIVEN=loses\r\n'.encode())
    await start(servers, root, s=replace(STDIO, cwd="sub", env_file=".env"))
    assert [(await call("env.get", name=it)).text for it in ("A", "GIVEN")] == ["b c", "mine!"]
    assert (await call("grow")).text == str(root / "sub")
    await until(lambda: "mcp__s__extra" in servers.by_name["s"].tools)
    assert (await call("extra")).text == "grown"


async def test_a_silent_server_holds_nothing_up_and_ends_with_tare(servers, root):
    servers.sync({"slow": SILENT}, root, frozenset())
    await until(lambda: running_in(root))
    await servers.settle(0.01)
    assert (servers.starting(), servers.by_name["slow"].tools) == ({"slow"}, None)
    await servers.close()
    assert not running_in(root)


async def test_a_server_that_never_answers_is_given_up(servers, root, monkeypatch):
    monkeypatch.setattr(mcp, "START_SECONDS", 0.1)
    await start(servers, root, slow=SILENT)
    assert "did not answer" in servers.problems()[0]


async def test_a_broken_server_is_named_with_its_cause(servers, root):
    await start(
        servers,
        root,
        a=McpServerConfig(command="./absent"),
        b=McpServerConfig(command=sys.executable, args=("-c", "raise SystemExit('no token')")),
        c=McpServerConfig(),
        d=McpServerConfig(command="true", args=("${MINE_KEY}",)),
        e=McpServerConfig(url="example/mcp"),
        f=McpServerConfig(command="true", env_file="none.env"),
    )
    causes = ["absent", "no token", "neither a command nor a url", "MINE_KEY is not set"]
    causes += ["does not start with http", "none.env, is missing"]
    for problem, cause in zip(servers.problems(), causes, strict=True):
        assert cause in problem


def test_tool_names_are_valid_everywhere_and_distinct():
    pairs = [
        ("a", "b.c"),
        ("a", "b_c"),
        ("é", "x" * 99),
        ("é", "x" * 100),
        ("a__b", "c"),
        ("a", "b__c"),
    ]
    names = {tool_name(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)
