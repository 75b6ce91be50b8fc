"""A model that Tare's tables describe wrongly, or not at all."""

import asyncio

import pytest

from tare.providers import calls
from tare.schema import entries as e
from tare.schema.errors import TurnFailed
from tare.schema.models import Usage
from tests.fakes.script import Reply

CLAUDE, GPT, LOCAL = "anthropic/claude-sonnet-5-6", "openai/gpt-6.2-sol", "local/small"
AFFORD = "This request requires more credits, or fewer max_tokens. You can only afford 9000."


def logged(tare, kind):
    return [it for it in tare.log.entries if isinstance(it, kind)]


def notices(tare, words):
    return [it.text for it in logged(tare, e.Notice) if words in it.text]


@pytest.mark.parametrize(
    ("model", "held", "words"),
    [
        (GPT, "'summary'", "Your organization must be verified to generate reasoning summaries."),
        (GPT, "'effort'", "Unsupported parameter: 'reasoning.effort' is not supported."),
        (GPT, "'max_output_tokens'", "Unsupported parameter: max_output_tokens"),
        (LOCAL, "'reasoning_effort'", "Model small does not support parameter reasoningEffort."),
        (LOCAL, "'reasoning_effort'", '"small" does not support thinking'),
        (LOCAL, "'stream_options'", "body.stream_options: Extra inputs are not permitted"),
        (CLAUDE, "'adaptive'", "adaptive thinking is not supported on this model"),
        (CLAUDE, "'output_config'", "This model does not support the effort parameter."),
        (CLAUDE, "'max_tokens': 64000", "max_tokens: 64000 > 8192, the most for claude-2512"),
        (CLAUDE, "'max_tokens': 64000", AFFORD),
    ],
)
async def test_a_refused_option_is_dropped_remembered_and_told_once(
    tare, fake, home, model, held, words
):
    fake.configure(home, model)
    refusal = Reply(status=402 if words == AFFORD else 400, error=words)
    fake.respond = lambda request: refusal if held in str(request.body) else None
    await tare.send("/effort high")
    assert (await tare.send("One"))["text"] == "OK."
    await tare.restart()
    await tare.send("Two")
    assert [held in str(it.body) for it in fake.requests] == [True, False, False]
    assert len(notices(tare, "Tare goes on")) == 1
    first, second, third = (it.call.profile for it in logged(tare, e.Reply))
    assert first != second == third


async def test_an_option_is_not_blamed_if_the_request_fails_without_it_too(tare, fake, home):
    fake.configure(home, GPT)
    fake.say(status=400, error="Bad input in {'max_output_tokens': …}", times=2)
    with pytest.raises(TurnFailed, match="Bad input"):
        await tare.send("One")
    await tare.send("Two")
    assert ["max_output_tokens" in it.body for it in fake.requests] == [True, False, True]
    assert not notices(tare, "Tare goes on")


async def test_a_summary_goes_on_without_a_refused_option_too(tare, fake, home):
    fake.configure(home, GPT)
    await tare.send("word " * 500)
    await tare.send("more " * 500)
    fake.say(status=400, error="Unknown parameter: 'reasoning.summary'.")
    await tare.compact()
    assert logged(tare, e.Compaction)


async def test_a_refusal_in_unknown_words_is_tried_once_at_a_smaller_size(tare, fake, home):
    fake.configure(home, LOCAL)
    refusal = Reply(status=400, error="E1210")
    fake.respond = lambda request: refusal if len(request.text) > 50_000 else None
    await tare.send("apple pear " * 3000)
    assert (await tare.send("oak elm " * 2500))["text"] == "OK."
    assert len(logged(tare, e.Compaction)) == 1
    assert notices(tare, "E1210")


async def test_that_compaction_is_taken_back_if_size_was_not_the_cause(tare, fake, home):
    fake.configure(home, LOCAL)
    await tare.send("apple pear " * 3000)
    fake.respond = lambda request: (
        Reply(status=400, error="E7") if "tools" in request.body else None
    )
    with pytest.raises(TurnFailed, match="E7"):
        await tare.send("oak elm " * 2500)
    assert sum("tools" in it.body for it in fake.requests) == 3
    made = len(fake.requests)
    with pytest.raises(TurnFailed, match="E7"):
        await tare.send("/retry")
    assert len(fake.requests) == made + 1
    fake.respond = None
    await tare.send("Again")
    assert "apple pear " * 3000 in fake.requests[-1].text


async def test_a_small_request_that_is_refused_is_not_compacted(tare, fake):
    await tare.send("One")
    fake.say(status=400)
    with pytest.raises(TurnFailed):
        await tare.send("Two")
    assert len(fake.requests) == 2


@pytest.mark.parametrize("model", [CLAUDE, GPT, LOCAL])
@pytest.mark.parametrize("made", [[], [("write", {"path": "a", "content": "b"})]])
async def test_an_unknown_finish_reason_is_shown_and_no_success(
    tare, fake, home, root, model, made
):
    fake.configure(home, model)
    fake.say("Half of it", calls=made, stop="out_of_ink")
    with pytest.raises(TurnFailed, match="out_of_ink"):
        await tare.send("Go")
    await tare.send("Go on")
    assert "Half of it" in fake.requests[-1].text
    assert not list(root.iterdir())


async def test_a_rate_limit_counts_down_in_the_activity_line_until_stopped(tare, fake, monkeypatch):
    ticks = asyncio.Queue()
    monkeypatch.setattr(calls, "sleep", lambda seconds: ticks.get())
    fake.say(status=429, headers={"retry-after": "61"})
    turn = await tare.start("Go")
    for left in ("1 min 1 s", "1 min 0 s", "59 s"):
        shown = f"rate limited, retrying in {left}"
        await tare.until(lambda shown=shown: tare.status and tare.status["activity"] == shown)
        ticks.put_nowait(None)
    await tare.cancel()
    assert (await turn)["stopReason"] == "cancelled"
    assert (len(fake.requests), len(notices(tare, "Retrying"))) == (1, 1)


async def test_a_reported_cost_beats_the_listed_price_and_meets_the_limit(tare, fake, home):
    priced = '[models."local/small"]\ninput_price = 1\noutput_price = 1'
    for extra in ("", priced):
        fake.configure(home, LOCAL, extra)
        tare.answer = "deny"
        fake.say(calls=[("find", {"pattern": "*"})], usage=Usage(input=900, output=9, cost=70))
        assert (await tare.send("Go"))["stopReason"] == "limit"
    assert [it.cost for it in logged(tare, e.Reply)] == [70, 70]


@pytest.mark.parametrize(("model", "told"), [("anthropic/claude-epic-9", 1), (LOCAL, 0), (GPT, 0)])
async def test_a_hosted_model_with_no_price_is_pointed_out_once(tare, fake, home, model, told):
    fake.configure(home, model)
    await tare.send("One")
    await tare.send("Two")
    assert len(notices(tare, "spend limit")) == told


@pytest.mark.parametrize(
    "model", [GPT, "openai/gpt-5.5", "local/gemini-3.8-flash", "local/gemini-3.1-pro"]
)
async def test_old_reasoning_weighs_what_it_is_billed(tare, fake, home, model):
    fake.configure(home, model)
    fake.say(thinking="Hm.", thinking_tokens=20_000, calls=[("find", {"pattern": "*"})])
    await tare.send("One")
    await tare.send("Two")
    last = logged(tare, e.Reply)[-1]
    assert last.call.estimated == pytest.approx(last.usage.input, rel=0.15)
