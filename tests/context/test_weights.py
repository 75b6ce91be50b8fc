import json

import pytest
from msgspec.structs import replace

from tare.context.assembly import after, assemble
from tare.context.scale import Scale
from tare.schema import entries as e
from tare.schema.models import ModelFacts, Profile, Usage

MESSAGE, CALL, RESULT = 5, 12, 8
THOUGHT = e.Reasoning(text="Hm.", native={"signature": "s"})


class Words:
    """A word is a token."""

    name = "words"

    def __init__(self, exact=True):
        self.exact, self.asked = exact, 0

    def count_all(self, texts, patience=None):
        self.asked += len(texts)
        return {digest: len(text.split()) for digest, text in texts.items()}


def words(count):
    return " ".join(["w"] * count)


def facts(name="m", api="messages", **fields):
    return ModelFacts(Profile(provider="p", name=name, api=api, images=True), 100_000, **fields)


def call(name="c", **arguments):
    return e.ToolCall(call_id=name, name="run", arguments=json.dumps(arguments))


class Talk:
    def __init__(self, exact=True, tools=("run",), **model):
        self.entries, self.scale = [], Scale(facts(**model), Words(exact))
        specs = (e.ToolSpec(name=name, description="Do.", parameters={}) for name in tools)
        sources = (e.Source(key=it.name, kind="tool", label=it.name, tool=it) for it in specs)
        self.add(e.Snapshot(sources=tuple(sources)))

    @property
    def context(self):
        return assemble(self.entries, self.scale)

    def weights(self, *ids):
        blocks = self.context.by_id
        return [(blocks[name].tokens, blocks[name].sent_tokens) for name in ids]

    def add(self, entry):
        self.entries.append(e.following(entry, self.entries[-1] if self.entries else None, 0))
        return str(self.entries[-1].id)

    def ask(self, size=10):
        return self.add(e.UserMessage(text=words(size)))

    def answer(self, *parts, stop="endTurn", **usage):
        context = self.context
        made = e.Call(
            seen=context.seen, profile=context.profile, request_hash="h", counted=context.counted
        )
        reply = self.add(e.Reply(call=made, parts=parts, stop=stop, usage=Usage(**usage)))
        return [f"{reply}.{at + 1}" for at in range(len(parts))]

    def result(self, block, size=10, **outcome):
        return self.add(e.Result(call=block, outcome=e.Outcome(text=words(size), **outcome)))

    def use(self, **model):
        self.scale = replace(self.scale, facts=facts(**model))

    def exclude(self, name, stub=""):
        self.add(e.Exclusion(stubs={name: e.Stub(text=stub)}))


def test_a_block_weighs_its_text_and_its_frame():
    talk = Talk()
    asked = talk.ask(10)
    [called] = talk.answer(call(command="ls"))
    result = talk.result(called, 100)
    expected = [10 + MESSAGE, 3 + CALL, 100 + RESULT]
    assert talk.weights(asked, called, result) == [(it, it) for it in expected]


def test_claude_sees_arguments_unescaped_in_tags_and_parallel_results_cost_more():
    talk = Talk(tokenizer="claude-3")
    talk.ask()
    [alone] = talk.answer(call(path="a", content="one\ntwo\nthree"))
    single = talk.result(alone, 100)
    first, _ = talk.answer(call("d"), call("e"))
    among = talk.result(first, 100)
    assert [it for it, _ in talk.weights(alone, single, among)] == [7 + 34 + 2 * 14, 112, 127]


def test_an_image_weighs_by_its_pixels_up_to_a_limit():
    talk = Talk()
    small, large = (e.Image(blob=f"{n}", media_type="", width=n, height=n) for n in (300, 1568))
    attached = (e.Attachment(kind="image", label="shot", image=it) for it in (small, large))
    talk.add(e.UserMessage(text="See.", attachments=tuple(attached)))
    assert [it - MESSAGE - 1 for it, _ in talk.weights("2.1", "2.2")] == [120, 1600]


def test_a_replys_parts_add_up_to_its_reported_output():
    talk = Talk()
    talk.ask()
    parts = talk.answer(THOUGHT, e.Text(text=words(25)), call(a=1), output=1090, reasoning=1000)
    assert [it for it, _ in talk.weights(*parts)] == [1000, 60, 30]


def test_hidden_reasoning_weighs_what_the_visible_parts_leave_of_the_output():
    talk = Talk()
    talk.ask()
    parts = talk.answer(THOUGHT, e.Text(text=words(25)), output=530)
    assert talk.weights(*parts) == [(500, 500), (30, 30)]


def test_reasoning_that_left_no_part_is_not_laid_on_the_text():
    talk = Talk()
    talk.ask()
    assert talk.weights(*talk.answer(e.Text(text=words(25)), output=532, reasoning=500)) == [
        (32, 32)
    ]


@pytest.mark.parametrize(
    ("stop", "output"), [("endTurn", 0), ("endTurn", 3), ("cancelled", 0), ("maxTokens", 9000)]
)
def test_a_reply_without_a_believable_count_weighs_its_text(stop, output):
    talk = Talk()
    talk.ask()
    parts = talk.answer(e.Text(text=words(100)), stop=stop, output=output)
    assert talk.weights(*parts) == [(105, 105)]


def test_another_model_counts_the_text_afresh():
    talk = Talk()
    talk.ask()
    parts = talk.answer(e.Text(text=words(100)), output=140)
    assert talk.weights(*parts) == [(140, 140)]
    talk.use(name="other")
    assert talk.weights(*parts) == [(105, 105)]


