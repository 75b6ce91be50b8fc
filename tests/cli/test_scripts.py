"""What `-p` gives a script: events, a result, limits, and completions for its shell."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tare.disk import places
from tare.schema.entries import UserMessage
from tare.schema.models import Usage
from tare.store.archive import Archive

LOOK = [("find", {"pattern": "*"})]
PRICES = '[models."local/small"]\ninput_price = 1\noutput_price = 10'


def test_events_tell_the_run_and_end_in_its_result(model, tare, root):
    tare("-p", "Earlier")
    (root / "old.txt").write_text("one\n")
    calls = [
        ("write", {"path": "new.txt", "content": "made\n"}),
        ("bash", {"command": "echo two >> old.txt; touch gone; echo printed"}),
        ("bash", {"command": "rm gone"}),
        ("read", {"path": ".env"}),
    ]
    model.say("I will change two files.", thinking="Let me see.", calls=calls)
    done = tare("-c", "-p", "Go", "--yes", "--events")
    start, *events, result = map(json.loads, done.stdout.splitlines())

    def text(kind):
        return "".join(it["text"] for it in events if it["type"] == kind)

    assert (start["type"], start["mode"], result["type"]) == ("start", "ask", "result")
    assert (text("user"), text("reasoning")) == ("Go", "Let me see.")
    assert text("text") == "I will change two files.OK."
    assert "Refused (only a chat can approve it)" in text("notice")
    wrote, ran, _, read = {it["id"]: it for it in events if it["type"] == "call"}.values()
    assert (wrote["status"], wrote["work"], wrote["path"]) == ("done", "edit", "new.txt")
    assert "+made" in wrote["diff"]
    assert "printed" in ran["output"]
    assert read["status"] == "refused"
    assert result["filesChanged"] == [
        {"path": "new.txt", "change": "created"},
        {"path": "old.txt", "change": "modified"},
    ]
    billed = [request.usage for request in model.requests[1:]]
    assert result["usage"] == {
        "calls": 2,
        "input": sum(it.input for it in billed),
        "cacheRead": sum(it.cache_read for it in billed),
        "cacheWrite": sum(it.cache_write for it in billed),
        "output": sum(it.output for it in billed),
    }


def test_a_failed_turn_still_gives_its_cost_and_its_files(model, tare, home):
    model.configure(home, "local/small", PRICES)
    calls = [("write", {"path": "a.txt", "content": "a"})]
    model.say(calls=calls, usage=Usage(input=1000, output=100))
    model.say(status=401, error="Revoked")
    done = tare("-p", "Go", "--yes", "--json", status=1)
    result = json.loads(done.stdout)
    assert (result["stopReason"], result["cost"]) == ("error", 0.002)
    assert result["filesChanged"] == [{"path": "a.txt", "change": "created"}]
    assert "tare login" in result["error"]
    assert "tare login" in done.stderr


@pytest.mark.parametrize("wrong", [["--session", "nope"], ["--model", "nope/x"]])
def test_a_run_that_cannot_begin_gives_a_result_too(model, tare, wrong):
    result = json.loads(tare("-p", "Go", "--events", *wrong, status=1).stdout)
    assert (result["type"], result["stopReason"], result["sessionId"]) == ("result", "error", None)
    assert "nope" in result["error"]
    assert result.keys() - {"type"} == tare.json("-p", "Go").keys()


def test_the_context_is_a_results_text(model, tare):
    assert "base instructions" in tare.json("-p", "/context")["text"]


def test_a_run_stops_when_nobody_reads_its_events(model, tare, monkeypatch):
    def say_json(event):
        if getattr(event, "type", None) == "text":
            raise BrokenPipeError
        print(json.dumps(event if isinstance(event, dict) else {}))

    monkeypatch.setattr("tare.cli.one_turn.say_json", say_json)
    model.say("Words that never come to an end", pause=True)
    last = tare("-p", "Go", "--events", status=130).stdout.splitlines()[-1]
    assert json.loads(last)["stopReason"] == "cancelled"


def test_a_model_without_a_price_has_no_cost(model, tare):
    assert tare.json("-p", "Go", "--model", "local/small")["cost"] is None


@pytest.mark.parametrize("limit", [["--max-calls", "3"], ["--max-dollars", "0.005"]])
def test_a_limit_replaces_the_configs_for_one_run(model, tare, home, limit):
    own = "turn_calls = 2" if "calls" in limit[0] else "turn_dollars = 0.003"
    model.configure(home, "local/small", f"{PRICES}\n[permissions]\n{own}")
    config = (home / "config.toml").read_text()
    model.say(calls=LOOK, usage=Usage(input=1000, output=100), times=5)
    done = tare("-p", "Go", "--json", *limit, status=3)
    assert (json.loads(done.stdout)["stopReason"], len(model.requests)) == ("limit", 3)
    assert f"({limit[0]})" in done.stderr
    assert tare.json("-c", "-p", "Go on")["usage"]["calls"] == 2
    assert (home / "config.toml").read_text() == config


def test_a_sub_agents_calls_count_towards_the_limit(model, tare):
    model.say(calls=[("delegate", {"task": "Look around"})])
    model.say(calls=LOOK, times=2)
    assert tare.json("-p", "Go", "--max-calls", "3", status=3)["usage"]["calls"] == 3
    assert len(model.requests) == 3


def test_sub_agents_that_start_together_do_not_pass_the_limit(model, tare):
    model.say(calls=[("delegate", {"task": f"Look at {it}"}) for it in "abcdef"])
    tare("-p", "Go", "--max-calls", "3", status=3)
    assert len(model.requests) == 3


def test_a_file_that_was_changed_back_is_not_listed(model, tare, root):
    (root / "a").write_text("one\n")
    for command in ("echo two > a; touch b", "echo one > a"):
        model.say(calls=[("bash", {"command": command})])
    assert tare.json("-p", "Go", "--yes")["filesChanged"] == [{"path": "b", "change": "created"}]


def test_a_mode_holds_for_one_run_and_is_never_stored(model, tare, root, home):
    model.say(calls=[("bash", {"command": "touch first"})])
    tare("-p", "Go", "--mode", "auto")
    assert '"choice"' not in next(home.rglob("*.jsonl")).read_text()
    model.say(calls=[("bash", {"command": "touch second"})])
    tare("-c", "-p", "Again")
    assert [path.name for path in root.iterdir()] == ["first"]


@pytest.mark.parametrize(
    "wrong", ["--mode=wild", "--max-calls=0", "--max-dollars=nan", "--max-dollars=-1"]
)
def test_a_wrong_flag_is_status_2(tare, wrong):
    assert wrong.partition("=")[0] in tare("-p", "Go", wrong, status=2).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs bash 4.4")
def test_bash_completes_commands_flags_sessions_and_models(model, tare):
    session = tare.json("-p", "Go")["sessionId"]
    typed = ["comp", "--mode p", "context ''", "--model anthropic/claude-son"]
    script = 'eval "$(tare completion bash)"\n' + "".join(
        f"COMPREPLY=(); COMP_WORDS=(tare {words}); COMP_CWORD={len(words.split())}\n"
        '_tare_completion tare; echo "${COMPREPLY[@]}"\n'
        for words in typed
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, environment = [shutil.which("bash"), "-c", script], os.environ | {"PATH": path}
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert lines[:3] == ["compact completion", "plan", session]
    assert "anthropic/claude-sonnet-5-6" in lines[3]


def test_a_script_is_given_no_guessed_weight(model, tare, root):
    log = Archive(places.workspace_folder(root) / "sessions", root).draft()
    log.save([UserMessage(id=n, parent=n - 1 or None, text=f"字{n} " * 30_000) for n in (1, 2)])
    assert "The next request" in tare("-c", "-p", "/exclude 1").stdout


def test_a_piped_diff_applies_to_a_file_with_windows_line_ends(model, tare, root):
    (root / "a.txt").write_bytes(b"one\r\ntwo\r\n")
    model.say(calls=[("edit", {"path": "a.txt", "old_text": "two", "new_text": "2"})])
    tare("-p", "Go", "--yes")
    patch = tare("-c", "-p", "/diff").stdout.encode()
    subprocess.run(["git", "apply", "-R"], input=patch, cwd=root, check=True)
    assert (root / "a.txt").read_bytes() == b"one\r\ntwo\r\n"
