"""The fake refuses and bills as the providers do; other tests prove nothing unless it does."""

import json
import subprocess
import sys
import urllib.request

import pytest

from tests.conftest import REPOSITORY
from tests.fakes.script import Refusal
from tests.fakes.server import Fake

MARK = {"cache_control": {"type": "ephemeral"}}
USE = {"type": "tool_use", "id": "a", "name": "read", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "x"}
CALL = {"type": "function_call", "call_id": "a", "name": "read", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "x"}
HELLO = {"role": "user", "content": "Hello"}
TOOL = {"role": "tool", "tool_call_id": "a", "content": "x"}
LONG = "word " * 1500


def text(words="Hello", **more):
    return {"type": "text", "text": words, **more}


def claude(*turns, model="claude-opus-5-6", **more):
    """Turns alternate, from the user's."""
    said = [{"role": ("user", "assistant")[at % 2], "content": it} for at, it in enumerate(turns)]
    tools = [{"name": "read", "input_schema": {"type": "object"}}]
    return "messages", {
        "model": model,
        "max_tokens": 2000,
        "messages": said,
        "tools": tools,
        **more,
    }


def gpt(*items, model="gpt-6-sol"):
    return "responses", {"model": model, "input": list(items)}


def chat(*said, model="small", **more):
    return "chat", {"model": model, "messages": list(said), **more}


def calling(name="a"):
    call = {"id": name, "type": "function", "function": {"name": "read", "arguments": "{}"}}
    return {"role": "assistant", "tool_calls": [call]}


def reply_to(fake, api, body, **script):
    fake.say(**script)
    headers = {"authorization": f"Bearer {fake.keys[api]}", "content-length": "1"}
    return fake.answer(api, {**body, "stream": True}, headers)[1]


