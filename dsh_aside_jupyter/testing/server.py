"""The scripted model's HTTP server."""

from __future__ import annotations

import json
import select
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from .formats import ChatCompletions, Messages, Tokens
from .requests import Request
from .script import Cut, Fail, Gate, Pause, Raw, Step, Text, ToolCall

_FORMATS: dict[str, type[Messages | ChatCompletions]] = {
    "/v1/messages": Messages,
    "/v1/chat/completions": ChatCompletions,
}
_KEY_HEADERS = ("x-api-key", "api-key", "x-goog-api-key")
_CHARACTERS_PER_TOKEN = 4


class ScriptedModel:
    """A model server on loopback that plays scripted replies and records its requests.

    Use `url` as `DEEPSEEK_BASE_URL`, or `url + "/v1"` as an OpenAI-compatible server that
    lists `models`. A request that no `reply()` claims gets `default(request)`. DSH's
    requests for a session title get `title`, and are kept apart in `title_requests`.

    To stand in for a particular server, put its other paths in `endpoints`, and have `check`
    return a `Fail` for each request that it would refuse. Those are kept in `refused`.
    """

    def __init__(
        self,
        default: Callable[[Request], Sequence[Step]] = lambda _: ["Scripted reply."],
        *,
        models: Sequence[dict[str, Any]] = ({"id": "scripted"},),
        title: str = "Scripted chat",
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.default = default
        self.models = models
        self.title = title
        self.requests: list[Request] = []
        self.title_requests: list[Request] = []
        self.refused: list[Request] = []
        self.check: Callable[[Request], Fail | None] = lambda _: None
        #: By path. Each returns a `Fail`, a `Raw`, or a value to send as JSON.
        self.endpoints: dict[str, Callable[[Request], object]] = {
            "/v1/models": lambda _: {"object": "list", "data": self.models}
        }
        self._replies: list[tuple[str, Sequence[Step]]] = []
        self._changed = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, self))
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def reply(self, *steps: Step, when: str = "") -> None:
        """Play `steps` once, for the next request whose `tail` contains `when`."""
        with self._changed:
            self._replies.append((when, steps))

    def request(self, containing: str, timeout: float = 20) -> Request:
        """The latest request whose `tail` contains the text, waiting for one if need be."""

        def find() -> Request | None:
            return next((r for r in reversed(self.requests) if containing in r.tail), None)

        with self._changed:
            found = self._changed.wait_for(find, timeout)
        if found is None:
            raise TimeoutError(f"The model received no request with {containing!r}.")
        return found

    def reset(self) -> None:
        """Forget the recorded requests and the replies that were not played."""
        with self._changed:
            self.requests.clear()
            self.title_requests.clear()
            self.refused.clear()
            self._replies.clear()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> ScriptedModel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self, request: Request) -> Sequence[Step]:
        if failure := self.check(request):
            self.refused.append(request)
            return [failure]
        with self._changed:
            if request.is_title:
                self.title_requests.append(request)
                return [self.title]
            self.requests.append(request)
            self._changed.notify_all()
            tail = request.tail
            for at, (when, steps) in enumerate(self._replies):
                if when in tail:
                    del self._replies[at]
                    return steps
        return self.default(request)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def __init__(self, model: ScriptedModel, *args: Any) -> None:
        self._model = model
        super().__init__(*args)

    def log_message(self, *_: object) -> None:
        """Stay out of the notebook's output."""

    def do_GET(self) -> None:
        self.do_POST()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        address = urlsplit(self.path)
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        key = next(filter(None, map(self.headers.get, _KEY_HEADERS)), bearer)
        request = Request(address.path, json.loads(body or "{}"), key, address.query)
        try:
            if endpoint := self._model.endpoints.get(request.path):
                self._send(endpoint(request))
            elif body and request.path in _FORMATS:
                self._answer(request, len(body))
            else:
                self._send(Fail(404, "not found"))
        except ConnectionError:
            request.abandoned.set()

    def _answer(self, request: Request, size: int) -> None:
        steps = [Text(s) if isinstance(s, str) else s for s in self._model._accept(request)]
        if steps and isinstance(steps[0], Fail | Raw):
            self._send(steps[0])
        elif not request.body.get("stream"):
            text = "".join(step.text for step in steps if type(step) is Text)
            self._send(ChatCompletions(request.model).whole(text))
        else:
            self._stream(request, steps, size)

    def _stream(self, request: Request, steps: Sequence[Step], size: int) -> None:
        wire = _FORMATS[request.path](request.model)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self._write(wire.start())
        for step in steps:
            match step:
                case Text():
                    self._pace((wire.text(type(step), p) for p in step.pieces()), step.delay)
                case ToolCall():
                    self._write(wire.tool_call(step))
                case Pause():
                    time.sleep(step.seconds)
                case Gate():
                    self._wait_at(step)
                case Cut():
                    return
        # As a provider's prefix cache would, count all but the newest input as cached.
        fresh = len(request.tail)
        output = sum(len(step.text) for step in steps if isinstance(step, Text))
        tokens = Tokens(*(n // _CHARACTERS_PER_TOKEN for n in (fresh, size - fresh, output)))
        self._write(wire.finish(tokens, called_tool=any(isinstance(s, ToolCall) for s in steps)))

    def _pace(self, events: Iterable[str], delay: float) -> None:
        started = time.monotonic()
        for count, event in enumerate(events, 1):
            self._write(event)
            if delay:
                time.sleep(max(0, started + count * delay - time.monotonic()))

    def _wait_at(self, gate: Gate) -> None:
        gate.reached.set()
        while not gate.opened.wait(0.02):
            # The request has been read whole, so a readable socket is one that the peer closed.
            if select.select([self.connection], [], [], 0)[0]:
                raise ConnectionResetError

    def _send(self, value: object) -> None:
        if isinstance(value, Fail):
            self.send_response(value.status)
            if value.retry_after is not None:
                self.send_header("retry-after", str(value.retry_after))
            code = {"code": value.code} if value.code else {}
            error = {"type": "api_error", "message": value.message, **code}
            value = {"type": "error", "error": error}
        else:
            self.send_response(200)
        raw = value if isinstance(value, Raw) else Raw(json.dumps(value), "application/json")
        self.send_header("content-type", raw.content_type)
        self.end_headers()
        self._write(raw.body)

    def _write(self, text: str) -> None:
        self.wfile.write(text.encode())
