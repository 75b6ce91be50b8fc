import pytest

from tare.schema import entries as e
from tare.schema.models import Usage
from tests.importers.samples import Pi, of_type, sent, text, then

ASK, ANSWER = Pi.user("Fix it."), Pi.reply(text("Done."))
READ = Pi.reply(text("Looking."), Pi.call("c", "read", path="a.py"), stop="toolUse")
RESULT = Pi.result("c", "secret = 1")


def edit(target, content, **fields):
    replacement = content and {"content": content}
    return {"type": "context_edit", "targetId": target, "replacement": replacement, **fields}


def test_version_1_is_a_list_whose_compaction_counts_lines_from_the_header(read):
    compaction = {"type": "compaction", "summary": "Summary.", "firstKeptEntryIndex": 3}
    transcript = read(
        Pi.header(), ASK, ANSWER, {"type": "model_change"}, Pi.user("Next."), compaction
    )
    summary, kept = sent(transcript.entries)
    assert (summary.endswith("\n\nSummary."), kept) == (True, "Next.")
    reply = transcript.entries[1]
    assert (reply.usage, reply.cost) == (Usage(input=1000, cache_read=995, output=9), 0.25)


@pytest.mark.parametrize(("first_kept", "kept"), [("2", ["Done."]), ("3", [])])
def test_a_later_compaction_names_the_first_entry_that_it_keeps(read, first_kept, kept):
    compaction = {"type": "compaction", "summary": "Summary.", "firstKeptEntryId": first_kept}
    assert sent(read(*Pi.tree(ASK, ANSWER, compaction)).entries)[1:] == kept


def test_the_last_entry_is_the_leaf_even_if_it_holds_no_message(read):
    label = {"type": "label", "parentId": "2"}
    name = {"type": "session_info", "name": "Cart"}
    transcript = read(*Pi.tree(ASK, ANSWER, Pi.user("Break it."), label, name))
    assert sent(transcript.entries) == ["Fix it.", "Done."]
    assert transcript.entries[0].title == "Cart"
    assert len(of_type(transcript, e.UserMessage)) == 2


def test_a_branch_summary_and_an_extensions_messages_are_notes(read):
    transcript = read(
        *Pi.tree(
            ASK,
            ANSWER,
            {"type": "branch_summary", "parentId": "1", "summary": "That failed."},
            {"type": "custom_message", "customType": "todo", "content": "Two left."},
            Pi.says("hookMessage", content=[text("Lint passed.")]),
            Pi.says("system", content="You are pi."),
            {"type": "custom", "data": {}},
            {"type": "hologram"},
        )
    )
    assert [it.splitlines()[-1] for it in sent(transcript.entries)] == [
        "Fix it.",
        "That failed.",
        "Two left.",
        "Lint passed.",
    ]
    assert (len(of_type(transcript, e.Note)), transcript.unknown) == (3, {"hologram": 1})


def test_a_branch_summary_is_withheld_with_a_block_that_it_was_made_from(read):
    summary = {"type": "branch_summary", "parentId": "1", "summary": "It said secret = 1."}
    entries = read(*Pi.tree(ASK, READ, RESULT, summary)).entries
    assert "secret" in sent(entries)[-1]
    assert "secret" not in sent(then(entries, e.Exclusion(stubs={"3": e.Stub(text="")})))[-1]


def test_a_command_that_the_user_kept_from_the_model_stays_so(read):
    transcript = read(
        *Pi.tree(
            Pi.says("bashExecution", command="make", output="no rule", exitCode=2),
            Pi.says("bashExecution", command="env", output="KEY=1", excludeFromContext=True),
        )
    )
    assert sent(transcript.entries) == ["The user ran `make`\nno rule\n[exit status 2]"]
    assert transcript.entries[0].outcome.exit_code == 2
    assert "KEY=1" in transcript.entries[1].text


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([edit("1", "Mend it.")], ["Mend it.", "Looking.", '{"path":"a.py"}', "secret = 1"]),
        (
            [edit("3", "first"), edit("3", [text("last")])],
            ["Fix it.", "Looking.", '{"path":"a.py"}', "last"],
        ),
        (
            [edit("2", None), edit("3", None)],
            ["Fix it.", '{"edited":"[removed from the context]"}', "[removed from the context]"],
        ),
        (
            [edit("2", [text("Hm."), Pi.call("c", "read", path="b.py")])],
            ["Fix it.", "Hm.", '{"path":"b.py"}', "secret = 1"],
        ),
        (
            [edit("3", None), {"type": "label", "parentId": "3"}],
            ["Fix it.", "Looking.", '{"path":"a.py"}', "secret = 1"],
        ),
    ],
)
def test_the_latest_context_edit_on_the_branch_holds(read, edits, expected):
    assert sent(read(*Pi.tree(ASK, READ, RESULT, *edits)).entries) == expected


def test_an_edit_of_an_empty_message_touches_no_other(read):
    assert sent(read(*Pi.tree(Pi.user(""), ASK, edit("1", None))).entries) == ["Fix it."]


def test_an_aborted_reply_is_shown_but_not_sent_again(read):
    transcript = read(*Pi.tree(ASK, Pi.reply(text("I wi"), stop="aborted", output=1)))
    _, reply, notice = transcript.entries
    assert (reply.stop, reply.usage.output, notice.text) == ("cancelled", 0, "I wi")
    assert sent(transcript.entries) == ["Fix it."]


def test_a_failed_command_gives_its_status_and_other_usage_is_a_spend(read):
    warming = {"type": "usage", "kind": "cache_warm", "provider": "anthropic", "model": "m"}
    *_, result, spend = read(
        *Pi.tree(
            Pi.reply(Pi.call("c", "bash", command="make")),
            Pi.result("c", "no rule\n\nCommand exited with code 2", "bash", failed=True),
            {**warming, "usage": {"cacheRead": 500, "cost": {"total": 0.5}}},
        )
    ).entries
    assert (result.outcome.exit_code, result.outcome.is_error) == (2, True)
    assert (spend.purpose, spend.usage.input, spend.cost) == ("cache_warm", 500, 0.5)
