"""How the tools of MCP servers reach the model, and what comes back from them."""

import base64
import io
import json
import sys

import psutil
import pytest
from PIL import Image

from tare.config import settings as config
from tare.runtime import workbench
from tare.schema.errors import TareError
from tests.conftest import REPOSITORY

MODELS = ["anthropic/claude-sonnet-5-6", "openai/gpt-6-sol", "local/gemini-3-pro"]
NOUNS = "issue pull_request release branch webhook label milestone team project workflow"
NOUNS += " artifact deployment comment review discussion gist package runner secret environment"
VERBS = "list get create update delete search archive restore transfer subscribe_to"


def tool(name, description="Does it.", **properties):
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": description, "inputSchema": schema}


def text(words):
    return {"type": "text", "text": words}


def described(kind, words):
    return {"type": kind, "description": words}


# Shaped after a code host's API, at about 130 tokens each.
MANY = [
    tool(
        f"{verb}_{noun}",
        f"{verb.capitalize()} a {noun} in a repository. Needs access to that repository.",
        owner=described("string", "The account that owns the repository"),
        repo=described("string", "The name of the repository"),
        state={"type": "string", "enum": ["open", "closed", "all"]},
        **{"page[size]": described("integer", "Results on a page, at most 100")},
    )
    for noun in NOUNS.split()
    for verb in VERBS.split()
]
FEW = [tool("one"), tool("two")]


@pytest.fixture
def serve(home, monkeypatch):
    monkeypatch.setattr(workbench, "_MCP_WAIT_SECONDS", 120)
    servers = {}

    def add(name="s", entry=(), **script):
        (home / f"{name}.json").write_text(json.dumps(script))
        args = [str(REPOSITORY / "tests/tools/scripted_server.py"), str(home / f"{name}.json")]
        servers[name] = {"command": sys.executable, "args": ["-I", "-S", *args], **dict(entry)}
        (home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))

    return add


@pytest.fixture
def run(tare, fake):
    async def results(*calls):
        """Each in a step of its own."""
        before = len(tare.texts("toolResult"))
        for call in calls:
            fake.say(calls=[call])
        await tare.send("Go.")
        return tare.texts("toolResult")[before:]

    return results


def by_envelope(name, **arguments):
    return "call_tool", {"name": name, "arguments": arguments}


def offered(request):
    return [it.get("function", it)["name"] for it in request.body["tools"]]


def assert_prefix_held(requests):
    def head(request):
        body = request.body
        return body["tools"], body.get("system"), body.get("instructions")

    assert all(head(it) == head(requests[0]) for it in requests)
    if requests[0].api == "chat":
        assert all(it.body["messages"][0] == requests[0].body["messages"][0] for it in requests)


async def test_with_no_server_nothing_of_mcp_is_sent(tare, fake):
    await tare.send("Hello")
    assert "MCP" not in fake.requests[0].text


@pytest.mark.parametrize("model", MODELS)
async def test_200_tools_cost_a_tenth_and_load_on_demand(tare, fake, home, serve, run, model):
    fake.configure(home, model)
    await tare.send("Go.")
    bare = fake.requests.pop()
    everything = json.loads(json.dumps(bare.body))
    for each in MANY:
        copy = json.loads(json.dumps(everything["tools"][0]))
        copy.pop("cache_control", None)
        spec = copy.get("function", copy)
        spec.update(name=f"mcp__s__{each['name']}", description=each["description"])
        schema = json.loads(json.dumps(each["inputSchema"]).replace("page[size]", "page_size"))
        spec["input_schema" if "input_schema" in spec else "parameters"] = schema
        everything["tools"].append(copy)
    serve(tools=MANY)
    await tare.new()
    found, called, direct = await run(
        ("load_tools", {"query": "archive webhooks"}),
        by_envelope("mcp__s__archive_webhook", page_size=3),
        ("mcp__s__get_gist", {"repo": "r"}),
    )
    floor = bare.usage.input
    assert fake.requests[0].usage.input - floor <= (fake.check(bare.api, everything) - floor) / 10
    assert all(each["name"] in fake.requests[0].text for each in MANY)
    assert found.startswith("## mcp__s__archive_webhook\n")
    assert called == 'archive_webhook got {"page[size]": 3}'
    assert direct == 'get_gist got {"repo": "r"}'
    assert [it["tool"] for it in tare.approvals] == ["mcp__s__archive_webhook", "mcp__s__get_gist"]
    assert_prefix_held(fake.requests)


