import base64
import os

import pytest

from tare.disk.places import workspace_folder
from tare.schema.entries import Outcome
from tare.tools.arguments import ToolArguments
from tare.tools.tool import FreeTool
from tare.workspace.excerpts import withheld_because
from tests.tools.bench import KEY
from tests.tools.test_command_rules import git
from tests.workspace.test_secrets import BODY, PRIVATE_KEY

TOKEN, OTHER = "tok-51Hx9aQz", "marmalade"
PRINT = "sh show.sh"


@pytest.fixture(autouse=True)
def project(bench):
    bench.put(".gitignore", "api/\n")
    bench.put("api/.env", f"PORT=5432\nTOKEN={TOKEN}\n")
    bench.put("show.sh", "cat api/.env")
    bench.mode, bench.answer = "auto", "deny"


async def test_a_value_reaches_no_result_stream_or_blob_by_any_tool(bench):
    bench.put("copy.txt", f"{'x' * 290}{TOKEN}\n")
    outcomes = [
        await bench.bash(f"{PRINT}; seq 5000"),
        await bench.bash(PRINT, background=True),
        await bench.call("read", path="copy.txt"),
        await bench.call("grep", pattern="^x"),
        await bench.edit("copy.txt", "x" * 290, "y"),
    ]
    assert outcomes[0].text.startswith("PORT=5432\nTOKEN=[redacted]\n")
    assert TOKEN[:6] not in repr((outcomes, bench.blobs, "".join(bench.streamed)))
    assert not bench.asked


async def test_a_tool_of_any_kind_knows_the_values_and_cannot_return_them(bench):
    class Foreign(FreeTool[ToolArguments]):
        name, effect, description, Arguments = "mcp__s__t", "run", "", ToolArguments

        async def act(self, arguments, scope):
            return Outcome(text=f"{TOKEN} {scope.secrets >= {TOKEN, KEY}}")

    assert (await bench.run(Foreign(), "{}")).text == "[redacted] True"


@pytest.mark.parametrize("user", ["me", "you", "them"])
async def test_a_value_is_masked_in_a_basic_header(bench, user):
    header = base64.b64encode(f"{user}:{TOKEN}".encode()).decode()
    assert "[redacted]" in (await bench.bash(f"echo {header}")).text


async def test_a_private_key_of_any_name_asks_and_is_masked_line_by_line(bench):
    bench.put("ops/deploy", PRIVATE_KEY)
    assert (await bench.call("read", path="ops/deploy")).is_error
    outcome = await bench.bash("tail -n +2 ops/$(ls ops)")
    assert outcome.text.count("[redacted]") == len(BODY.split())


async def test_values_are_learnt_as_files_come_and_change_and_kept_when_they_go(bench):
    made = await bench.bash("mkdir -p a/b; echo PASSWORD=$((999*999))x | tee a/b/.env")
    assert made.text == "PASSWORD=[redacted]\n"
    bench.put("api/.env", f"TOKEN={OTHER}\n")
    assert (await bench.bash(f"echo {TOKEN} {OTHER}")).text == "[redacted] [redacted]\n"


async def test_committed_versions_are_masked_even_if_the_file_is_gone(bench, root):
    git(root, "init")
    for round_ in range(2):
        old = bench.put("old/secrets.yaml", f"password: {OTHER}{round_}\n")
        key = bench.put("old/deploy", PRIVATE_KEY)
        git(root, "add", "old")
        git(root, "commit", "-m", "Add")
        old.unlink(), key.unlink()
        git(root, "commit", "-am", "Remove")
        text = (await bench.bash("git log -p")).text
        assert text.count("password: [redacted]") == 2 * (round_ + 1)
        assert BODY[:20] not in text


async def test_a_version_that_is_only_staged_is_masked(bench, root):
    git(root, "init")
    bench.put(".env", f"PASSWORD={OTHER}\n")
    git(root, "add", ".env")
    bench.put(".env", "")
    assert "-PASSWORD=[redacted]" in (await bench.bash("git -C . diff")).text


