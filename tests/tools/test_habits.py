"""Calls as Claude Code and Codex define them, by those agents' published tool schemas."""

import pytest

from tare.tools.claude_calls import given_in


async def test_claude_codes_file_calls_work(bench):
    await bench.call("write", file_path="a.txt", content="one\ntwo\n")
    await bench.call("edit", file_path="a.txt", old_string="one", new_string="1")
    await bench.call("edit", file_path="a.txt", edits=[{"old_string": "two", "new_string": "2"}])
    assert (await bench.call("read", file_path=str(bench.root / "a.txt"))).text == "1\t1\n2\t2"


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"command": "ls", "description": "List"}, {"command": "ls"}),
        ({"cmd": "ls", "timeout_ms": 1500}, {"command": "ls", "timeout": 1.5}),
        ({"cmd": "a", "yield_time_ms": 9, "max_output_tokens": 9, "tty": False}, {"command": "a"}),
        ({"command": ["bash", "-lc", "a | b"]}, {"command": "a | b"}),
        ({"command": ["echo", "a b"]}, {"command": "echo 'a b'"}),
        ({"command": "a", "description": "", "timeout": 120000}, {"command": "a", "timeout": 120}),
        ({"command": "a", "description": "", "timeout": 3000}, {"command": "a", "timeout": 3000}),
        ({"command": "a", "timeout": 36000}, {"command": "a", "timeout": 36000}),
        ({"command": "a", "run_in_background": True}, {"command": "a", "background": True}),
        (
            {"cmd": "a", "sandbox_permissions": "require_escalated", "justification": "why"},
            {"command": "a", "unsandboxed": True, "reason": "why"},
        ),
    ],
)
def test_a_commands_arguments_keep_their_meaning(bench, given, meant):
    assert given_in(bench.tool("bash").parse(given)) == meant


async def test_a_command_runs_in_the_folder_that_it_names(bench):
    bench.put("sub dir/a.txt", "inside")
    assert (await bench.bash("cat a.txt", workdir="sub dir")).text == "inside"
    assert "Did you mean sub dir?" in (await bench.bash("ls", workdir="subdir")).text


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("grep", {"pattern": "a", "multiline": True}),
        ("grep", {"pattern": "a", "type": "cobol"}),
        ("grep", {"pattern": "a", "output_mode": ["count"]}),
        ("read", {"path": "a", "pages": "1-3"}),
        ("read", {"path": "a", "file_path": "b"}),
        ("bash", {"command": "ls", "env": {"A": "1"}}),
        ("bash", {"command": [1]}),
        ("bash", {"command": "ls", "tty": True}),
        ("grep", {"pattern": "a", "offset": 5}),
        ("todo", {"todos": "a"}),
    ],
)
async def test_what_would_change_the_result_is_never_ignored(bench, tool, arguments):
    assert (await bench.call(tool, **arguments)).text.startswith("Invalid arguments")


async def test_both_agents_checklists_work(bench):
    claude = [{"content": "a", "status": "in_progress", "activeForm": "Doing a"}]
    assert (await bench.call("todo", todos=claude)).text == "- [ ] a (in progress)"
    codex = [{"step": "a", "status": "completed"}]
    assert (await bench.call("todo", plan=codex, explanation="x")).text == "- [x] a"


def test_no_habit_is_advertised(bench):
    names = {name for tool in bench.toolbox.tools() for name in tool.spec.parameters["properties"]}
    assert not names & {"file_path", "workdir", "before", "after", "output_mode"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"output_mode": "files_with_matches"}, "a.py\nb.txt"),
        ({"output": "files", "glob": "*.py,*.txt", "offset": 0}, "a.py\nb.txt"),
        ({"output": "files", "glob": "*.js **/b.*"}, "b.txt"),
        ({"output": "files", "glob": "*.{py,js}"}, "a.py"),
        ({"output": "counts", "ignore_case": True}, "a.py:3\nb.txt:1"),
        ({"-i": True, "-n": True, "type": "py"}, "a.py:1:hit\na.py:2:HIT\na.py:6:hit"),
        ({"-A": 1}, "a.py:1:hit\na.py-2-HIT\n--\na.py:6:hit\n--\nb.txt:1:hit"),
        (
            {"-B": 4, "path": "a.py"},
            "a.py:1:hit\na.py-2-HIT\na.py-3-\na.py-4-\na.py-5-\na.py:6:hit",
        ),
        (
            {"output": "files", "head_limit": 1},
            "a.py\n[Stopped at 1 files. Narrow the pattern, path or glob.]",
        ),
    ],
)
async def test_grep_gives_what_ripgrep_would(bench, arguments, expected):
    bench.put("a.py", "hit\nHIT\n\n\n\nhit\n")
    bench.put("b.txt", "hit\n")
    assert (await bench.call("grep", pattern="hit", **arguments)).text == expected


async def test_a_list_may_come_as_json_text(bench):
    await bench.call("write", path="a.txt", content="one\n")
    await bench.call("edit", path="a.txt", edits='[{"old_string": "one", "new_string": "1"}]')
    assert (bench.root / "a.txt").read_text() == "1\n"


@pytest.mark.parametrize("command", ["apply_patch <<'EOF'\nx\nEOF", ["apply_patch", "x"]])
async def test_a_patch_that_is_given_to_the_shell_is_pointed_to_its_tool(bench, command):
    assert "Use the tool" in (await bench.call("bash", command=command)).text