async def test_a_lost_definition_comes_back_with_a_failure(tare, serve, run):
    serve(tools=MANY, results={"get_gist": {"content": [text("bad")], "isError": True}})
    _, failed = await run(("load_tools", {"name": "get_gist"}), by_envelope("mcp__s__get_gist"))
    assert failed == "bad"
    assert (await tare.inspect())["servers"][0]["label"] == "MCP: s (1 of 200 indexed tools loaded)"
    await tare.exclude((await tare.block("toolResult", "loaded mcp__s__get_gist"))["id"])
    assert "0 of 200" in (await tare.inspect())["servers"][0]["label"]
    failed, fine = await run(by_envelope("mcp__s__get_gist"), by_envelope("get_team"))
    assert "The name of the repository" in failed
    assert fine == "get_team got {}"


@pytest.mark.parametrize("model", MODELS)
async def test_a_changed_list_is_followed_with_the_prefix_intact(fake, home, serve, run, model):
    fake.configure(home, model)
    later = [tool("two", "Now different.", **{"a[]": {"type": "array"}}), tool("three", "Is new.")]
    serve(tools=FEW, results={"one": {"content": [text("done")], "then": later}})
    _, new, changed, gone = await run(
        ("mcp__s__one", {}),
        ("mcp__s__three", {}),
        by_envelope("mcp__s__two", a=[1]),
        ("mcp__s__one", {}),
    )
    assert (new, changed) == ("three got {}", 'two got {"a[]": [1]}')
    assert gone.startswith("There is no tool named mcp__s__one")
    for told in ("three: Is new.", "No longer available: mcp__s__one", "for: mcp__s__two"):
        assert told in fake.requests[1].text
    assert_prefix_held(fake.requests)


async def test_a_late_server_joins_without_a_rewrite(tare, fake, root, serve, run, monkeypatch):
    monkeypatch.setattr(workbench, "_MCP_WAIT_SECONDS", 0)
    serve(tools=FEW, instructions="Count first.", waits_for="go")
    await tare.send("Hello")
    (root / "go").touch()
    assert await run(("mcp__s__one", {})) == ["one got {}"]
    assert "Count first." in fake.requests[-1].text
    assert_prefix_held(fake.requests)
    assert (await tare.block("instruction", "MCP s: instructions"))["sentTokens"]
    assert [it["id"] for it in (await tare.inspect())["servers"]] == ["s"]


@pytest.mark.parametrize(
    ("tools", "target", "name"),
    [
        (FEW, "tool:mcp__s__one", "mcp__s__one"),
        (FEW, "s", "mcp__s__one"),
        (MANY, "s", "mcp__s__get_gist"),
        (MANY, "mcp-index:s", "mcp__s__get_gist"),
    ],
    ids=["tool", "small server", "large server", "index"],
)
async def test_an_exclusion_holds_by_every_route(tare, fake, serve, run, tools, target, name):
    serve(tools=tools, instructions="Mind the gap.")
    serve("other", tools=[tool("kept")])
    await tare.inspect()
    await tare.exclude(target)
    routes = [(name, {}), by_envelope(name), ("load_tools", {"name": [name]})]
    assert all(it.startswith("There is no tool named") for it in await run(*routes))
    assert name.removeprefix("mcp__s") not in fake.requests[0].text
    assert ("Mind the gap." in fake.requests[0].text) == (target != "s")

    fake.say(calls=[("delegate", {"task": "Try.", "write": True})])
    fake.say(calls=routes)
    fake.say("Could not.")
    await tare.send("Delegate.")
    assert fake.requests[-2].text.count("There is no tool named") == 3
    assert name.removeprefix("mcp__s") not in fake.requests[-3].text
    assert not tare.approvals

    await tare.include(target)
    assert " got {}" in (await run(by_envelope(name)))[0]


async def test_an_excluded_server_adds_nothing_later(tare, fake, serve, run):
    serve(tools=FEW)
    await tare.send("Hello")
    await tare.exclude("s")
    serve(tools=[*FEW, tool("three")], instructions="Mind the gap.")
    await tare.restart()
    assert (await run(("mcp__s__three", {})))[0].startswith("There is no tool named")
    assert "MCP" not in fake.requests[-1].text


