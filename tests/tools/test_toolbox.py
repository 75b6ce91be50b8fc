import subprocess
import sys

import pytest

from tare.agent.delegation.tool import Delegate
from tare.schema.ports import Diagnostic
from tare.tools.arguments import ToolArguments
from tare.tools.tool import FreeTool
from tests.tools.bench import KEY


def test_listing_the_tools_imports_nothing_heavy():
    code = (
        "import sys, tare.tools.mcp.servers; from tare.tools.toolbox import Toolbox;"
        "[tool.spec for tool in Toolbox().tools()]; print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "tare.tools.builtin.bash" in loaded
    assert not loaded & {"tree_sitter", "mcp", "psutil", "PIL", "regex", "pathspec"}


def test_a_definition_has_no_references_titles_or_nulls(bench):
    assert bench.tool("todo").spec.parameters["properties"]["items"]["items"] == {
        "type": "object",
        "properties": {
            "text": {"type": "string"},
            "status": {"type": "string", "enum": ["pending", "doing", "done"]},
        },
        "required": ["text", "status"],
    }
    assert bench.tool("read").spec.parameters["properties"]["limit"] == {"type": "integer"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ('{"path": "a', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('["a"]', "not an object"),
        ("", "missing required field `path`"),
        ('{"path": "a", "lines": 1}', "unknown field `lines`"),
        ('{"path": "a", "limit": "many"}', "got `str` - at `limit`"),
    ],
    ids=range(6),
)
async def test_bad_arguments_are_answered_with_the_right_call(bench, arguments, cause):
    outcome = await bench.run(bench.tool("read"), arguments)
    assert outcome.is_error
    assert cause in outcome.text
    assert "{path, offset?, limit?, definition?}" in outcome.text


async def test_null_stands_for_a_missing_argument_and_a_lone_surrogate_is_replaced(bench):
    assert (await bench.bash("echo \ud83d", timeout=None)).text == "\ufffd\n"


async def test_a_fault_in_a_tool_is_an_error_result_and_leaks_no_key(bench, caplog):
    class Faulty(FreeTool[ToolArguments]):
        name, effect, description, Arguments = "faulty", "other", "", ToolArguments

        async def act(self, arguments, scope):
            raise KeyError(KEY)

    outcome = await bench.run(Faulty(), "{}")
    assert outcome.is_error
    assert "KeyError" in outcome.text
    assert KEY not in outcome.text + caplog.text


async def test_long_output_is_cut_to_head_and_tail_and_kept_whole(bench):
    outcome = await bench.bash("seq 10000")
    assert outcome.text.startswith("1\n2\n")
    assert outcome.text.endswith("9999\n10000\n")
    assert "recall" in outcome.text
    assert len(outcome.text) < 4100
    assert bench.blobs[outcome.whole].split() == [b"%d" % n for n in range(1, 10001)]


async def test_a_key_reaches_no_result_stream_blob_diff_or_question(bench):
    bench.put("a.txt", f"{KEY}\nold\n" + f"😀{KEY}" * 20_000)
    outcomes = [await bench.bash("cat a.txt"), await bench.edit("a.txt", "old", "new")]
    everything = repr((outcomes, bench.blobs, "".join(bench.streamed), bench.asked))
    assert "[redacted]" in outcomes[1].diff
    assert KEY[:10] not in everything
    assert KEY[-10:] not in everything


async def test_the_users_own_command_never_asks_but_is_redacted(bench):
    bench.mode = "plan"
    outcome = await bench.own_command(f"touch a; echo {KEY}; exit 3")
    assert (outcome.text, outcome.exit_code) == ("[redacted]\n[Exit code 3.]", 3)
    assert (bench.root / "a").exists()
    assert not bench.asked


async def test_todo_gives_markdown_task_lines(bench):
    items = [{"text": f"a\n{state}", "status": state} for state in ("done", "doing", "pending")]
    outcome = await bench.call("todo", items=items)
    assert outcome.text == "- [x] a done\n- [ ] a doing (in progress)\n- [ ] a pending"


async def test_diagnostics_come_from_the_editor_and_leave_out_secret_files(bench):
    assert "No editor" in (await bench.call("diagnostics")).text
    bench.editor.lint = lambda path: [
        Diagnostic(path=str(bench.root / name), line=2, severity=severity, message="bad")
        for name, severity in [("a.py", "error"), ("b.py", "hint"), (".env", "error")]
    ]
    assert (await bench.call("diagnostics")).text == "a.py:2: error: bad"


def test_only_calls_that_change_nothing_may_run_side_by_side(bench):
    assert bench.tool("grep").read_only({"pattern": "a"})
    assert bench.tool("bash").read_only({"command": "ls | wc -l"})
    assert not bench.tool("bash").read_only({"command": "ls > a"})
    assert not bench.tool("bash").read_only({"command": 5})
    assert not bench.tool("edit").read_only({})


@pytest.mark.parametrize("write", [True, "true", "yes", 1, "maybe", None, False, "false"])
def test_read_only_is_judged_on_the_arguments_that_the_tool_gets(write):
    reads = Delegate(None).read_only({"task": "a", "write": write})
    assert reads == (write in (None, False, "false"))
