import json

import pytest

from tare.context.assembly import extend
from tare.context.prompt import prompt_of
from tare.policy.pruning import Planner, plan_prune
from tare.policy.rules import Rules
from tare.schema import entries as e
from tests.context.story import Story, model, words

LIMIT = 200_000


def started(**facts):
    story = Story(model(**facts))
    story.ask()
    return story


def age(story, results=10, **options):
    return [story.run(500, **options) for _ in range(results)]


def planned(story, idle=0, limit=LIMIT):
    return plan_prune(story.context, story.now + idle, limit)


def when_cold(story, limit=LIMIT):
    prune = planned(story, idle=3600, limit=limit)
    return set(prune.stubs) if prune else set()


def test_a_short_session_is_left_alone():
    story = started()
    story.run(15_000)
    age(story)
    assert when_cold(story) == set()


def test_a_heavy_block_goes_sooner_than_a_light_one_and_none_at_once():
    story = started()
    story.run(30_000, keep=True)
    light, heavy = story.run(300), story.run(4000)
    age(story, 4)
    assert when_cold(story) == set()
    age(story, 1)
    assert when_cold(story) == {heavy}
    age(story, 22)
    assert light in when_cold(story)


def test_a_young_session_does_not_pay_for_a_rewrite_that_only_a_long_one_repays():
    story = started()
    big = story.run(8000)
    story.run(30_000, keep=True)
    for _ in range(60):
        story.run(1)
    context = story.context
    assert big in plan_prune(context, story.now, LIMIT, Rules(horizon=99)).stubs
    assert planned(story) is None


def test_a_warm_cache_is_rewritten_only_once_carrying_has_cost_as_much():
    story = started()
    big = story.run(20_000)
    for _ in range(10):
        story.run(1000)
    waited = 0
    while not (prune := planned(story)):
        story.run(1)
        waited += 1
    # Reading 20,000 tokens at 0.1 a call, against writing what follows at 1.15 more than a read.
    assert 2 <= waited <= 6
    assert big in prune.stubs
    before = story.context.estimated
    story.add(prune)
    assert story.context.estimated == before - prune.freed


def test_a_steady_session_is_pruned_in_few_batches():
    story, prunes = started(), 0
    for _ in range(100):
        story.run(1500)
        if prune := planned(story):
            story.add(prune)
            prunes += 1
    assert 3 <= prunes <= 8


def test_the_edge_of_the_pruned_part_stays_cached_for_the_next_prune():
    story = started()
    for _ in range(14):
        story.run(4000)
    story.add(planned(story, idle=3600))
    blocks = story.context.blocks
    edge = max(at for at, block in enumerate(blocks) if block.state == "pruned")
    while not (prune := planned(story)):
        story.now += 200
        story.run(4000)
    story.add(prune)
    assert story.cached >= sum(block.sent_tokens for block in blocks[: edge + 1])


def test_a_read_stays_while_its_file_is_in_use_unless_a_later_one_has_its_lines():
    story = started()
    story.run(30_000, keep=True)
    older, latest, edited = (story.read(path, 1150) for path in "aab")
    for _ in range(10):
        story.write("b")
    assert when_cold(story) == {older, latest}
    for _ in range(10):
        story.run()
    assert when_cold(story) == {older, latest, edited}


def test_what_the_agent_wrote_stays_long_and_an_edits_stub_keeps_its_new_text():
    story = started()
    story.run(30_000)
    story.write("a", words(1000))
    edits = [{"old_text": words(900, "old"), "new_text": "the new line"}]
    change = e.FileChange(path="b", kind="modified")
    result = story.run(2, "edit", {"path": "b", "edits": edits}, changes=(change,))
    for _ in range(10):
        story.run()
    stubs, call = planned(story, idle=3600).stubs, f"{int(result) - 1}.1"
    assert set(stubs) == {"4", call}
    assert json.loads(stubs[call].text) == {
        "path": "b",
        "edits": [{"new_text": "the new line"}],
        "pruned": f"old text; recall {call}",
    }


def test_the_users_words_pins_skills_and_artifacts_are_left_alone():
    story = started()
    pin = e.Source(key="pin:a", kind="pin", label="a", text=words(9000))
    skill = e.Source(key="skill:sql", kind="skill", label="sql", text=words(9000))
    story.run()
    story.add(e.Snapshot(sources=(pin, skill)))
    attached = e.Attachment(kind="file", label="b", text=words(9000))
    story.add(e.UserMessage(text=words(9000), attachments=(attached,)))
    story.run(9000, keep=True)
    age(story)
    assert when_cold(story) == set()


@pytest.mark.parametrize("undo", [True, False])
def test_what_the_user_brought_back_is_not_pruned_again(undo):
    story = started()
    big = story.run(40_000)
    age(story)
    prune = story.add(planned(story, idle=3600))
    story.add(e.Undo(targets=(int(prune),)) if undo else e.Inclusion(blocks=(big,)))
    assert story.context.by_id[big].state == "included"
    assert when_cold(story) == set()


