"""Requests from the kernel to the page that shows the notebook."""

from __future__ import annotations

import asyncio
import contextlib
import uuid
from collections.abc import Callable
from typing import Any

from ..errors import DshError

# The server drops messages beside a noisy cell, so a request is repeated. The page does it once.
_RESEND_SECONDS = 2
_UNANSWERED_SENDS = 15


class PageRequests:
    def __init__(self, send: Callable[[dict[str, Any]], None]) -> None:
        #: The notebook may be open in several tabs, and only the latest should act on a request.
        self.page: str | None = None
        self._send = send
        self._replies: dict[str, asyncio.Queue[dict[str, Any]]] = {}

    def receive(self, request_id: str, reply: dict[str, Any]) -> None:
        if request_id in self._replies:
            self._replies[request_id].put_nowait(reply)

    async def ask(self, request: dict[str, Any]) -> Any:
        request_id = uuid.uuid4().hex
        replies = self._replies[request_id] = asyncio.Queue()
        try:
            reply = await self._repeat(
                {"request": request_id, "page": self.page, **request}, replies
            )
        finally:
            del self._replies[request_id]
        if "error" in reply:
            raise DshError(reply["error"])
        return reply.get("value")

    async def _repeat(
        self, message: dict[str, Any], replies: asyncio.Queue[dict[str, Any]]
    ) -> dict[str, Any]:
        unanswered = 0
        while unanswered < _UNANSWERED_SENDS:
            self._send(message)
            unanswered += 1
            with contextlib.suppress(asyncio.TimeoutError):
                while True:
                    reply = await asyncio.wait_for(replies.get(), _RESEND_SECONDS)
                    if "isWorking" not in reply:
                        return reply
                    unanswered = 0
        raise DshError("The notebook's page has stopped answering. What it was asked may have run.")
