import io
import json
import subprocess
import sys
import typing

import pytest
from msgspec.structs import replace
from PIL import Image as Picture

from tare.schema.entries import Image, Reasoning, ToolCall
from tare.schema.events import CallStarted, Delta, ProviderError, UsageSoFar
from tare.schema.models import Effort, Usage
from tare.schema.prompt import CallPiece, Message, ReasoningPiece, ResultPiece, TextPiece
from tests.providers.talk import (
    CALL,
    CLAUDE,
    DEEPSEEK,
    EACH_API,
    EACH_DIALECT,
    GEMINI,
    GPT,
    LOCAL,
    ROUTED,
)

LONG = "One more line of a long system prompt.\n" * 200


def drop_reasoning(chat):
    for message in chat.messages:
        message.pieces = [it for it in message.pieces if not isinstance(it, ReasoningPiece)]


@pytest.mark.parametrize("model", EACH_DIALECT)
async def test_text_and_parallel_calls_stream_and_are_taken_back(fake, talk, model):
    chat = talk(model)
    fake.say("Reading both of the files.", "Two files matter.", [CALL, ("read", {"path": "é"})])
    answer = await chat.send()

    made = [json.loads(it.arguments) for it in answer.parts if isinstance(it, ToolCall)]
    assert made == [{"path": "a.py"}, {"path": "é"}]
    assert answer.stop == "toolUse"
    assert answer.usage == replace(
        fake.requests[0].usage, **{"reasoning": 0} if model == CLAUDE else {}
    )
    assert chat.of_type(UsageSoFar)[-1].usage == answer.usage
    assert chat.of_type(CallStarted) == [CallStarted("read")] * 2
    shown = [it.text for it in chat.of_type(Delta) if it.kind == "text"]
    assert len(shown) > 1
    assert "".join(shown) == "Reading both of the files."
    assert (await chat.send(None)).stop == "endTurn"
    assert (await chat.send("And now?")).parts[0].text == "OK."


@pytest.mark.parametrize("model", [*EACH_API, DEEPSEEK, ROUTED])
async def test_reasoning_is_shown_and_replayed(fake, talk, model):
    chat = talk(model)
    fake.say(thinking="The answer is in a.py.", calls=[CALL])
    await chat.send()
    await chat.send(None)
    shown = "".join(it.text for it in chat.of_type(Delta) if it.kind == "reasoning")
    assert shown == "The answer is in a.py."
    assert shown in fake.requests[1].text


@pytest.mark.parametrize("first", EACH_DIALECT)
async def test_a_history_from_one_provider_suits_every_other(fake, talk, first):
    chat = talk(first)
    fake.say("Reading.", "A private thought.", [CALL, CALL])
    await chat.send()
    await chat.send(None)
    chat.messages.pop()
    for other in EACH_DIALECT:
        chat.use(other)
        assert fake.check(chat.profile.api, chat.body) > 0
        assert "private thought" not in json.dumps(chat.body)


@pytest.mark.parametrize("effort", [None, *typing.get_args(Effort)])
def test_every_model_takes_every_effort(fake, talk, effort):
    claudes = "haiku-4-5 opus-4-5 sonnet-4-6 opus-4-7 opus-4-8 sonnet-5 opus-5 fable-5 haiku-5-5"
    named = [f"anthropic/claude-{name}" for name in [*claudes.split(), "mythos-5-2", "opus-7"]]
    for model in (*named, *EACH_DIALECT, "openai/gpt-4o"):
        chat = talk(model, effort)
        chat.messages.append(Message("user", [TextPiece("Hello")]))
        assert fake.check(chat.profile.api, chat.body) > 0


@pytest.mark.parametrize(
    ("model", "effort", "sent"),
    [
        (CLAUDE, "max", {"output_config": {"effort": "max"}}),
        (CLAUDE, "off", {"output_config": {"effort": "low"}}),
        ("anthropic/claude-opus-4-8", "off", {"thinking": {"type": "disabled"}}),
        (
            "anthropic/claude-haiku-4-5",
            "low",
            {"thinking": {"type": "enabled", "budget_tokens": 2048}},
        ),
        (GPT, "max", {"reasoning": {"summary": "auto", "effort": "max"}, "store": False}),
        ("local/gpt-6-sol", "high", {"reasoning_effort": "none"}),
        (DEEPSEEK, "off", {"thinking": {"type": "disabled"}}),
        (ROUTED, "high", {"reasoning": {"effort": "high"}}),
    ],
)
def test_effort_is_sent_in_the_providers_words(talk, model, effort, sent):
    assert sent.items() <= talk(model, effort).body.items()