async def test_a_summary_leaves_the_index_and_the_tools_in_reach(tare, fake, serve, run):
    serve(tools=MANY)
    await run(("load_tools", {"query": "gist"}), ("load_tools", {"query": "team"}))
    await tare.send("Thanks.")
    fake.say("They looked at some tools.")
    await tare.compact()
    assert await run(by_envelope("mcp__s__get_gist")) == ["get_gist got {}"]
    assert "## mcp__s__get_gist" not in fake.requests[-1].text
    assert "subscribe_to_runner" in fake.requests[-1].text


async def test_rules_and_modes_see_through_the_envelope(tare, fake, root, serve, run):
    serve(tools=MANY, entry={"disabledTools": ["delete_*"]})
    config.allow_tool(root, "mcp__s__get_gist")
    config.allow_tool(root, "call_tool")
    tare.answer = "deny"
    allowed, denied, disabled, own, torn = await run(
        by_envelope("mcp__s__get_gist"),
        by_envelope("mcp__s__get_team"),
        by_envelope("mcp__s__delete_team"),
        by_envelope("bash", command="true"),
        ("call_tool", {"name": "mcp__s__get_gist", "arguments": "{"}),
    )
    assert allowed == "get_gist got {}"
    assert "denied" in denied
    assert all(it.startswith("There is no tool named") for it in (disabled, own))
    assert "not valid JSON" in torn

    fake.say(calls=[("delegate", {"task": "Only read."})])
    fake.say(calls=[("mcp__s__get_gist", {}), by_envelope("mcp__s__get_gist")])
    fake.say("Could not.")
    await tare.send("Delegate.")
    assert fake.requests[-2].text.count("There is no tool named") == 2
    await tare.send("/mode plan")
    assert "plan mode" in (await run(by_envelope("mcp__s__get_gist")))[0]


async def test_one_bad_tool_costs_neither_the_request_nor_its_server(tare, fake, serve):
    odd = [
        {"name": "bare"},
        {"name": "loose", "inputSchema": {"required": True}, "outputSchema": {"type": "array"}},
        {"name": "wrong", "inputSchema": {"type": "string"}},
        {"name": "task", "execution": {"taskSupport": "required"}},
        {"description": "nameless"},
        7,
    ]
    serve(tools=[*odd, *FEW], prompts="broken")
    await tare.send("Hello")
    served = [it.removeprefix("mcp__s__") for it in offered(fake.requests[0]) if "__" in it]
    assert served == ["bare", "loose", "one", "two"]
    await tare.until(lambda: "prompts could not be listed" in str(tare.status["warnings"]))
    assert "the tool wrong is left out" in tare.status["warnings"][0]


