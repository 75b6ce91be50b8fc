"""The fake's HTTP: errors, event streams, and the ways in which a stream goes wrong."""

import contextlib
import json
import select
from http.server import BaseHTTPRequestHandler

from msgspec import to_builtins

from tests.fakes import chat, messages, responses
from tests.fakes.script import Refusal

APIS = {"messages": messages, "responses": responses, "chat": chat}
_PINGS = {
    messages: b'event: ping\ndata: {"type": "ping"}\n\n',
    responses: b'event: keepalive\ndata: {"type": "keepalive"}\n\n',
    chat: b': PROCESSING\n\ndata: {"choices": [{"delta": {"content": ""}}]}\n\n',
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @property
    def fake(self):
        return self.server.fake

    @property
    def sent_headers(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):  # Clients cancel, and are killed.
            super().handle()

    def do_GET(self):
        path = self.path.partition("?")[0]
        if path == "/control/requests":
            self._json(200, [_described(request) for request in self.fake.requests])
        elif path == "/v1/models" and path not in self.fake.pages:
            self._models()
        else:
            self._page(path)

    def do_POST(self):
        path, size = self.path.partition("?")[0], int(self.headers.get("content-length", 0))
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionResetError
        body = json.loads(data or "{}")
        api = next((name for name, it in APIS.items() if path == f"/v1{it.PATH}"), None)
        if api:
            self._call(api, body)
        elif path == "/control/say":
            self.fake.say(**body)
            self._json(200, {})
        elif path == "/control/advance":
            self.fake.advance(body["seconds"])
            self._json(200, {})
        else:
            self._page(path)

    def _page(self, path):
        missing = {"error": {"message": "File Not Found", "type": "not_found_error"}}
        self._json(200 if path in self.fake.pages else 404, self.fake.pages.get(path, missing))

    def _models(self):
        headers = self.sent_headers
        api = "messages" if "anthropic-version" in headers else "chat"
        if api == "chat" and headers.get("authorization", "").endswith(self.fake.keys["responses"]):
            api = "responses"
        try:
            self.fake.check_key(api, headers)
        except Refusal as refusal:
            self._refuse(api, "", refusal)
            return
        names = dict.fromkeys(["small", *self.fake.windows])
        models = [{"id": name, "meta": {"n_ctx": self.fake.window_of(name)}} for name in names]
        self._json(200, {"object": "list", "data": models, "has_more": False})

    def _call(self, api, body):
        model = body.get("model", "")
        try:
            reply, events = self.fake.answer(api, body, self.sent_headers)
        except Refusal as refusal:
            self._refuse(api, model, refusal)
            return
        except Exception as error:
            self.fake.faults.append(error)
            self._refuse(api, model, Refusal(f"The fake failed: {error!r}"))
            return
        if reply.raw is not None:
            kind = "application/json" if reply.status else "text/event-stream"
            self._send(reply.status or 200, reply.raw, {"content-type": kind, **reply.headers})
        elif reply.status:
            message = reply.error or f"Scripted failure {reply.status}"
            failure = Refusal(message, status=reply.status, code=reply.code)
            self._refuse(api, model, failure, reply.headers)
        else:
            self._stream(APIS[api], reply, events)

    def _stream(self, api, reply, events):
        pause = None if reply.pause is False else reply.pause
        if pause is True:
            outputs = (at for at, it in enumerate(events) if it != "[DONE]" and api.is_output(it))
            pause = next(outputs, 0) + 1
        elif pause is not None:
            pause = len(events[:pause])
        events = events[: reply.cut][: reply.drop]
        if reply.fail_at is not None:
            failure = api.error_event(reply.error or "Overloaded", reply.code)
            events = [*events[: reply.fail_at], failure]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for at, event in enumerate(events):
            if at == pause:
                self._wait(reply, _PINGS[api])
            name = f"event: {event['type']}\n" if api is not chat else ""
            data = f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
            self._chunk(data)
        if reply.drop is None:
            self.wfile.write(b"0\r\n\r\n")
        else:
            self.close_connection = True

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _wait(self, reply, ping):
        reply.paused.set()
        while not reply.released.wait(0.01):
            # A client sends nothing while it reads, so a readable socket is a closed one.
            if self.fake.closing.is_set() or select.select([self.connection], [], [], 0)[0]:
                reply.hung_up.set()
                raise ConnectionResetError
            if reply.pings:
                self._chunk(ping)

    def _refuse(self, api, model, refusal, headers=None):
        status = refusal.status
        body = APIS[api].error_body(model, status, str(refusal), refusal.code, refusal.details)
        self._json(status, body, headers)

    def _json(self, status, value, headers=None):
        self._send(
            status, json.dumps(value), {"content-type": "application/json", **(headers or {})}
        )

    def _send(self, status, text, headers):
        data = text.encode()
        self.send_response(status)
        for name, value in {**headers, "content-length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


def _described(request):
    return {
        "api": request.api,
        "body": request.body,
        "usage": request.usage and to_builtins(request.usage),
        "refusal": request.refusal and str(request.refusal),
    }