def test_a_running_turns_reasoning_is_spared_unless_the_budget_forces_it():
    story = started(binds=True)
    big = story.run(40_000, thinking=True)
    age(story, thinking=True)
    assert when_cold(story) == set()
    assert big in when_cold(story, limit=40_000)
    story.answer()
    story.ask()
    assert big in when_cold(story)


def test_reasoning_that_a_model_would_keep_for_ever_goes_once_its_turn_is_over():
    story = started()
    story.run(30_000, keep=True)
    thought = story.answer(e.Reasoning(text=words(3000), native={}), e.Text(text="So."))
    story.ask()
    story.answer(
        e.Reasoning(text=words(3000), native={}),
        e.ToolCall(call_id="c", name="read", arguments="{}"),
    )
    age(story)
    assert when_cold(story) == {f"{thought}.1"}


def test_only_the_latest_checklist_stays():
    story = started()
    story.run(30_000, keep=True)
    older, _ = story.run(3000, "todo"), story.run(3000, "todo")
    age(story)
    assert when_cold(story) == {older}


def test_on_responses_a_call_that_running_reasoning_leads_to_is_spared():
    story = started(api="responses")
    big = story.run(40_000, "write", {"path": "a", "content": words(5000)}, thinking=True)
    age(story)
    assert when_cold(story) == {big}


def test_a_prune_that_cannot_meet_the_budget_leaves_it_to_compaction():
    story = started(binds=True)
    story.run(5000, thinking=True)
    age(story, thinking=True)
    story.run(50_000, thinking=True)
    assert when_cold(story, limit=40_000) == set()


def stub_of(text, tool="bash", **outcome):
    story = started()
    story.run(30_000, keep=True)
    story.ask("You know known_name.")
    result = story.run(tool=tool, arguments={"command": "go"}, text=text, **outcome)
    age(story, 5)
    first, *gist = planned(story, idle=3600).stubs[result].text.split("\n")
    assert first.endswith(f"of {tool} go, {story.context.by_id[result].tokens:,} tokens; recall 7]")
    return gist


def test_a_runs_stub_has_its_failures_and_its_verdict():
    noise = f"{words(10)}\n" * 200
    log = f"{noise}FAILED t.py::test_a - assert 1 == 2\n{noise}== 1 failed, 9 passed ==\n"
    assert stub_of(log, exit_code=1) == [
        "FAILED t.py::test_a - assert 1 == 2",
        "== 1 failed, 9 passed ==",
    ]


def test_a_reads_stub_is_its_outline_with_the_names_that_nothing_else_holds():
    body = [f"        known_name({words(10)})"] * 200
    lines = ["class Row:", "    def dump(self):", *body, "def load():", "    return read_rows()"]
    text = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, 1))
    gist = stub_of(text, "read", file=e.FileCopy(path="a.py"))
    assert gist == ["1 Row", "2 dump", "203 load has read_rows"]


def test_a_searchs_stub_is_its_files():
    text = "".join(f"src/{name}.go:{n}:{words(12)}\n" for name in "ab" for n in range(7, 140))
    assert stub_of(text, "grep") == ["src/a.go:7", "src/b.go:7"]


def test_a_calls_stub_keeps_its_path_and_cannot_be_run():
    story = started()
    story.run(30_000, keep=True)
    result = story.run(2, "write", {"path": "a.py", "content": f"def f():\n {words(3000)}"})
    call = story.context.by_id[f"{int(result) - 1}.1"]
    age(story)
    assert json.loads(planned(story, idle=3600).stubs[call.id].text) == {
        "path": "a.py",
        "pruned": f"content, {call.tokens:,} tokens; recall {call.id}\nf",
    }


def test_a_stub_does_not_repeat_a_command_that_is_excluded_later():
    story = started()
    story.run(40_000, arguments={"command": "login hunter2"})
    age(story)
    story.add(planned(story, idle=3600))
    story.exclude("3.1")
    assert "hunter2" not in repr(prompt_of(story.context, ""))


def test_calls_are_folded_for_a_model_that_takes_no_tools_too():
    story = started(tools=False)
    results = [story.run(20_000), story.run(5), story.run(20_000)]
    age(story, 5)
    (fold,) = planned(story, idle=3600).folds
    assert fold.keys() > set(results)


def test_a_plan_serves_the_next_message_unless_something_was_excluded_since():
    story, planner = started(), Planner()
    heavy, light = story.run(20_000), story.run(5)
    story.run(20_000)
    age(story, 30)

    context = story.context

    def plan():
        nonlocal context
        context = extend(context, context.history.plus(story.entries[len(context.entries) :]))
        return planner.plan(context, story.now + 3600, LIMIT)

    ahead = plan()
    assert heavy in ahead.stubs
    assert any(light in fold for fold in ahead.folds)
    story.ask()
    assert plan().stubs is ahead.stubs
    assert plan() == planned(story, idle=3600)
    story.exclude(light)
    assert plan() == planned(story, idle=3600)
    assert not any(light in fold for fold in plan().folds)
