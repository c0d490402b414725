"""One authenticated link to a Host: a cookie, a WebSocket for streams, and HTTP for calls.

The cookie dies with the WebSocket, so a link is never repaired. `Connection` opens another.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import json
import logging
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from ..errors import DISK_FULL, DshError, HostError, HostUnavailable, InputError, PluginMissing
from . import loop
from .address import Address
from .wire import Json

WRITER_HELD = "session/writer-held"

_CONNECT_SECONDS = 10
# Under the Host's five seconds, so that we never reuse a socket that it is closing.
_KEEP_ALIVE_SECONDS = 3

# At debug level both libraries log headers, and with them the cookie.
_SILENT = logging.Logger("silent", logging.CRITICAL + 1)
logging.getLogger("httpcore.http11").addFilter(lambda _: not loop.is_current())


class LinkLost(HostUnavailable):
    """The link died. If `unsent`, the Host certainly did not act on the call."""

    def __init__(self, *, unsent: bool = False) -> None:
        super().__init__("The connection to the Host was lost. Ask again to reconnect.")
        self.unsent = unsent


class Link:
    def __init__(self, address: Address, ca_file: str) -> None:
        self._address = address
        self._secure = address.base.startswith("https")
        # Loading the system's certificates is slow, and plain loopback needs none.
        self._tls = (
            ssl.create_default_context(cafile=ca_file or None)
            if self._secure
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
        # A bare transport, because a client logs each URL, token included, and obeys HTTP_PROXY.
        self._http = httpx.AsyncHTTPTransport(
            verify=self._tls, limits=httpx.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS)
        )
        self._headers: dict[str, str] = {}
        self._socket: ClientConnection | None = None
        self._streams: dict[str, asyncio.Queue[Json | None]] = {}
        self._ids = map(str, itertools.count())
        self.lost = asyncio.Event()

    async def open(self) -> None:
        base = self._address.base
        try:
            await asyncio.wait_for(self._authenticate(), _CONNECT_SECONDS)
        except (httpx.HTTPError, WebSocketException, OSError, asyncio.TimeoutError) as error:
            await self.close()
            cause = str(error) or "no answer"
            fix = (
                "Name its certificate authority with %config DshAside.ca_file."
                if "CERTIFICATE_VERIFY_FAILED" in cause
                else "Check that it is running, and that DSH_ASIDE_URL is the URL it printed."
            )
            raise HostUnavailable(f"Cannot reach the Host at {base} ({cause}). {fix}") from None
        except BaseException:
            await self.close()
            raise
        loop.spawn(self._route_frames())

    async def close(self) -> None:
        self.lost.set()
        for queue in self._streams.values():
            queue.put_nowait(None)
        if self._socket:
            self._socket.transport.abort()
        await self._http.aclose()

    async def call(self, endpoint: str, args: Json) -> Any:
        envelope = {
            "type": "client-request",
            "rpcId": next(self._ids),
            "method": endpoint,
            "payload": {"args": args},
        }
        async with self._post(endpoint, envelope) as response:
            if response.status_code != httpx.codes.OK:
                raise HostError(f"The Host answered {endpoint} with {response.status_code}.")
            result = json.loads(await response.aread())["result"]
        if not result["ok"]:
            raise _refusal(result["error"])
        return result.get("value")

    async def stream(self, endpoint: str, args: Json) -> AsyncGenerator[Json, None]:
        stream_id = next(self._ids)
        queue = self._streams[stream_id] = asyncio.Queue()
        try:
            await self._send(
                type="open", streamId=stream_id, endpoint=endpoint, payload={"args": args}
            )
            while frame := await queue.get():
                if frame["type"] == "end":
                    return
                if frame["type"] == "error":
                    raise _refusal(frame["error"])
                yield frame["value"]
            raise LinkLost
        finally:
            del self._streams[stream_id]
            with contextlib.suppress(LinkLost):
                await self._send(type="cancel", streamId=stream_id)

    async def plugin(self, operation: str, body: Json) -> AsyncGenerator[Any, None]:
        """The values that an operation of our plugin yields. Closing the iterator aborts it."""
        async with self._post(f"dsh-aside-jupyter/{operation}", body) as response:
            if response.status_code == httpx.codes.NOT_FOUND:
                raise PluginMissing
            if response.status_code != httpx.codes.OK:
                raise HostError(f"The Host answered {operation} with {response.status_code}.")
            # Not `aiter_lines`: it also splits at U+2028, which JSON allows inside a string.
            unread = bytearray()
            async for data in response.aiter_bytes():
                unread += data
                if b"\n" in data:
                    *lines, unread = unread.split(b"\n")
                    for item in map(json.loads, lines):
                        if "error" in item:
                            raise _refusal(item["error"])
                        yield item["value"]

    async def plugin_value(self, operation: str, body: Json) -> Any:
        """The result of an operation that yields exactly one value."""
        [value] = [value async for value in self.plugin(operation, body)]
        return value

    async def _authenticate(self) -> None:
        base = self._address.base
        query = {"token": self._address.token, "interactions": "answer"}
        request = httpx.Request("GET", f"{base}/connect", params=query)
        response = await self._http.handle_async_request(request)
        await response.aread()
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise HostUnavailable(
                f"The Host at {base} rejected the token. It makes a new one each time it starts:"
                " set DSH_ASIDE_URL to the URL that it printed last."
            )
        if response.status_code == httpx.codes.FORBIDDEN:
            raise HostUnavailable(
                f"The Host at {base} does not answer to that name. Start it with"
                f" `--trusted-host {request.url.host}`."
            )
        if "set-cookie" not in response.headers:
            raise HostUnavailable(
                f"The server at {base} answered {response.status_code}, not as DSH 0.2.1 does."
            )
        self._headers = {"cookie": response.headers["set-cookie"].partition(";")[0]}
        self._socket = await connect(
            f"ws{base.removeprefix('http')}/api/remote.mux",
            additional_headers=self._headers,
            ssl=self._tls if self._secure else None,
            proxy=None,
            compression=None,
            max_size=None,
            logger=_SILENT,
        )

    @contextlib.asynccontextmanager
    async def _post(self, path: str, body: Json) -> AsyncIterator[httpx.Response]:
        if self.lost.is_set():
            raise LinkLost(unsent=True)
        request = httpx.Request(
            "POST",
            f"{self._address.base}/api/{path}",
            # ASCII, so that half of a surrogate pair in someone's text is no encoding error.
            content=json.dumps(body),
            headers={**self._headers, "content-type": "application/json"},
        )
        try:
            async with contextlib.aclosing(
                await self._http.handle_async_request(request)
            ) as response:
                if response.status_code == httpx.codes.UNAUTHORIZED:
                    raise httpx.ConnectError("The cookie has died.")
                yield response
        except httpx.TransportError as error:
            await self.close()
            raise LinkLost(unsent=isinstance(error, httpx.ConnectError)) from None

    async def _send(self, **frame: object) -> None:
        assert self._socket
        if self.lost.is_set():
            raise LinkLost(unsent=True)
        try:
            await self._socket.send(json.dumps(frame))
        except WebSocketException:
            raise LinkLost(unsent=True) from None

    async def _route_frames(self) -> None:
        assert self._socket
        with contextlib.suppress(WebSocketException):
            async for text in self._socket:
                frame = json.loads(text)
                if queue := self._streams.get(frame.get("streamId")):
                    queue.put_nowait(frame)
        await self.close()


def _refusal(error: Json) -> DshError:
    code = error.get("code", "")
    if code.startswith("input/"):
        return InputError(error["message"])
    if code == WRITER_HELD:
        return HostError(
            "Another Host on the same DSH_HOME has this chat open, probably that of another Python"
            " environment. Run `dsh-aside stop`, or start a new chat with %dsh --new.",
            code,
        )
    message = str(error.get("message", code))
    return HostError(DISK_FULL if "ENOSPC" in message else message, code)
