import asyncio
import json
import math
import socket
import time

import pytest
from msgspec.structs import replace

from tare.providers import calls
from tare.providers.waits import wait_in
from tare.schema.events import Delta, ProviderError, Retrying, Waiting
from tests.providers.talk import CALL, CLAUDE, EACH_API, GEMINI, GPT, LOCAL, ROUTED

each_api = pytest.mark.parametrize("model", EACH_API)


async def failure_of(chat, **options):
    with pytest.raises(ProviderError) as caught:
        await chat.send(**options)
    return caught.value


@pytest.mark.parametrize("model", [*EACH_API, GEMINI])
async def test_a_refused_key_is_not_retried_and_never_quoted(fake, talk, model):
    fake.tolerate("key")
    chat = talk(model)
    await calls.check_key(chat.endpoint)
    chat.endpoint = replace(chat.endpoint, key="sk-wrong-secret")
    error = await failure_of(chat)
    assert (error.kind, len(fake.requests)) == ("key", 1)
    assert "tare login" in str(error)
    assert "secret" not in str(error)
    with pytest.raises(ProviderError, match="refused the API key"):
        await calls.check_key(chat.endpoint)


@each_api
async def test_a_key_that_another_error_quotes_is_hidden(fake, talk, model):
    chat = talk(model)
    chat.endpoint = replace(chat.endpoint, key=fake.keys[chat.profile.api])
    fake.say(status=400, error=f"No route for \x1b[2J{chat.endpoint.key}")
    assert "No route for \ufffd[2J[key]." in str(await failure_of(chat))


@pytest.mark.parametrize("key", [None, "sk-pasted\nline", "sk-“quoted”"])
async def test_a_missing_or_mangled_key_gets_a_how_to_and_no_request(fake, talk, key):
    chat = talk(CLAUDE)
    chat.endpoint = replace(chat.endpoint, key=key)
    error = await failure_of(chat)
    assert (error.kind, fake.requests) == ("key", [])
    assert "Run `tare login`, or set ANTHROPIC_API_KEY." in str(error)


@pytest.mark.parametrize("api", ["messages", "responses", "chat"])
@pytest.mark.parametrize("keyed", [True, False])
async def test_no_vendors_credentials_reach_another_provider(fake, talk, monkeypatch, api, keyed):
    for name in ["API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"]:
        monkeypatch.setenv(f"OPENAI_{name}", "vendor-secret")
        monkeypatch.setenv(f"ANTHROPIC_{name}", "vendor-secret")
    for vendor in ("OPENAI", "ANTHROPIC"):
        headers = "X-Gateway: vendor-secret\nauthorization: Bearer vendor-secret"
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", headers)
    fake.tolerate("key")
    chat = talk({"messages": CLAUDE, "responses": GPT, "chat": LOCAL}[api])
    key = fake.keys[api] if keyed else None
    chat.endpoint = replace(chat.endpoint, provider="mine", key=key, needs_key=False)
    await asyncio.gather(chat.send(), return_exceptions=True)
    (request,) = fake.requests
    assert "vendor-secret" not in str(request.headers)
    assert request.headers.get("authorization") == (key and f"Bearer {key}")


@each_api
@pytest.mark.parametrize("status", [408, 429, 500, 503, 529])
async def test_a_passing_failure_is_retried_in_sight(fake, talk, model, status):
    chat = talk(model)
    fake.say(status=status, times=2)
    assert (await chat.send()).parts[0].text == "OK."
    assert [f"HTTP {status}" in it.message for it in chat.of_type(Retrying)] == [True, True]


@each_api
@pytest.mark.parametrize("status", [429, 500])
async def test_a_failure_without_end_is_given_up_on_after_a_minute(
    fake, talk, slept, model, status
):
    fake.say(status=status, error="Come back later", times=99)
    error = await failure_of(talk(model))
    assert "after 8 attempts: Come back later." in str(error)
    assert (error.kind, len(fake.requests)) == ("other", 8)
    assert 55 < sum(slept) < 65


async def test_a_rate_limit_does_not_use_up_the_attempts_of_another_failure(fake, talk):
    fake.say(status=429, times=4)
    fake.say("Half of it", drop=2)
    assert (await talk(LOCAL).send()).parts[0].text == "OK."


def error_of(message, **more):
    return json.dumps({"error": {"message": message, **more}})


RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}
SPENT = {"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1m5s"}


