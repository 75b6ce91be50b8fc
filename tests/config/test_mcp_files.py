import json

import pytest

from tare.config import settings as config
from tests.client import as_json

SERVER = '{"type": "stdio", "command": "db", "args": ["http://a//b", "/* é */"]}'


@pytest.fixture(params=["user", "project"])
def file(request, root, home):
    config.trust(root, True)
    return home / "mcp.json" if request.param == "user" else root / ".mcp.json"


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"db": SERVER}}',
        '{"db": SERVER, "$schema": "a.json"}',
        '{"mcp": {"inputs": [], "servers": {"db": SERVER}}}',
        '{"mcp": {"db": SERVER}}',
        '{"inputs": [], "servers": {"db": SERVER}}',
        '{"servers": {"db": {"command": "old"}}, "mcpServers": {"db": SERVER}}',
        '\ufeff// mine\r\n{"servers": { /* one */ "db": SERVER,\r\n},}\r\n// end',
    ],
)
def test_every_usual_form_gives_the_same_server(root, file, text):
    file.write_bytes(text.replace("SERVER", SERVER).encode())
    settings = config.load(root)
    assert settings.problems == ()
    ((name, server),) = settings.config.mcp_servers.items()
    assert (name, server.command, server.args) == ("db", "db", ("http://a//b", "/* é */"))


def test_vs_codes_values_are_understood_or_named(root, file):
    environment = {"PORT": 80, "DEBUG": True, "UNSET": None, "KEY": "${input:key}"}
    server = {"command": "${workspaceFolder}/db", "args": None, "env": environment}
    file.write_text(json.dumps({"servers": {"db": server}}))
    settings = config.load(root)
    found = settings.config.mcp_servers["db"]
    assert found.command == f"{root}/db"
    assert found.env == {"PORT": "80", "DEBUG": "true", "KEY": "${input:key}"}
    (problem,) = settings.problems
    assert "only VS Code" in problem


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"mcpServers": {\n// a\n"b": sk-SECRET}}', "line 3: this is not valid JSON"),
        (b"[]", "lists no servers"),
        (b'{"mcpServers": ["sk-SECRET"]}', "lists no servers"),
        (b'{"name": "sk-SECRET", "tools": {}}', "lists no servers"),
        ("{}".encode("utf-16"), "not UTF-8"),
        pytest.param(b"[" * 40_000, "not valid JSON", id="deep"),
        pytest.param(b"{}" + b"// a\n" * 20_000, "must be plain JSON", id="long"),
        (None, "not a regular file"),
    ],
)
def test_a_broken_file_is_one_warning(root, file, data, cause):
    file.mkdir() if data is None else file.write_bytes(data)
    settings = config.load(root)
    (problem,) = settings.problems
    assert problem.startswith(str(file))
    assert cause in problem
    assert "SECRET" not in problem
    assert settings.config.mcp_servers == {}


@pytest.mark.parametrize(
    "bad", ['"sk-SECRET"', "null", '{"args": "sk-SECRET"}', '{"url": 1}', '{"url": "\\ud800"}']
)
def test_a_bad_server_does_not_cost_the_others(root, file, bad):
    file.write_text(f'{{"mcpServers": {{"bad": {bad}, "db": {SERVER}}}}}', encoding="utf-8")
    settings = config.load(root)
    assert list(settings.config.mcp_servers) == ["db"]
    (problem,) = settings.problems
    assert "“bad” is left out" in problem
    assert "SECRET" not in problem


@pytest.mark.parametrize("text", ['{"db": SERVER}', '{"servers": {"db": SERVER,},}'])
def test_no_form_gets_past_trust(root, text):
    (root / ".mcp.json").write_text(text.replace("SERVER", SERVER), encoding="utf-8")
    settings = config.load(root)
    assert (settings.config.mcp_servers, settings.ignored) == ({}, ("mcpServers.db",))


def loaded(root, file, entry):
    file.write_text(json.dumps({"mcpServers": {"s": entry}}))
    settings = config.load(root)
    server = settings.config.mcp_servers.get("s")
    return server and chosen_in(server), settings.problems