@pytest.mark.parametrize("model", EACH_DIALECT)
async def test_each_request_reads_the_last_from_the_cache(talk, model):
    chat = talk(model)
    chat.system = LONG
    first, second = await chat.send(), await chat.send()
    assert first.usage.cache_read == 0
    assert first.usage.input - 128 < second.usage.cache_read <= first.usage.input


@pytest.mark.parametrize("model", [CLAUDE, GPT, ROUTED])
async def test_a_request_that_will_not_be_extended_pays_for_no_cache_write(talk, model):
    chat = talk(model)
    chat.system, chat.cache_key = LONG, ""
    assert (await chat.send()).usage.cache_write == 0


@pytest.mark.parametrize("model", [CLAUDE, GPT, ROUTED])
@pytest.mark.parametrize("marked", [1, 2])
async def test_a_breakpoint_keeps_its_prefix_when_what_follows_changes(fake, talk, model, marked):
    chat = talk(model)
    chat.messages = [
        Message("user", [TextPiece(LONG)]),
        Message("assistant", [CallPiece("c1", "read", "{}", {})]),
        Message("user", [ResultPiece("c1", "pruned")]),
        Message("assistant", [TextPiece("Done.")]),
        Message("user", [TextPiece("This will change.")]),
        Message("assistant", [TextPiece("Done.")]),
    ]
    chat.breakpoints[marked] = [0]
    await chat.send()
    chat.messages[4].pieces = [TextPiece("It has changed.")]
    assert (await chat.send()).usage.cache_read > 1500


async def test_the_one_hour_cache_outlives_five_minutes(fake, home, talk):
    fake.configure(home, extra='[context]\ncache = "1h"')
    chat = talk(CLAUDE)
    chat.system = LONG
    first = await chat.send()
    fake.advance(3000)
    assert (await chat.send()).usage.cache_read == first.usage.input


@pytest.mark.parametrize("model", EACH_API)
async def test_cached_tokens_are_counted_once(fake, talk, model):
    usage = Usage(input=100_000, cache_read=99_000, cache_write=600, output=7)
    fake.say("Hi", usage=usage)
    assert (await talk(model).send()).usage == usage


@pytest.mark.parametrize("model", [CLAUDE, GPT, GEMINI, ROUTED])
async def test_refused_reasoning_is_named_and_the_talk_goes_on_without_it(fake, talk, model):
    chat = talk(model)
    fake.say(thinking="Hm.", calls=[CALL])
    await chat.send()
    fake.forget_reasoning()
    with pytest.raises(ProviderError) as caught:
        await chat.send(None)
    assert caught.value.kind == "reasoning"
    drop_reasoning(chat)
    assert (await chat.send(None)).stop == "endTurn"


async def test_gemini_gets_its_own_signature_back_and_a_pass_for_a_foreign_call(fake, talk):
    def signatures():
        made = [
            call for it in fake.requests[-1].body["messages"] for call in it.get("tool_calls", [])
        ]
        return [call["extra_content"]["google"]["thought_signature"] for call in made]

    chat = talk(CLAUDE)
    fake.say(calls=[CALL], times=2)
    await chat.send()
    chat.use(GEMINI)
    await chat.send(None)
    await chat.send(None)
    foreign, own = signatures()
    assert foreign == "skip_thought_signature_validator" != own


async def test_an_item_keeps_its_id_only_behind_its_reasoning(fake, talk):
    def replayed():
        return [it for it in fake.requests[-1].body["input"] if it.get("role") == "assistant"]

    chat = talk(GPT)
    fake.say("Reading.", "Hm.", [CALL])
    await chat.send()
    await chat.send(None)
    assert replayed()[0]["id"].startswith("msg_")
    drop_reasoning(chat)
    await chat.send()
    assert "id" not in replayed()[0]
    assert replayed()[0]["phase"] == "commentary"