async def test_nothing_of_a_result_is_dropped(tare, fake, serve, run):
    def png(width):
        Image.new("RGB", (width, 2)).save(data := io.BytesIO(), "PNG")
        whole, damaged = data.getvalue(), b"\0\0\0\1tEXtxBAD!"
        return base64.b64encode(whole[:33] + damaged + whole[33:]).decode()

    parts = [
        text("2 orders"),
        {"type": "image", "data": png(3), "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "a:b", "blob": png(5), "mimeType": "image/png"}},
        {"type": "resource", "resource": {"uri": "a:c", "blob": "Y3N2LHRleHQ="}},
        {"type": "resource_link", "uri": "a:d", "name": "Report", "description": "By month"},
        {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
        {"type": "hologram", "depth": 3},
    ]
    results = {
        "one": {"content": parts, "structuredContent": {"orders": ["teapot"]}},
        "two": {"content": [text('{\n"a": 1}')], "structuredContent": {"a": 1}},
    }
    serve(tools=FEW, results=results)
    whole, repeated = await run(("mcp__s__one", {}), ("mcp__s__two", {}))
    for kept in ("2 orders", "3×2", "5×2", "csv,text", "a:d", "By month", "wav", "depth", "teapot"):
        assert kept in whole
    assert json.dumps(fake.requests[1].body).count('"type": "image"') == 2
    assert repeated == '{\n"a": 1}'


async def test_prompts_are_commands(tare, fake, root, serve):
    (root / "a.txt").write_text("not for the server to attach")
    wanted = [{"name": "city", "required": True}, {"name": "note"}]
    serve(prompts=[{"name": "weather", "description": "Ask", "arguments": wanted}])
    for typed, arguments in [
        ('"New York" it\'s a "wet" day', {"city": "New York", "note": 'it\'s a "wet" day'}),
        ("note='a b' city=Oslo", {"note": "a b", "city": "Oslo"}),
    ]:
        await tare.send(f"/mcp__s__weather {typed}")
        assert tare.texts("user")[-1] == f"@a.txt {json.dumps(arguments)}"
    assert "not for the server" not in fake.requests[-1].text
    with pytest.raises(TareError, match=r"/mcp__s__weather city \[note\]"):
        await tare.send("/mcp__s__weather")
    (found,) = (await tare.request("tare/chat/complete", {"text": "/weath"}))["items"]
    assert found["text"] == "/mcp__s__weather"
    assert "/mcp__s__weather" in (await tare.send("/help"))["message"]


async def test_resources_are_mentioned(tare, fake, root, serve):
    (root / ".env").write_text("DB_PASSWORD=x7Kq92mPz4Lw81")
    texts = {"db://users": {"text": "Ada x7Kq92mPz4Lw81"}, "db://row/7": {"text": "Seven"}}
    serve(resources=[{"name": "no address"}, {"uri": "db://users", "name": "People"}], texts=texts)
    await tare.send("See @s:db://users, (@s:db://row/7). Not `@s:db://code`, @s:12 or @s:db://no.")
    labels = [it["label"] for it in await tare.blocks("attachment")]
    assert labels == ["s:db://users", "s:db://row/7", "s:db://no (not attached)"]
    assert "s:db://no was not attached" in tare.texts("event")[-1]
    assert all(it in fake.requests[0].text for it in ("Ada [redacted]", "Seven"))
    (found,) = (await tare.request("tare/chat/complete", {"text": "a @s:peo"}))["items"]
    assert found["text"] == "@s:db://users"


async def test_the_menu_shows_restarts_and_switches_off(tare, fake, root, serve):
    async def states():
        return {it["label"]: it["detail"] for it in (await tare.send("/mcp"))["menu"]["items"]}

    serve(tools=FEW)
    serve("broken", entry={"cwd": "missing"})
    shown = await states()
    weight = (await tare.inspect())["servers"][0]["sentTokens"]
    assert shown["s"] == f"running · 2 tools · {weight} tokens"
    assert shown["broken"].startswith("not running")
    assert "is no folder" in shown["broken"]
    (process,) = (it for it in psutil.Process().children() if "s.json" in str(it.cmdline()))
    process.kill()
    assert (await states())["s"].startswith("not running")
    (root / "missing").mkdir()
    actions = {it["label"]: it["send"] for it in (await tare.send("/mcp broken"))["menu"]["items"]}
    assert (await tare.send(actions["Restart"]))["message"] == "broken is running."

    await tare.send("/mcp off s")
    await tare.restart()
    await tare.send("Hello")
    assert "mcp__s__one" not in offered(fake.requests[-1])
    assert (await states())["s"] == "off"
    assert (await tare.send("/mcp on s"))["message"] == "s is running."
    with pytest.raises(TareError, match="There are: broken, s"):
        await tare.send("/mcp restart nobody")


@pytest.mark.parametrize("code", [-32000, -32600, -32602])
async def test_a_programs_error_fails_one_call_and_gives_its_detail(serve, run, code):
    serve(tools=FEW, errors={"one": {"code": code, "message": "No", "data": "at most 50"}})
    assert await run(("mcp__s__one", {})) == ["The MCP server s refused: No: at most 50."]


async def test_a_small_server_beside_a_large_one_has_its_tool_named(tare, fake, serve):
    serve("big", tools=[tool(it["name"]) for it in MANY])
    serve("db", tools=[tool("run_sql")])
    await tare.send("Go.")
    assert "run_sql" in json.dumps(fake.requests[0].body)


async def test_a_table_of_settings_for_tools_is_no_filter(serve, run):
    serve(tools=FEW, entry={"tools": {"one": {"approval_mode": "prompt"}}})
    assert await run(("mcp__s__two", {})) == ["two got {}"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"disabledTools": ["delete_taem", "delete_team"]}, "`disabled_tools` names delete_taem,"),
        ({"enabled_tools": ["get_gsit", "mcp__s__get_team"]}, "`enabled_tools` names get_gsit,"),
        ({"enabled_tools": []}, "`enabled_tools` is empty"),
        ({"disabledTools": ["drop_*", "delete_team"]}, None),
    ],
)
async def test_a_filter_that_misses_is_named(tare, serve, entry, words):
    serve(tools=MANY, entry=entry)
    await tare.new()
    await tare.app.bench.await_all_mcp()
    notices = (await tare.call("tare/context/inspect"))["notices"]
    assert [words in it and ";" not in it for it in notices] == [True] * bool(words)
