"""Permission rules, with the meaning that Claude Code's docs give them."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from tare.config.settings import load, trust
from tare.tools.permissions.rules import unreadable


def rules(where, **permissions):
    (where / ".claude").mkdir(exist_ok=True)
    (where / ".claude/settings.json").write_text(json.dumps({"permissions": permissions}))


async def call(bench, tool, **arguments):
    scope = replace(bench.scope, rules=load(bench.root).customs.rules)
    return await bench.run(bench.tool(tool), json.dumps(arguments), scope)


@pytest.mark.parametrize(
    ("rule", "command", "free"),
    [
        ("Bash(touch:*)", "touch a", True),
        ("Bash(touch *)", "touch a && ls", True),
        ("Bash(touch *)", "touchy a", False),
        ("Bash(touch *)", "touch a; mkdir b", False),
        ("Bash(touch *)", "touch $(mkdir b)", False),
        ("Bash(touch *)", "touch .git/hooks/x", False),
        ("Bash(touch a)", "touch a", True),
        ("Bash(touch a)", "touch a b", False),
        ('Bash(touch "a b")', 'touch "a b"', True),
        ("Bash(touch * b)", "touch a b", True),
        ("Bash(find *)", "find . -delete", False),
        ("Bash", "mkdir b > c", True),
    ],
)
async def test_allowed_commands(bench, rule, command, free):
    rules(Path.home(), allow=[rule])
    bench.answer = "deny"
    await call(bench, "bash", command=command)
    assert bool(bench.asked) != free


@pytest.mark.parametrize(
    ("rule", "command", "denied"),
    [
        ("Bash(touch:*)", "ls && /usr/bin/touch a", True),
        ("Bash(touch *)", "bash -c 'env A=1 touch a'", True),
        ("Bash(git push *)", "git -C . push", True),
        ("Bash(* --force)", "echo $(mkdir a --force)", True),
        ("Bash(touch a)", "touch a b", False),
        ("Bash(touch deploy:*)", "ls && touch deploy:prod", True),
        ("Bash(touch deploy:*)", "touch deployed", False),
        ("Bash", "ls", True),
        ("Read(./private/**)", "cat private/*", True),
        ("Read(notes.txt)", "cd private && cat < notes.txt", True),
        ("Edit(/private/**)", "echo x > private/new", True),
        ("Edit(/private/**)", "cat private/notes.txt", False),
    ],
)
async def test_denied_commands_need_no_trust_and_beat_all_else(bench, rule, command, denied):
    bench.put("private/notes.txt", "x")
    rules(Path.home(), allow=["Bash"])
    rules(bench.root, deny=[rule])
    bench.mode = "auto"
    assert (f"denies {rule}" in (await call(bench, "bash", command=command)).text) == denied


@pytest.mark.parametrize(
    "pattern", ["./private/**", "private", "/private/*.txt", "*.txt", "/{}/**"]
)
async def test_a_denied_file_is_reached_by_no_tool(bench, pattern):
    (bench.root / "link").symlink_to(bench.put("private/notes.txt", "hidden words"))
    rules(bench.root, deny=[f"Read({pattern.format(bench.root / 'private')})"])
    outcomes = [
        await call(bench, "read", path="private/notes.txt"),
        await call(bench, "read", path="link"),
        await call(bench, "edit", path="private/notes.txt", old_text="hidden word5", new_text="x"),
        await call(bench, "edit", path="private/notes.txt", old_text="hidden", new_text="x"),
    ]
    assert all("denies" in it.text for it in outcomes)
    assert (await call(bench, "grep", pattern="hidden")).text == "No matches."


async def test_a_projects_allow_rules_wait_for_trust_and_ask_beats_them(bench):
    rules(bench.root, allow=["Edit(src/**)"], ask=["Edit(*.lock)"])
    await call(bench, "write", path="src/a", content="")
    assert load(bench.root).ignored == ("allow Edit(src/**)",)
    trust(bench.root, True)
    for name in ("src/b", "src/b.lock", "c"):
        await call(bench, "write", path=name, content="")
    assert [it.title.partition("?")[0] for it in bench.asked] == [
        "Create src/a",
        "Allow this call of write",
        "Create c",
    ]


async def test_only_a_rule_that_names_the_place_allows_a_read_outside(bench):
    (Path.home() / "a.txt").write_text("a")
    for rule, asked in (("Read(~/*.txt)", 0), ("Read", 1)):
        rules(Path.home(), allow=[rule])
        await call(bench, "read", path="~/a.txt")
        assert len(bench.asked) == asked


async def test_a_denied_host_is_never_reached(bench):
    rules(bench.root, deny=["WebFetch(domain:*.invalid)"])
    assert "denies" in (await call(bench, "fetch", url="http://a.INVALID./x")).text


@pytest.mark.parametrize(
    "saved",
    [
        b'\xef\xbb\xbf{"permissions":\r\n{"deny": ["Bash"]}}',
        b'// mine\n{"permissions": {"deny": ["Bash",]},}',
        b'{"permissions": {"deny": "Bash"}}',
        b'{"permissions": {"deny": ["Bash"]}',
        b'{"permissions": [{"deny": ["Bash"]}]}',
        '{"permissions": {"deny": ["Bash"]}}'.encode("utf-16"),
    ],
)
async def test_a_restriction_holds_however_its_file_is_saved(bench, saved):
    bench.put(".claude/settings.json", saved)
    bench.mode, bench.answer = "auto", "deny"
    outcome = await call(bench, "bash", command="touch a")
    assert "settings.json" in outcome.text + "".join(it.title for it in bench.asked)
    assert not (bench.root / "a").exists()


def test_a_restriction_that_cannot_be_kept_is_a_warning(root):
    guard = {"PreToolUse": [{"hooks": [{"type": "prompt", "prompt": "Safe?"}]}]}
    whole = {"permissions": {"deny": ["Bash(rm"]}, "hooks": guard, "theme": "dark"}
    (root / ".claude").mkdir()
    (root / ".claude/settings.json").write_text(json.dumps(whole))
    settings = load(root)
    assert ["Bash(rm" in it or "PreToolUse" in it for it in settings.problems] == [True, True]
    assert "theme" in settings.customs.passed_over[0]


def test_a_comment_or_an_empty_event_among_the_hooks_spoils_nothing(root):
    guard = [{"hooks": [{"type": "command", "command": "true", "timeout": None}]}]
    hooks = {"_comment": "Mine", "Stop": None, "PreToolUse": guard}
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    settings = load(root)
    assert [it.event for it in settings.customs.hooks] == ["PreToolUse"]
    assert settings.problems == settings.customs.rules == ()


@pytest.mark.parametrize("pattern", ["../sib/**", "./../sib/*.txt", "/../sib", "../"])
async def test_a_denied_path_may_lie_above_the_project(bench, pattern):
    (bench.root.parent / "sib").mkdir()
    (bench.root.parent / "sib/a.txt").write_text("hidden words")
    rules(bench.root, deny=[f"Read({pattern})"])
    assert "denies" in (await call(bench, "bash", command="cp ../sib/a.txt b")).text


@pytest.mark.parametrize("pattern", ["./app/private/**", "app/private", "/app/*/a", "private"])
def test_the_repositorys_restrictions_reach_a_workspace_below_its_top(root, pattern):
    (root / ".git").mkdir()
    (app := root / "app").mkdir()
    rules(root, deny=[f"Read({pattern})"], allow=["Bash"])
    trust(app, True)
    found = load(app).customs.rules
    assert [it.effect for it in found] == ["deny"]
    assert [unreadable(found, app)(app / name) for name in ("private/a", "b")] == [True, False]
    assert unreadable(found, app)(root / "private/a") == (pattern == "private")


@pytest.mark.parametrize(
    ("whole", "warns"),
    [
        ({"sandbox": {"filesystem": {"denyRead": ["~/private"]}}}, True),
        ({"sandbox": {"enabled": True, "filesystem": {"denyRead": []}}}, False),
        ({"deniedMcpServers": [{"serverName": "a"}]}, True),
        ({"env": {"DISABLE_TELEMETRY": "1"}}, False),
    ],
)
def test_another_setting_that_restricts_is_a_warning(root, whole, warns):
    (root / ".claude").mkdir()
    (root / ".claude/settings.json").write_text(json.dumps(whole))
    assert bool(load(root).problems) == warns


def test_a_server_that_is_off_in_claude_code_is_off(root):
    (root / ".claude").mkdir()
    (root / ".claude/settings.local.json").write_text('{"disabledMcpjsonServers": ["a"]}')
    (root / ".mcp.json").write_text(json.dumps({it: {"command": "true"} for it in "ab"}))
    trust(root, True)
    assert [it.disabled for it in load(root).config.mcp_servers.values()] == [True, False]
