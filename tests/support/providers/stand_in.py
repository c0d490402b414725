"""The server that all the stand-ins share: it checks, records, and plays a script."""

import base64
import hashlib
import json
import secrets
import threading
import time
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from dsh_aside_jupyter.testing import Fail, Reasoning, Text

from .refusals import Invalid, Refusal


@dataclass
class Request:
    #: The path and the query, exactly as they were sent.
    target: str
    headers: dict = field(repr=False)
    raw: bytes = field(repr=False)
    body: dict = field(default_factory=dict, repr=False)
    received: float = field(default_factory=time.monotonic)
    #: Set if the request broke a rule. A scripted `Fail` is no such refusal.
    refusal: Refusal | None = None

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return {name: values[0] for name, values in parse_qs(urlsplit(self.target).query).items()}

    def __contains__(self, text):
        """Whether `text` occurs anywhere: in the address, a header or the body."""
        return any(text in part for part in (self.target, *self.headers.values())) or (
            json.dumps(text, ensure_ascii=False)[1:-1].encode() in self.raw
        )


class StandIn:
    """A provider on loopback. A subclass gives its facts, and four methods.

    `check(request)` raises a `Refusal`, `stream(request, steps)` yields the answer's bytes,
    `error(refusal)` gives an error's body, and `prompt(body)` lists what the model reads, in the
    order in which a prefix cache sees it: the tools, the system prompt, and then each message.
    """

    #: DSH's name for the provider, and the key that it takes.
    name: str
    key: str
    #: The path of the base URL, and the endpoint's path below that.
    base = ""
    endpoint: str
    #: The provider's words for a wrong key and for a limit per minute.
    wrong_key: str
    too_fast: str
    wrong_key_status = 401
    #: The seconds for which a 429 asks the client to wait, if the provider says so at all.
    retry_after = 1
    content_type = "text/event-stream"

    def __init__(self, model):
        self.model = model
        self.reset()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, self))
        self.url = f"http://127.0.0.1:{self._server.server_port}{self.base}"
        # Closing waits for the next poll, and there are many stand-ins to close.
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def refusals(self):
        """Why requests were refused, leaving out those for a title, which come at any time."""
        return [request.refusal.message for request in self.requests if request.refusal]

    def reset(self):
        #: Whether the refusal of a wrong key repeats it, as some gateways do.
        self.echoes_key = False
        self.requests = []
        self.title_requests = []
        self._replies = []

    def reply(self, *steps, when=""):
        """Play `steps` once, for the next request that passes the rules and contains `when`."""
        with self._lock:
            self._replies.append((when, steps))

    def options(self, key):
        """The arguments of `add_provider` that lead here with `key`."""
        return {"key": key, "base_url": self.url}

    def credentials(self, key):
        """The headers that carry `key`."""
        return {"authorization": f"Bearer {key}"}

    def authenticate(self, request):
        [(name, expected)] = self.credentials(self.key).items()
        if (given := request.headers.get(name, "")) != expected:
            raise self.key_refusal(given.removeprefix("Bearer "))

    def key_refusal(self, given):
        echo = f" (received {given})" if self.echoes_key else ""
        return Refusal(self.wrong_key_status, self.wrong_key + echo)

    def reasons(self, body):
        """Whether the request lets the model reason. If not, scripted reasoning is left out."""
        return True

    def status(self, refusal):
        return refusal.status

    def error_headers(self, refusal):
        asks_to_wait = refusal.status == 429 and self.retry_after
        return {"retry-after": str(self.retry_after)} if asks_to_wait else {}

    def sign(self, *signed):
        """An opaque token that only this provider and model give for these values."""
        digest = hashlib.sha256(json.dumps([self.name, self.model, signed]).encode()).digest()
        return base64.b64encode(digest).decode()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _accept(self, request):
        is_title = "Generate the session title" in request
        try:
            self.authenticate(request)
            if request.path != self.base + self.endpoint:
                raise Refusal(404, f"There is nothing at {request.path}")
            request.body = _parse(request)
            self.check(request)
        except Refusal as refusal:
            request.refusal = refusal
            raise
        finally:
            (self.title_requests if is_title else self.requests).append(request)
        steps = ["Scripted chat"] if is_title else self._next_reply(request)
        if isinstance(failure := steps[0], Fail):
            message = self.too_fast if failure == Fail(429) else failure.message
            raise Refusal(failure.status, message)
        steps = [Text(step) if isinstance(step, str) else step for step in steps]
        return [s for s in steps if self.reasons(request.body) or not isinstance(s, Reasoning)]

    def _next_reply(self, request):
        with self._lock:
            for at, (when, _) in enumerate(self._replies):
                if when in request:
                    return self._replies.pop(at)[1]
        return ["Scripted reply."]


def event(data, name=None):
    """One server-sent event."""
    heading = f"event: {name}\n" if name else ""
    return f"{heading}data: {json.dumps(data)}\n\n".encode()


def named_event(name, /, **fields):
    return event({"type": name, **fields}, name)


def new_id(prefix, length):
    return prefix + secrets.token_hex(length)[:length]


def _parse(request):
    if not request.headers.get("content-type", "").startswith("application/json"):
        raise Invalid("The content type must be application/json")
    try:
        body = json.loads(request.raw.decode())
        # Python reads the escape of a lone surrogate, which the providers' parsers do not.
        json.dumps(body, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise Invalid("The request body is not valid JSON: unpaired surrogate") from None
    except ValueError:
        raise Invalid("The request body is not valid JSON") from None
    return body


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def __init__(self, stand_in, *arguments):
        self._stand_in = stand_in
        super().__init__(*arguments)

    def log_message(self, *_):
        """The stand-in's own records say more."""

    def do_POST(self):
        stand_in = self._stand_in
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, self.rfile.read(int(headers["content-length"])))
        try:
            steps = stand_in._accept(request)
        except Refusal as refusal:
            headers = {"content-type": "application/json", **stand_in.error_headers(refusal)}
            body = json.dumps(stand_in.error(refusal)).encode()
            self._send(stand_in.status(refusal), headers, [body])
        else:
            headers = {"content-type": stand_in.content_type}
            self._send(200, headers, stand_in.stream(request, steps))

    def _send(self, status, headers, pieces):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece)