def thinking_after(fake, *turns, **more):
    events = reply_to(fake, *claude(*turns, **more), thinking="Hm.")
    (signature,) = (it["delta"]["signature"] for it in events if "signature" in it.get("delta", {}))
    return [{"type": "thinking", "thinking": "Hm.", "signature": signature}, text("Yes")]


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        (claude("Hi", [USE], "Well?"), "without `tool_result`"),
        (claude("Hi", [USE], [text(), RESULT]), "without `tool_result`"),
        (claude([RESULT]), "unexpected `tool_use_id`"),
        (claude("Hi", [USE], [RESULT], [USE], [RESULT]), "unique"),
        (claude("Hi", [{**USE, "id": "functions.read:0"}], "x"), "pattern"),
        (claude("Hi", [USE], [{**RESULT, "content": "", "is_error": True}]), "is_error"),
        (claude("Hi", [USE], [RESULT], tools=[]), "must define `tools`"),
        (claude("Hi", "\n\n", "Hi"), "non-whitespace"),
        (claude([]), "non-empty"),
        (claude("Hi", "Well"), "prefill"),
        (claude("\ud83d"), "surrogates"),
        (claude("Hi", temperature=0), "Extra inputs"),
        (claude("Hi", tool_choice={"type": "any"}), "forced"),
        (claude("Hi", thinking={"type": "disabled"}), "not supported"),
        (claude("Hi", model="claude-haiku-4-5", thinking={"type": "adaptive"}), "not supported"),
        (claude([text(**MARK)] * 5), "maximum of 4"),
        (claude([text(**MARK), text(cache_control={"ttl": "1h"})]), "must not follow"),
        (gpt(HELLO, OUTPUT), "No tool call found"),
        (gpt(HELLO, CALL, HELLO), "No tool output found"),
        (gpt(HELLO, {**CALL, "call_id": "a" * 65}), "too long"),
        (gpt(HELLO, {**CALL, "id": "fc_1"}, OUTPUT), "required 'reasoning' item"),
        (gpt(HELLO, {"type": "reasoning", "id": "rs_1", "summary": []}), "not persisted"),
        (chat(HELLO, calling(), HELLO), "must be followed"),
        (chat(HELLO, TOOL), "must be a response"),
        (chat(HELLO, calling("a" * 41)), "too long"),
        (chat(HELLO, {"role": "assistant", "content": "x", "tool_calls": []}), "empty array"),
        (chat(HELLO, model="gpt-5.5", max_tokens=9), "max_completion_tokens"),
        (chat(HELLO, model="gpt-6-sol", tools=[{}]), "Function tools with reasoning"),
        (chat(HELLO, calling(), TOOL, model="gemini-4-argon"), "thought_signature"),
        (chat(HELLO, calling(), TOOL, model="deepseek-chat"), "reasoning_content"),
        (chat(HELLO, HELLO, model="mistral"), "alternate"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_an_invalid_request_is_refused(fake, request_, said):
    with pytest.raises(Refusal, match=said):
        fake.check(*request_)


def test_thinking_is_bound_to_what_precedes_it_in_an_unbroken_chain(fake):
    turns, plain = ["One"], [text("Yes")]
    for _ in range(3):
        turns += [thinking_after(fake, *turns), "Next"]

    def changed(changes, **more):
        return claude(*(changes.get(at, turn) for at, turn in enumerate(turns)), **more)

    for fine in ({}, {1: plain}, {5: plain}, {0: [text("One", **MARK)]}, {4: "New", 5: plain}):
        assert fake.check(*changed(fine))
    for broken in (changed({3: plain}), changed({2: "New"}), changed({}, system="New")):
        with pytest.raises(Refusal, match="bound to a different conversation"):
            fake.check(*broken)
    with pytest.raises(Refusal, match="cannot be modified"):
        fake.check(*changed({1: [{**turns[1][0], "thinking": "Other"}, *plain]}))
    other = {"model": "claude-sonnet-5-6"}
    without = changed({1: plain, 3: plain, 5: plain}, **other)
    assert fake.check(*changed({}, **other)) == fake.check(*without)


def test_an_older_models_thinking_survives_an_edit(fake):
    thought = thinking_after(fake, "One", model="claude-opus-4-8")
    assert fake.check(*claude("Other", thought, "Next", model="claude-opus-4-8"))


def test_encrypted_reasoning_needs_its_successor_and_its_own_content(fake):
    events = reply_to(fake, *gpt(HELLO), text="Yes", thinking="Hm.")
    reasoning, message = events[-1]["response"]["output"]
    assert fake.check(*gpt(HELLO, reasoning, message, HELLO))
    with pytest.raises(Refusal, match="required following item"):
        fake.check(*gpt(HELLO, reasoning, HELLO))
    with pytest.raises(Refusal, match="could not be verified"):
        fake.check(*gpt(HELLO, {**reasoning, "encrypted_content": "junk"}, message, HELLO))


def test_claude_reads_only_a_live_entry_within_twenty_positions(fake):
    def read(between, **more):
        turn = [text(LONG), *[text(f"{between}")] * (between - 1), text(**MARK)]
        return fake.bill(*claude(turn, **more)).cache_read

    first = fake.bill(*claude([text(LONG, **MARK)]))
    assert first.cache_write == first.input
    assert (read(19), read(20), read(1, model="claude-sonnet-5-6")) == (first.input, 0, 0)
    for between in (2, 3):  # Each read renews the entry.
        fake.advance(290)
        assert read(between) == first.input
    fake.advance(310)
    assert read(4) == 0
    assert fake.bill(*claude([text(LONG, **MARK)], model="claude-haiku-4-5")).cache_write == 0


def test_a_run_of_calls_is_one_position(fake):
    first = fake.bill(*claude([text(LONG, **MARK)]))
    uses = [{**USE, "id": f"c{at}"} for at in range(30)]
    results = [{**RESULT, "tool_use_id": use["id"]} for use in uses]
    results[-1] |= MARK
    assert fake.bill(*claude(LONG, uses, results)).cache_read == first.input


@pytest.mark.parametrize(("model", "read"), [("gpt-5.4", 1408), ("gpt-6-sol", 0)])
def test_only_an_older_gpt_reads_a_prefix_that_no_breakpoint_ended(fake, model, read):
    long = {"role": "user", "content": LONG}
    fake.bill(*gpt(long, HELLO, model=model))
    assert fake.bill(*gpt(long, long, model=model)).cache_read == read


def test_an_unexpected_refusal_fails_the_test():
    fake = Fake()
    fake.close()
    with pytest.raises(Refusal):
        reply_to(fake, *chat(TOOL))
    with pytest.raises(AssertionError, match="must be a response"):
        fake.verify()


def test_it_runs_by_itself(tmp_path, monkeypatch):
    def fetch(path, body=None):
        with urllib.request.urlopen(url + path, body and json.dumps(body).encode()) as response:
            return response.read().decode()

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "tests.fakes"]
    with subprocess.Popen(command, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            fetch("/control/say", {"text": "Queued"})
            assert "Queued" in fetch("/v1/chat/completions", chat(HELLO, stream=True)[1])
            assert json.loads(fetch("/control/requests"))[0]["body"]["messages"] == [HELLO]
        finally:
            process.kill()
