"""Each case gives a log, and expects the request: a line for each message, `|` between pieces."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from tare.agent.call import request_hash
from tare.context.assembly import lay_out
from tare.context.history import History
from tare.context.prompt import prompt_of
from tare.providers.render import render
from tare.schema import entries as e
from tare.schema.models import Profile
from tare.schema.prompt import CallPiece, ReasoningPiece, ResultPiece
from tare.store.log import Log

CLAUDE = Profile(provider="p", name="m", api="messages", images=True)
GPT = replace(CLAUDE, api="responses")
THOUGHT = e.Reasoning(text="hm", native={"signature": "s"})
RELEASED = sorted(Path(__file__).with_name("released").glob("*.jsonl"))


def head(base="Be brief.", *more):
    tool = e.ToolSpec(name="run", description="Run.", parameters={})
    return e.Snapshot(
        sources=(
            e.Source(key="base", kind="instruction", label="base", text=base),
            e.Source(key="tool:run", kind="tool", label="run", tool=tool),
            *more,
        )
    )


def rule(text, note=None):
    source = e.Source(key="base", kind="instruction", label="base", text=text, note=note)
    return e.Snapshot(sources=(source,))


def user(text):
    return e.UserMessage(text=text)


def run(call_id):
    return e.ToolCall(call_id=call_id, name="run", arguments="{}")


def reply(seen, *parts, profile=CLAUDE, request_hash="h"):
    parts = tuple(e.Text(text=it) if isinstance(it, str) else it for it in parts)
    return e.Reply(call=e.Call(seen=seen, profile=profile, request_hash=request_hash), parts=parts)


def result(call, text, **outcome):
    return e.Result(call=call, outcome=e.Outcome(text=text, **outcome))


def stubs(**texts):
    return {name[1:].replace("_", "."): e.Stub(text=text) for name, text in texts.items()}


def written(piece):
    match piece:
        case CallPiece():
            return f"call {piece.call_id}"
        case ResultPiece():
            return f"{piece.call_id}: {piece.text[:12]}"
        case ReasoningPiece():
            return "thought"
    return piece.text


def check(log, *expected, profile=CLAUDE):
    history = History()
    for entry in log:
        history = history.after(entry)
    prompt = prompt_of(lay_out(history, profile), "key")
    said = [f"{it.role[0]} {'|'.join(map(written, it.pieces))}" for it in prompt.messages]
    assert [prompt.system, *said] == list(expected)


ASKED = [head(), user("Go")]
RAN = [*ASKED, reply(2, run("a")), result("3.1", "out")]


def test_results_follow_their_calls_in_the_order_of_the_calls():
    log = [*ASKED, reply(2, "On it", run("a"), run("b")), result("3.3", "B"), result("3.2", "A")]
    check(log, "Be brief.", "u Go", "a On it|call a|call b", "u a: A|b: B")


def test_a_call_without_a_result_gets_a_stand_in_and_a_second_result_is_dropped():
    log = [*ASKED, reply(2, run("a"), run("b")), result("3.1", "A"), result("3.1", "again")]
    check(log, "Be brief.", "u Go", "a call a|call b", "u a: A|b: [no result: ")


def test_a_message_written_during_a_call_follows_its_reply():
    log = [*ASKED, user("Also"), reply(2, run("a")), result("4.1", "out")]
    check(log, "Be brief.", "u Go", "a call a", "u a: out|Also")


def test_a_repeated_or_odd_call_id_is_replaced():
    log = [*RAN, reply(4, run("a"), run("functions.run:0"))]
    waiting = "u tare_5_1: [no result: |tare_5_2: [no result: "
    check(
        log, "Be brief.", "u Go", "a call a", "u a: out", "a call tare_5_1|call tare_5_2", waiting
    )


def test_a_changed_instruction_is_in_the_head_before_the_first_call_and_a_note_after_it():
    check([*ASKED, rule("Be kind.", "Now kind.")], "Be kind.", "u Go")
    log = [*ASKED, reply(2, "Hi"), rule("Be kind.", "Now kind.")]
    check(log, "Be brief.", "u Go", "a Hi", "u Now kind.")
    check([*log, e.Fold()], "Be kind.", "u Go", "a Hi")


def test_an_exclusion_holds_on_every_branch_and_a_prune_on_its_own():
    back = e.Rewind(parent=4)
    out = "Be brief.", "u Go", "a call a"
    check([*RAN, e.Exclusion(stubs=stubs(_4="gone")), back], *out, "u a: gone")
    check([*RAN, e.Prune(stubs=stubs(_4="gone"))], *out, "u a: gone")
    check([*RAN, e.Prune(stubs=stubs(_4="gone")), back], *out, "u a: out")
    check([*RAN, e.Prune(stubs=stubs(_4="gone")), e.Undo(targets=(5,))], *out, "u a: out")


def test_what_quotes_an_excluded_block_is_withheld_with_it():
    log = [*RAN, reply(4, run("b")), result("5.1", "out", quotes=("4",))]
    log.append(e.Exclusion(stubs=stubs(_4="gone")))
    check(log, "Be brief.", "u Go", "a call a", "u a: gone", "a call b", "u b: [recalled te")


def test_a_summary_stands_for_what_it_covers_until_one_of_its_sources_is_excluded():
    log = [*RAN, user("More"), e.Compaction(summary="S", covers=(2, 3, 4), sources=("2", "4"))]
    check(log, "Be brief.", "u S", "u More")
    check([*log, e.Exclusion(stubs=stubs(_4="gone"))], "Be brief.", "u More")


def test_a_request_never_opens_with_a_reply():
    log = [*ASKED, reply(2, "Hi"), e.Exclusion(stubs=stubs(_2=""))]
    check(log, "Be brief.", "u [The conversation continues.]", "a Hi")


def test_without_tools_calls_and_results_become_words():
    log = [*RAN, e.Exclusion(stubs={"tool:run": e.Stub(text="")})]
    check(log, "Be brief.", "u Go", "a [Called run]\n{}", "u [Result of run]\nout")


@pytest.mark.parametrize(
    ("made", "sent", "later", "kept"),
    [
        (reply(2, THOUGHT, "Hi"), CLAUDE, [], "thought|Hi"),
        (reply(2, THOUGHT, "Hi"), GPT, [], "Hi"),
        (reply(2, THOUGHT, "Hi", request_hash=None), CLAUDE, [], "Hi"),
        (reply(2, THOUGHT, "Hi"), CLAUDE, [e.ReasoningRefused()], "Hi"),
        (reply(2, THOUGHT, "Hi"), CLAUDE, [e.Exclusion(stubs=stubs(_3_2="x"))], "thought|x"),
        (reply(2, THOUGHT, "Hi", profile=GPT), GPT, [e.Exclusion(stubs=stubs(_3_2="x"))], "x"),
    ],
)
def test_reasoning_is_sent_only_where_it_is_valid(made, sent, later, kept):
    check([*ASKED, made, *later], "Be brief.", "u Go", f"a {kept}", profile=sent)


def test_arguments_that_were_logged_with_a_raw_newline_are_sent_as_they_were_then():
    call = e.ToolCall(call_id="a", name="run", arguments='{"text": "a\nb"}')
    history = History().after(head()).after(user("Go")).after(reply(2, call))
    (piece,) = prompt_of(lay_out(history, CLAUDE), "").messages[1].pieces
    assert json.loads(piece.arguments) == {"malformed_arguments": call.arguments}


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_the_requests_of_the_first_release_rebuild_to_their_hashes(path):
    """Version 0.1.0 wrote these sessions, by the random walk of `test_any_history.py`."""
    log = Log.open(path)
    history = History().plus(log.entries)
    calls = [entry.call for entry in log.entries if isinstance(entry, e.Reply)]
    assert len(calls) > 5
    for call in calls:
        prompt = prompt_of(lay_out(history.up_to(call.seen), call.profile), call.cache_key)
        assert request_hash(render(prompt, call.profile, log.blobs)) == call.request_hash