def chosen_in(settings):
    given, usual = as_json(settings), as_json(type(settings)())
    if isinstance(given.get("oauth"), dict):
        given["oauth"] = chosen_in(settings.oauth)
    return {name: value for name, value in given.items() if value != usual[name]}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"serverUrl": "u", "transport": "streamable-http"}, {"url": "u", "type": "http"}),
        ({"transport": {"type": "sse", "url": "u"}}, {"url": "u", "type": "sse"}),
        ({"url": "u", "isActive": False}, {"url": "u", "disabled": True}),
        ({"url": "u", "active": True, "trust": False}, {"url": "u"}),
        ({"url": "u", "timeout": 3600}, {"url": "u", "tool_timeout_sec": 3600}),
        ({"httpUrl": "u", "timeout": 30000}, {"url": "u", "type": "http", "tool_timeout_sec": 30}),
        (
            {"type": "sse", "timeout": 60, "autoApprove": []},
            {"type": "sse", "tool_timeout_sec": 60},
        ),
        (
            {"type": "local", "command": ["a", 1], "environment": {"B": 2}, "enabled": False},
            {"type": "stdio", "command": "a", "args": ["1"], "env": {"B": "2"}, "disabled": True},
        ),
        (
            {"cwd": "${workspaceFolderBasename}", "envFile": ".env", "description": "Mine"},
            {"cwd": "project", "env_file": ".env"},
        ),
        (
            {"includeTools": ["a*"], "disabledTools": ["ab"]},
            {"enabled_tools": ["a*"], "disabled_tools": ["ab"]},
        ),
        (
            {"bearer_token_env_var": "T", "env_http_headers": {"X": "V"}},
            {"headers": {"X": "${V}", "Authorization": "Bearer ${T}"}},
        ),
        (
            {"auth": {"CLIENT_ID": "i", "CLIENT_SECRET": "x", "scopes": ["r"]}},
            {"oauth": {"client_id": "i", "client_secret": "x", "scopes": ["r"]}},
        ),
        (
            {"oauth": {"callbackPort": 81, "scopes": "r w"}},
            {"oauth": {"redirect_uri": "http://localhost:81/callback", "scopes": ["r", "w"]}},
        ),
    ],
)
def test_other_clients_keys_are_honoured(root, file, theirs, ours):
    assert loaded(root, file, theirs) == (ours, ())


@pytest.mark.parametrize(
    ("entry", "starts", "warning"),
    [
        ({"headersHelper": "sk-SECRET"}, True, "runs without `headersHelper`"),
        ({"oauth": {"authServerMetadataUrl": "u"}}, True, "`oauth.authServerMetadataUrl`"),
        ({"inheritEnv": False}, True, "runs without `inheritEnv`"),
        ({"alwaysAllow": ["a"]}, True, "still asks"),
        ({"type": "ws"}, False, "none of stdio, http and sse"),
        ({"sandboxEnabled": True}, False, "asks for a sandbox"),
    ],
)
def test_a_key_that_is_not_honoured_is_named(root, file, entry, starts, warning):
    server, (problem,) = loaded(root, file, {"url": "u", **entry})
    assert bool(server) == starts
    assert warning in problem
    assert "SECRET" not in problem


def test_config_toml_takes_the_same_keys(root, home):
    (home / "config.toml").write_text('[mcpServers.s]\nserverUrl = "u"\ncomand = "x"')
    settings = config.load(root)
    assert settings.config.mcp_servers["s"].url == "u"
    assert "`comand`" in settings.problems[0]


@pytest.mark.parametrize("folder", [".vscode", ".cursor"])
def test_an_editors_file_needs_trust_and_yields_to_the_users_own(root, home, folder):
    (home / "mcp.json").write_text('{"mine": {"command": "own"}}')
    (root / folder).mkdir()
    theirs = {"servers": {"mine": {"command": "other"}, "db": {"command": "db"}}}
    (root / folder / "mcp.json").write_text(json.dumps(theirs))
    assert config.load(root).ignored == ("mcpServers.db",)
    assert list(config.load(root).config.mcp_servers) == ["mine"]
    config.trust(root, True)
    servers = config.load(root).config.mcp_servers
    assert {name: it.command for name, it in servers.items()} == {"mine": "own", "db": "db"}