async def test_a_yes_shows_that_file_to_that_call_alone_and_never_a_provider_key(bench):
    bench.put("api/.env", f"TOKEN={TOKEN}\nAPI_KEY={KEY}\n")
    bench.put("web/.env", f"PASSWORD={OTHER}\n")
    bench.answer = "once"
    shown = [
        await bench.call("read", path="api/.env"),
        await bench.bash(f"cd api && cat .env; echo {OTHER}"),
        await bench.bash("cat api/.env", background=True),
        await bench.own_command("cat api/.env"),
    ]
    assert all(TOKEN in it.text and KEY not in it.text and OTHER not in it.text for it in shown)
    assert TOKEN in "".join(bench.streamed)
    bench.mode = "ask"
    assert TOKEN not in (await bench.bash(PRINT)).text
    assert TOKEN not in (await bench.own_command(PRINT)).text


async def test_a_command_still_gets_the_workspaces_values_from_the_environment(bench, monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    assert (await bench.bash("echo ${#TOKEN} $TOKEN")).text == f"{len(TOKEN)} [redacted]\n"


@pytest.mark.parametrize("key", ["lm-studio", "jan-local-1", "marmalade"])
async def test_a_dummy_key_removes_no_variable_that_contains_it(bench, monkeypatch, key):
    monkeypatch.setenv("MINE_KEY", key)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}/opt/{key}/bin")
    monkeypatch.setenv("MODELS", f"/opt/{key}")
    outcome = await bench.bash('echo "$MINE_KEY|${PATH##*:}|$MODELS"')
    assert outcome.text == f"|/opt/{key}/bin|/opt/{key}\n"


async def test_stored_sessions_are_guarded_though_skills_lie_beside_them(bench, root, monkeypatch):
    monkeypatch.setenv("TARE_HOME", str(root / "tare"))
    (root / "api/.env").unlink()
    log = bench.put(workspace_folder(root) / "sessions/a.jsonl", "word excluded\n")
    bench.put("tare/skills/a/SKILL.md", "word\n")
    (root / "link").symlink_to(log)
    commands = ["cat link", "timeout 5 grep -r word", "rg word .", "cd tare; cat */*/*/*.jsonl"]
    commands += ["find . -name '*.jsonl' -exec cat {} +", "find . -type f | xargs grep word"]
    outcomes = [await bench.bash(command) for command in commands]
    outcomes += [await bench.call("read", path=name) for name in (str(log), "link")]
    outcomes += [await bench.call("grep", pattern="word", path=str(log.parent))]
    assert [outcome.is_error for outcome in outcomes] == [True] * 9
    assert withheld_because(root, "link")
    assert (await bench.call("grep", pattern="word")).text == "tare/skills/a/SKILL.md:1:word"
    assert not (await bench.bash("find . -name '*.md' | xargs grep word")).is_error


async def test_a_short_password_is_known_in_base64_and_a_versioned_name_is_no_secret(bench):
    bench.put("api/.env", "DB_PASSWORD=s3cr3tPw\nAPP=shop_worker_v2\nCACHE_KEY=products_list_v2\n")
    shown = await bench.bash("printf s3cr3tPw | base64; echo shop_worker_v2 products_list_v2")
    assert shown.text.startswith("[redacted]")
    assert shown.text.endswith("shop_worker_v2 products_list_v2\n")


@pytest.mark.parametrize("code", [r"\033[K", r"\033[m\033[K", r"X\b", r"\033(B", r"\033]0;a\007"])
async def test_no_code_in_a_value_lets_it_through_while_the_command_runs(bench, code):
    pieces = [TOKEN[at : at + 5] for at in range(0, len(TOKEN), 5)]
    bench.put("print.sh", f"printf '50%%\\r100%%\\n{code.join(pieces)}\\n'")
    await bench.bash("sh print.sh")
    assert "".join(bench.streamed) == "50%\r100%\n[redacted]\n"