@pytest.mark.parametrize(
    ("limit", "seconds"),
    [
        ({"headers": {"retry-after": "600"}}, 600),
        ({"headers": {"retry-after-ms": "2500", "retry-after": "3"}}, 2.5),
        ({"headers": {"retry-after": "nan"}}, 0.25),
        ({"headers": {**SPENT, "x-ratelimit-reset-requests": "9h"}}, 65),
        ({"raw": f"[{error_of('You exceeded your current quota', details=[RETRY_INFO])}]"}, 37),
        ({"raw": error_of("Please retry in 37.5s.", details=[RETRY_INFO])}, 37.5),
        ({"error": "Please try again in 2m59.5s. Need more tokens?"}, 179.5),
        ({"headers": {"retry-after": "30s"}}, 30),
        ({"headers": {"RateLimit-Reset": "30"}}, 30),
        ({"headers": {"x-ratelimit-reset": "30", "x-ratelimit-remaining": "4"}}, 0.25),
        (
            {"headers": {f"{name}-minute": "11.5" if "reset" in name else "0" for name in SPENT}},
            11.5,
        ),
        ({"raw": json.dumps({"error": {"message": "Slow down"}, "retry_after": 9})}, 9),
        ({"raw": json.dumps({"error": "Slow down", "retryAfter": 9})}, 9),
        ({"raw": error_of("Slow down", retry_after_ms=1500)}, 1.5),
        ({"raw": error_of("Slow down", resets_in_seconds=40)}, 40),
        ({"error": "Your quota will reset after 1m10s."}, 70),
        ({"error": "Try again in about 2 minutes and 5 seconds"}, 125),
        ({"error": "Please retry after 20 seconds."}, 20),
        ({"error": "Please try again in 480ms."}, 0.48),
        ({"raw": error_of("Provider returned error", metadata={"retry_after_seconds": 12})}, 12),
        ({"status": None, "fail_at": 1, "error": "Rate limit reached. Try again in 11.2s."}, 11.2),
    ],
)
async def test_a_rate_limit_is_waited_out_wherever_it_says(fake, talk, slept, limit, seconds):
    chat = talk(GPT)
    fake.say(**{"status": 429, **limit})
    assert (await chat.send()).stop == "endTurn"
    assert sum(slept) == pytest.approx(seconds)
    assert [it.seconds for it in chat.of_type(Waiting)] == [*range(math.ceil(seconds), -1, -1)]


@pytest.mark.parametrize(
    "reply",
    [
        {"fail_at": 1, "code": "misalignment_policy_violation"},
        {"fail_at": 1, "code": "bio_policy"},
        {"fail_at": 1, "code": "a_new_policy"},
        {"fail_at": 1, "code": "image_content_policy_violation"},
        {"fail_at": 1, "code": "image_too_large"},
        {"fail_at": 1, "code": "failed_to_download_image"},
        {"status": 400, "code": "content_filter"},
    ],
)
async def test_a_policy_block_or_a_bad_image_is_final(fake, talk, reply):
    fake.say(**reply, error="Not this one")
    error = await failure_of(talk(GPT))
    assert (error.kind, len(fake.requests)) == ("other", 1)
    assert "Not this one" in str(error)
    assert "overloaded" not in str(error)


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (GEMINI, {"stop": "function_call_filter: MALFORMED_FUNCTION_CALL"}),
        (CLAUDE, {"stop": "schema_enforcement_failed", "calls": [CALL]}),
        (LOCAL, {"status": 400, "code": "tool_use_failed", "error": "prompt is too long"}),
        (LOCAL, {"fail_at": 1, "code": "tool_use_failed"}),
    ],
)
async def test_a_tool_call_that_the_server_could_not_read_is_asked_again(fake, talk, model, reply):
    fake.say(**reply, times=2)
    assert [part.text for part in (await talk(model).send()).parts] == ["OK."]
    fake.say(**reply, times=3)
    assert "malformed tool call" in str(await failure_of(talk(model)))


@pytest.mark.parametrize("raw", [error_of("Bad role order"), "Bad role order"])
async def test_a_routers_error_shows_the_cause_behind_it(fake, talk, raw):
    fake.say(status=400, raw=error_of("Provider returned error", code=400, metadata={"raw": raw}))
    assert ": Bad role order." in str(await failure_of(talk(ROUTED)))


