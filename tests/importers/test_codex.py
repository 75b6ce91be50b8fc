import json

import pytest

from tare.schema import entries as e
from tare.schema.models import Usage
from tests.importers.samples import FOLDER, of_type, picture, sent, then
from tests.importers.samples import Codex as C

ASK = [*C.opening(), C.says("user", "Fix it.")]
CALL, OUTPUT, ANSWER = C.runs("c", "ls"), C.output("c", "a.py"), C.says("assistant", "Done.")
FIRST, SECOND = C.usage(1000), C.usage(1200, 30, 10)


@pytest.mark.parametrize(
    "order",
    [
        [CALL, FIRST, OUTPUT, FIRST, ANSWER, SECOND, SECOND],
        [CALL, OUTPUT, FIRST, ANSWER, SECOND],
        [C.event("token_count", info=None), FIRST, CALL, OUTPUT, FIRST, SECOND, ANSWER],
    ],
)
def test_each_call_gets_its_own_usage_wherever_that_is_logged(read, order):
    transcript = read(*ASK, *order)
    assert [it.type for it in transcript.entries] == ["user", "reply", "result", "reply"]
    assert [it.usage for it in of_type(transcript, e.Reply)] == [
        Usage(input=1000, cache_read=900, output=20),
        Usage(input=1200, cache_read=1100, output=30, reasoning=10),
    ]
    assert transcript.entries[1].call.profile.model == "openai/gpt-5.5"


def test_an_output_between_the_calls_of_one_reply_does_not_split_it(read):
    transcript = read(*ASK, CALL, OUTPUT, C.runs("d", "pwd"), C.output("d", "/"), FIRST)
    [reply] = of_type(transcript, e.Reply)
    assert [part.call_id for part in reply.parts] == ["c", "d"]


def test_a_patch_is_wrapped_as_json_and_names_its_changes(read):
    patch = (
        f"*** Begin Patch\n*** Add File: {FOLDER}/new.py\n+x\n*** Update File: a.py\n"
        "*** Move to: b.py\n@@\n*** Delete File: c.py\n*** Update File: d.py\n*** End Patch"
    )
    done = json.dumps({"output": "Success.", "metadata": {"exit_code": 0}})
    _, reply, result = read(
        *ASK,
        C.item("custom_tool_call", call_id="p", name="apply_patch", input=patch),
        C.item("custom_tool_call_output", call_id="p", output=done),
    ).entries
    assert json.loads(reply.parts[0].arguments) == {"input": patch}
    assert {it.path: it.kind for it in result.outcome.changes} == {
        "new.py": "created",
        "a.py": "deleted",
        "b.py": "created",
        "c.py": "deleted",
        "d.py": "modified",
    }


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("cat a.py", e.FileCopy(path="src/a.py")),
        ("sed -n '5,80p' '../my notes.md'", e.FileCopy(path="my notes.md", start=5, end=80)),
        ("nl -ba a.py | sed -n '1,9p'", e.FileCopy(path="src/a.py", end=9)),
        ("cat a.py b.py", None),
        ("cat a.py | wc", None),
    ],
)
def test_a_command_that_only_shows_a_file_is_a_read(read, command, file):
    transcript = read(*ASK, C.runs("c", command, workdir=f"{FOLDER}/src"), C.output("c", "…"))
    assert transcript.entries[-1].outcome.file == file


def test_paths_from_windows_are_named_as_everywhere_else(read):
    call = C.runs("c", "cat a.py", workdir="c:\\Shop\\src")
    transcript = read(*C.opening("C:\\Shop"), call, C.output("c", "…"))
    assert transcript.entries[-1].outcome.file.path == "src/a.py"


def test_the_exit_status_comes_from_the_header_and_not_from_the_output(read):
    transcript = read(
        *ASK,
        CALL,
        C.runs("d", "tail log"),
        C.output("c", "Process exited with code 2\nOutput:\nno such file"),
        C.output("d", "Process running with session ID 1\nOutput:\nExit code: 1"),
    )
    outcomes = [it.outcome for it in of_type(transcript, e.Result)]
    assert [(it.exit_code, it.is_error) for it in outcomes] == [(2, True), (None, False)]


def test_what_codex_injected_is_a_note_and_an_image_is_attached(read):
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{picture()}"}
    *notes, message = read(
        *C.opening(),
        C.says("developer", "<permissions instructions>"),
        C.says("user", "# AGENTS.md instructions for /home/ada/shop"),
        C.says("user", "<environment_context>…"),
        C.says("user", "<user_shell_command>\n<command>\nls\n</command>\nExit code: 1\nOutput:"),
        C.item("message", role="user", content=[{"type": "input_text", "text": "<b>?"}, image]),
    ).entries
    labels = ["developer message", "AGENTS.md", "environment context", "ls"]
    assert [note.label for note in notes] == labels
    assert (notes[-1].kind, notes[-1].outcome.exit_code) == ("command", 1)
    assert (message.text, message.attachments[0].image.width) == ("<b>?", 60)


@pytest.mark.parametrize(
    ("kept", "expected"),
    [
        (None, ["Fix it.", "Summary."]),
        ([ASK[-1], ANSWER, C.says("user", "Summary.")], ["Fix it.", "Summary.", "Done."]),
    ],
)
def test_a_compaction_keeps_the_messages_that_codex_kept(read, kept, expected):
    payload = {
        "message": "Summary.",
        "replacement_history": kept and [it["payload"] for it in kept],
    }
    compacted = {"type": "compacted", "payload": payload}
    assert sent(read(*ASK, CALL, FIRST, OUTPUT, ANSWER, SECOND, compacted).entries) == expected


def test_codex_summarises_the_messages_that_it_keeps_too(read):
    entries = read(*ASK, ANSWER, {"type": "compacted", "payload": {"message": "Fix it."}}).entries
    assert sent(then(entries, e.Exclusion(stubs={"1": e.Stub(text="[gone]")}))) == ["[gone]"]


def test_a_turn_that_was_rolled_back_becomes_a_side_branch(read):
    undo = C.event("thread_rolled_back", num_turns=1)
    transcript = read(*ASK, ANSWER, FIRST, C.says("user", "Break it."), CALL, SECOND, undo)
    assert len(of_type(transcript, e.Reply)) == 2
    assert sent(transcript.entries) == ["Fix it.", "Done."]