@pytest.mark.parametrize(
    ("model", "in_the_turn", "after_it"),
    [
        ({"keeps_reasoning": "all"}, 500, 500),
        ({"keeps_reasoning": "turn"}, 0, 0),
        ({"keeps_reasoning": "turn", "api": "responses"}, 500, 0),
    ],
)
def test_reasoning_that_the_provider_discards_is_sent_but_adds_nothing(
    model, in_the_turn, after_it
):
    talk = Talk(**model)
    talk.ask()
    thought, called = talk.answer(THOUGHT, call(), output=515, reasoning=500)
    talk.result(called)
    assert talk.weights(thought) == [(500, 500)]
    talk.ask()
    assert talk.weights(thought) == [(500, in_the_turn)]
    talk.answer(e.Text(text="Done."))
    talk.ask()
    assert talk.weights(thought) == [(500, after_it)]
    assert talk.context.by_id[thought].sent


def test_the_tool_prompt_is_shared_by_the_tools_that_are_sent():
    plain, talk = Talk(tools="abc"), Talk(tools="abc", tool_prompt=300)
    for left, name in ((300, "a"), (300, "b"), (300, "c")):
        assert talk.context.estimated - plain.context.estimated == left
        block = f"1.{'abc'.index(name) + 1}"
        [(before, _)] = talk.weights(block)
        talk.exclude(name)
        plain.exclude(name)
        assert talk.weights(block) == [(before, 0)]
    assert talk.context.estimated == 0


def test_gpt_sees_a_tool_as_a_type_and_not_as_its_schema():
    path = {"type": "string", "description": "Where it is", "minLength": 1, "title": "Path"}
    schema = {"type": "object", "properties": {"path": path}, "required": ["path"]}
    tool = e.ToolSpec(name="read", description="Read a file", parameters=schema)
    talk = Talk(tokenizer="o200k_base")
    talk.add(e.Snapshot(sources=(e.Source(key="read", kind="tool", label="read", tool=tool),)))
    written = "// Read a file type read = { // Where it is path: string, }"
    assert talk.weights("2.1")[0][0] == len(written.split()) + 2


def test_an_excluded_block_keeps_its_weight_and_sends_only_its_stub():
    talk = Talk()
    talk.ask()
    said, called = talk.answer(e.Text(text=words(25)), call(a=1), output=90)
    result = talk.result(called, 1000)
    talk.exclude(said)
    talk.exclude(result, "[gone]")
    assert talk.weights(said, called, result) == [(60, 0), (30, 30), (1008, 1 + RESULT)]


@pytest.mark.parametrize(("exact", "weight"), [(True, 1000), (False, 1500)])
def test_a_factor_is_learned_only_for_a_stand_in_tokenizer_and_spares_reported_output(
    exact, weight
):
    talk = Talk(exact, tools=())
    talk.ask(95)
    [said] = talk.answer(e.Text(text=words(25)), input=150, output=45)
    assert talk.weights(talk.ask(995), said) == [(weight, weight), (45, 45)]
    assert talk.context.approximate is not exact


def test_the_factor_settles_on_the_models_own_and_is_not_lent_to_another():
    talk, size = Talk(exact=False, tools=()), 0
    for turn, tokens in enumerate((100, 40, 600, 20, 300, 80)):
        asked = talk.ask(tokens - MESSAGE)
        size += round(1.3 * tokens)
        assert turn == 0 or talk.context.estimated == pytest.approx(size, abs=3)
        talk.answer(e.Text(text=words(200)), input=size, output=260)
        size += 260
    talk.use(name="other")
    assert talk.weights(asked) == [(80, 80)]


def test_a_report_of_a_truncated_prompt_teaches_nothing():
    talk = Talk(exact=False, tools=())
    asked = talk.ask(39_995)
    talk.answer(e.Text(text="Done."), input=4096)
    assert talk.weights(asked) == [(40_000, 40_000)]


def test_a_block_is_counted_once():
    talk = Talk()
    talk.ask()
    after(talk.context, e.UserMessage(text="more"))
    assert talk.scale.counter.asked == 3


@pytest.mark.parametrize("report", [lambda size: 1000, lambda size: min(size, 4096)])
def test_reports_that_stand_still_do_not_scale_the_estimate(report):
    talk, size = Talk(exact=False, tools=()), 0
    for _ in range(12):
        talk.ask(800 - MESSAGE)
        size += 800
        talk.answer(e.Text(text=words(20 - MESSAGE)), input=report(size), output=3000)
        size += 20
    assert talk.context.estimated == pytest.approx(size, rel=0.05)


def test_what_the_blocks_do_not_explain_counts_until_a_call_says_otherwise():
    talk = Talk()
    asked = talk.ask(1000)
    blocks = talk.context.estimated
    talk.answer(e.Text(text="Done."), input=blocks + 40_000)
    assert talk.context.estimated == talk.context.explained + 40_000
    talk.ask()
    talk.answer(e.Text(text="Done."), input=talk.context.explained + 40_500)
    assert talk.context.unexplained == 40_500
    talk.exclude(asked)
    assert 0 < talk.context.unexplained < 4000
    talk.answer(e.Text(text="Done."), input=talk.context.explained + 20)
    assert talk.context.unexplained == 0


@pytest.mark.parametrize(("reported", "model"), [(10**7, "m"), (100, "m"), (50_000, "other")])
def test_a_report_that_is_too_large_too_small_or_of_another_model_adds_nothing(reported, model):
    talk = Talk()
    talk.ask(1000)
    talk.answer(e.Text(text="Done."), input=reported)
    talk.use(name=model)
    assert talk.context.unexplained == 0