@pytest.mark.parametrize(
    ("words", "window"),
    [
        ("This model's maximum prompt length is 131072 but the request contains 537812", 131072),
        ("Your request exceeded model token limit: 262144 (requested: 265424)", 262144),
        ("invalid params, context window exceeds limit (2013)", None),
        ("tokens in request more than max tokens allowed", None),
        ("Prompt exceeds max length", None),
        ("prompt token count of 140000 exceeds the limit of 128000", 128000),
        ("prompt too long; exceeded max context length by 3100 tokens", None),
        ("Cannot truncate prompt with n_keep (9000) >= n_ctx (4096)", 4096),
        ("Too many tokens to keep (n_keep: 4843>= n_ctx: 4096)", 4096),
        ("Prompt too large for model with 32768 maximum context length", 32768),
        ("The input (9000 tokens) is longer than the model's context length (8192 tokens)", 8192),
        ("Range of input length should be [1, 30720]", 30720),
        ("The prompt is too long: 9000, model maximum context length: 8192", 8192),
        ("However, the model's context length is only 8192 tokens", 8192),
        ("`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000", None),
        ("Please reduce the length of the messages or completion", None),
    ],
)
async def test_an_overflow_is_known_in_each_servers_words(fake, talk, words, window):
    fake.say(status=400, error=words)
    error = await failure_of(talk(LOCAL))
    assert (error.kind, error.window) == ("overflow", window)


@each_api
async def test_a_stream_of_only_pings_has_stalled(fake, talk, model):
    fake.say("A reply that never ends.", pause=True, pings=True, times=2)
    assert "stall_seconds" in str(await failure_of(talk(model), stall=0.15))


@each_api
@pytest.mark.parametrize(
    ("refusal", "said"),
    [
        ({"code": "insufficient_quota"}, "billing"),
        ({"error": "You have reached your specified API usage limits."}, "billing"),
        ({"headers": {"retry-after": "172800"}}, "48 hours"),
        ({"headers": {"x-should-retry": "false"}}, "rate limiting"),
    ],
)
async def test_a_429_that_will_last_is_not_retried(fake, talk, model, refusal, said):
    fake.say(status=429, **refusal)
    assert said in str(await failure_of(talk(model)))
    assert len(fake.requests) == 1


@each_api
async def test_an_overload_in_mid_stream_starts_the_reply_over(fake, talk, model):
    chat = talk(model)
    fake.say("A reply that will be void.", fail_at=4)
    assert [part.text for part in (await chat.send()).parts] == ["OK."]
    kinds = [type(it) for it in chat.events if isinstance(it, Delta | Retrying)]
    assert kinds[0] is Delta
    assert kinds[-2:] == [Retrying, Delta]


@each_api
@pytest.mark.parametrize("how", ["cut", "drop"])
async def test_a_stream_that_ends_at_any_event_is_no_answer(fake, talk, model, how):
    script = {"text": "Reading.", "thinking": "Hm.", "calls": [CALL]}
    fake.say(**script)
    await talk(model).send()
    # After its usage, a Chat stream is whole with or without [DONE].
    for count in range(fake.requests[0].events - (model == LOCAL)):
        chat = talk(model)
        fake.say(**script, **{how: count})
        assert (await chat.send()).stop == "endTurn", count
        assert len(chat.of_type(Retrying)) == 1
    fake.say(**script, **{how: 3}, times=3)
    assert "cut the stream short" in str(await failure_of(talk(model)))


@each_api
async def test_a_stall_ends_the_call_and_closes_the_stream(fake, talk, model):
    reply = fake.say("A reply that never ends.", pause=True, times=2)
    assert "stall_seconds" in str(await failure_of(talk(model), stall=0.2))
    assert await asyncio.to_thread(reply.hung_up.wait, 30)


@each_api
async def test_cancelling_closes_the_stream(fake, talk, model):
    chat, reply = talk(model), fake.say("A reply that is cancelled.", pause=True)
    task = asyncio.create_task(chat.send())
    await reply.until_paused()
    task.cancel()
    assert await asyncio.to_thread(reply.hung_up.wait, 30)
    assert task.cancelled()
    assert (await chat.send()).stop == "endTurn"


@each_api
async def test_malformed_arguments_are_kept_as_written(fake, talk, model):
    fake.say(calls=[("read", '{"path": "a'), ("read", "")])
    answer = await talk(model).send()
    assert [part.arguments for part in answer.parts] == ['{"path": "a', "{}"]


@each_api
@pytest.mark.parametrize(
    ("stop", "seen"),
    [("maxTokens", "maxTokens"), ("refusal", "refusal"), ("a_new_reason", "cut")],
)
async def test_calls_may_not_run_after_an_unusual_stop(fake, talk, model, stop, seen):
    fake.say(calls=[CALL], stop=stop)
    assert (await talk(model).send()).stop == seen


