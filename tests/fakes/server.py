"""The fake provider: its script, its records and its bill."""

import json
import threading
import time
from collections import deque
from http.server import ThreadingHTTPServer

from msgspec.structs import replace

from tests.fakes import tokens
from tests.fakes.cache import Cache
from tests.fakes.script import Refusal, Reply, Request, as_text, require
from tests.fakes.wire import APIS, Handler

LOCAL_WINDOW = 128_000


class Fake:
    """All three APIs on one loopback port.

        fake.configure(home)                     # anthropic, openai and local/small lead here
        fake.say(thinking="Hm", calls=[("read", {"path": "a"})])    # the fields of a Reply
        fake.say("Done.")
        fake.respond = lambda request: Reply("…")    # or a string, or None for the default
        ...
        assert "secret" not in fake.requests[-1].text
        assert fake.requests[-1].usage.cache_read > 0

    Queued replies come first, then `respond`, then "OK.". A refused request uses up no reply,
    and fails the test at teardown unless its kind was passed to `tolerate`.
    """

    def __init__(self, setenv=None):
        self.requests = []
        self.respond = None
        self.window = None
        """The window of every model that is not in `windows`."""
        self.windows = {}
        """By model name, without its provider."""
        self.keys = {api: f"sk-fake-{api}-0123456789abcdef" for api in APIS}
        """Chat also takes a request with no key."""
        self.pages = {}
        """JSON by path, for whatever else a server tells of itself, such as `/props`."""
        self.faults = []
        """Exceptions raised by the fake itself or by `respond`."""
        self.closing = threading.Event()
        self._setenv = setenv
        self._queue = deque()
        self._tolerated = set()
        self._cache = Cache()
        self._lock = threading.Lock()
        self._skew = self._epoch = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def say(self, text="", thinking=None, calls=(), *, times=1, **options):
        reply = Reply(text, thinking, list(calls), **options)
        self._queue.extend([reply] * times)
        return reply

    def tolerate(self, *kinds):
        """Expect refusals of these kinds: `overflow`, `key`, `invalid`."""
        self._tolerated.update(kinds)

    def advance(self, seconds):
        """Move the clock that caches expire by."""
        self._skew += seconds

    def forget_reasoning(self):
        """Refuse, from now on, every signature and encrypted item that was issued so far."""
        self._epoch += 1
        self.tolerate("reasoning")

    @property
    def environment(self):
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": self.keys["messages"],
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": self.keys["responses"],
        }

    def configure(self, home, model="anthropic/claude-sonnet-5-6", extra=""):
        """Write config.toml and set the environment. `extra` is TOML: keys first, then tables."""
        local = f'[providers.local]\napi = "chat"\nbase_url = "{self.url}/v1"\n'
        (home / "config.toml").write_text(f'model = "{model}"\n{extra}\n{local}', encoding="utf-8")
        if self._setenv:
            for name, value in self.environment.items():
                self._setenv(name, value)

    def check(self, api, body):
        """Raise Refusal unless the provider would take this body. Returns its input tokens."""
        return self._read(api, body).tokens

    def bill(self, api, body):
        """The input usage of a body, without HTTP. It reads and writes the cache."""
        return self._bill(body, self._read(api, body))

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def verify(self):
        if self.faults:
            raise self.faults[0]
        refusals = [request.refusal for request in self.requests if request.refusal]
        unexpected = [f"{it.kind}: {it}" for it in refusals if it.kind not in self._tolerated]
        assert not unexpected, f"The fake provider refused requests: {unexpected}"

    def window_of(self, model):
        hosted = any(name in model for name in ("claude", "gpt", "gemini"))
        return self.windows.get(model) or self.window or (1_000_000 if hosted else LOCAL_WINDOW)

    def check_key(self, api, headers):
        key = headers.get("authorization", "").removeprefix("Bearer ") or headers.get("x-api-key")
        accepted = key == self.keys[api] or (api == "chat" and not key)
        code = None if api == "messages" else "invalid_api_key"
        require(accepted, f"Incorrect API key provided: {key}", kind="key", status=401, code=code)

    def answer(self, api, body, headers):
        """The reply to a request and its events, or a Refusal."""
        request = Request(api, body, headers)
        try:
            self.check_key(api, headers)
            require(int(headers["content-length"]) <= 32 << 20, "Request too large", status=413)
            refreshes = api == "messages" and body.get("max_tokens") == 0
            require(refreshes or body.get("stream") is True, "This fake only streams")
            reading = self._read(api, body)
        except Refusal as refusal:
            request.refusal = refusal
            self.requests.append(request)
            raise
        if refreshes:
            request.usage = self._bill(body, reading)
            self.requests.append(request)
            answer = APIS[api].without_output(body, request.usage)
            return Reply(status=200, raw=json.dumps(answer)), []
        with self._lock:
            self.requests.append(request)
            reply = self._queue.popleft() if self._queue else None
        reply = reply or (self.respond and self.respond(request)) or "OK."
        if isinstance(reply, str):
            reply = Reply(reply)
        if reply.status or reply.raw is not None:
            return reply, []
        billed = replace(self._bill(body, reading), **_output(body["model"], reply))
        request.usage = reply.usage or billed
        events = list(APIS[api].events(body, reading, reply, request.usage, self._epoch))
        request.events = len(events)
        return reply, events

    def _bill(self, body, reading):
        with self._lock:
            return self._cache.bill(body["model"], reading, time.time() + self._skew)

    def _read(self, api, body):
        try:
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
            reading = APIS[api].read(body, self._epoch)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise Refusal(f"Malformed request: {type(error).__name__}: {error}") from error
        window = self.window_of(body["model"])
        if reading.tokens > window:
            raise APIS[api].overflow(body, reading.tokens, window)
        return reading


def _output(model, reply):
    """A reply's parts weigh as output what they will weigh as input."""
    reasoning = reply.thinking_tokens or tokens.count(model, reply.thinking or "")
    text = tokens.message(model, reply.text) if reply.text else 0
    calls = sum(tokens.call(model, name, as_text(given)) for name, given, *_ in reply.calls)
    return {"output": max(1, reasoning + text + calls), "reasoning": reasoning}