@pytest.mark.parametrize("model", EACH_API)
async def test_an_empty_text_between_reasoning_and_a_call_breaks_nothing(fake, talk, model):
    chat = talk(model)
    fake.say(thinking="Hm.", calls=[CALL], empty_text=True)
    assert [type(it) for it in (await chat.send()).parts] == [Reasoning, ToolCall]
    assert (await chat.send(None)).stop == "endTurn"


@pytest.mark.parametrize("model", EACH_API)
async def test_images_reach_the_model_from_the_user_and_from_any_result(fake, talk, model):
    chat, file = talk(model), io.BytesIO()
    Picture.new("RGB", (750, 500)).save(file, "PNG")
    chat.blobs["shot"] = file.getvalue()
    image = Image(blob="shot", media_type="image/png", width=750, height=500)

    def weight(*images):
        results = [ResultPiece("a", "No", True, images), ResultPiece("b", "b.png", False, images)]
        chat.messages = [
            Message("user", [TextPiece("Look", images=images[:1])]),
            Message("assistant", [CallPiece(name, "read", "{}", {}) for name in "ab"]),
            Message("user", results),
        ]
        return fake.check(chat.profile.api, chat.body)

    each = 367 if model == GPT else 500
    assert 3 * each <= weight(image) - weight() < 3 * each + 20
    assert weight(image, image) - weight(image) == 2 * each


def test_neighbours_of_one_role_are_merged_only_for_a_template_that_needs_it(fake, talk):
    chat = talk(LOCAL)
    chat.messages = [Message("user", [TextPiece(text)]) for text in ("One", "Two")]
    assert [it["content"] for it in chat.body["messages"]] == ["Be brief.", "One", "Two"]
    chat.profile = replace(chat.profile, alternates=True)
    assert [it["content"] for it in chat.body["messages"]] == ["Be brief.", "One\n\nTwo"]
    assert fake.check("chat", chat.body)


@pytest.mark.parametrize("model", EACH_API)
async def test_odd_text_goes_both_ways(fake, talk, model):
    odd = "1234567😀 \u2028\u2029\x85\x0c\0 <|endoftext|>\r\ndata: [DONE]\n\n"
    chat = talk(model)
    fake.say(odd, calls=[("read", '{"path": "\\ud83d"}')])
    assert (await chat.send(odd)).parts[0].text == odd
    await chat.send(None)
    assert fake.requests[1].text.count(odd) == 2


def chat_stream(*deltas, finish="stop"):
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": finish}]
    return (
        "".join(f"data: {json.dumps({'choices': [it]})}\n\n" for it in choices) + "data: [DONE]\n\n"
    )


async def test_an_emoji_that_is_split_between_deltas_is_whole_in_the_answer(fake, talk):
    fake.say(raw=chat_stream({"content": "a\ud83d"}, {"content": "\ude00b\ud83d"}))
    answer = await talk(LOCAL).send()
    assert (answer.parts[0].text, answer.usage) == ("a😀b\ufffd", None)


@pytest.mark.parametrize("marks", [[{}, {}], [{"index": 0, "id": "a"}, {"index": 0, "id": "b"}]])
async def test_calls_without_their_own_index_or_id_are_kept_apart(fake, talk, marks):
    first, second = ({**mark, "function": {"name": "read", "arguments": "{}"}} for mark in marks)
    fake.say(raw=chat_stream({"tool_calls": [first]}, {"tool_calls": [second]}))
    answer = await talk(LOCAL).send()
    assert [part.arguments for part in answer.parts] == ["{}", "{}"]
    assert len({part.call_id for part in answer.parts}) == 2


def test_nothing_heavy_is_imported_until_it_is_used():
    code = (
        "import sys, tare.providers.calls, tare.models.catalogue, tare.models.tokenizers;"
        "heavy = {'anthropic', 'openai', 'httpx2', 'tiktoken', 'ctok', 'genai_prices'};"
        "print(heavy & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