@pytest.mark.parametrize("model", [*EACH_API, GEMINI, ROUTED, "local/gpt-5.4"])
async def test_an_overflow_is_named_with_its_window(fake, talk, model):
    fake.window = 1000
    fake.tolerate("overflow")
    error = await failure_of(talk(model), text="word " * 2000)
    assert (error.kind, error.window) == ("overflow", None if model == GPT else 1000)
    assert len(fake.requests) == 1


@each_api
async def test_an_overflow_inside_a_stream_is_one_too(fake, talk, model):
    fake.say(fail_at=1, error="Too much", code="context_length_exceeded")
    assert (await failure_of(talk(model))).kind == "overflow"


@each_api
async def test_a_dead_endpoint_is_named(talk, model):
    chat = talk(model)
    with socket.socket() as held:  # Bound but not listening, so nothing else can be there.
        held.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{held.getsockname()[1]}"
        chat.endpoint = replace(chat.endpoint, base_url=f"http://me:password@{host}")
        assert f"could not be reached at {host}" in str(await failure_of(chat))
        assert not (await calls.probe(chat.endpoint, "small")).reached


@each_api
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"raw": "<html>", "headers": {"content-type": "text/html"}}, "sent no event stream"),
        ({"raw": "<html>Bad gateway", "status": 502}, "Bad gateway"),
        ({"raw": '{"error": "No model"}', "status": 404}, "No model. Check the model's name"),
        ({"raw": 'data: {"type": "mess\n\n'}, "not whole JSON"),
    ],
)
async def test_an_answer_in_no_known_format_is_explained(fake, talk, model, reply, said):
    fake.say(**reply, times=9)
    assert said in str(await failure_of(talk(model)))


async def test_an_event_of_the_wrong_shape_is_blamed_on_the_server(fake, talk):
    fake.say(raw='data: {"choices": [7]}\n\n')
    assert "did not answer in the chat API" in str(await failure_of(talk(LOCAL)))


@pytest.mark.parametrize(
    ("model", "events"),
    [
        (LOCAL, ['{"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}']),
        (LOCAL, ['{"choices": [{"delta": {"content": "Hi"}}]}', "[DONE]"]),
        (
            "openai/gpt-6.2-sol",
            [
                '{"type": "response.output_text.delta", "delta": "Hi"}',
                '{"type": "response.completed", "response": {"output": []}}',
            ],
        ),
    ],
)
async def test_the_words_of_a_plain_server_are_an_answer(fake, talk, model, events):
    fake.say(raw="".join(f"data: {event}\n\n" for event in events))
    answer = await talk(model).send()
    assert (answer.stop, [part.text for part in answer.parts]) == ("endTurn", ["Hi"])


@pytest.mark.parametrize(
    "moment",
    ["1800000090", "1800000090000", "2027-01-15T08:01:30Z", "Fri, 15 Jan 2027 08:01:30 GMT"],
)
def test_a_reset_may_be_a_moment(monkeypatch, moment):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    name = "anthropic-ratelimit-tokens"
    assert wait_in("{}", {f"{name}-reset": moment, f"{name}-remaining": "0"}) == 90


@pytest.mark.parametrize("model", [CLAUDE, LOCAL])
@pytest.mark.parametrize(
    "body",
    [
        {"statusCode": 400, "error": "Bad Request", "message": "Bad role order"},
        {"error": "Bad role order", "message": "It failed"},
        {"error": True, "message": "Bad role order"},
        {"errors": [{"code": 5007, "message": "Bad role order"}]},
        {"Message": "Bad role order"},
        {"code": 1, "msg": "Bad role order"},
        {"title": "Bad role order", "status": 400},
    ],
)
async def test_the_cause_is_shown_from_any_envelope(fake, talk, model, body):
    fake.say(status=400, raw=json.dumps(body))
    assert ": Bad role order" in str(await failure_of(talk(model)))


@pytest.mark.parametrize(
    "event",
    [
        {"error": {"code": "400", "message": "Bad role order"}},
        {"error": {"status": 422, "message": "Bad role order"}},
        {"object": "error", "code": 400, "message": "Bad role order"},
    ],
)
async def test_a_refusal_inside_a_stream_is_not_retried(fake, talk, event):
    fake.say(raw=f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n")
    assert "refused the request: Bad role order" in str(await failure_of(talk(LOCAL)))
    assert len(fake.requests) == 1
