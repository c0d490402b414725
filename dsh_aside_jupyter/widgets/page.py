"""The kernel's end of the conversation with the page: which surface a message is for, the
sidebar, and requests to the live document."""

from __future__ import annotations

import asyncio
import contextlib
import os
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import load_ipython_extension, runtime
from ..errors import DshError
from ..host import loop
from ..notebook.document import Document
from .urgency import Urgency

if TYPE_CHECKING:
    from .bridge import Bridge
    from .surface import Surface

SIDEBAR = "sidebar"

# The server drops messages beside a noisy cell, so a request is repeated. The page does it once.
_RESEND_SECONDS = 2
_UNANSWERED_SENDS = 15


class Page:
    def __init__(self, bridge: Bridge) -> None:
        self.surfaces: dict[str, Surface] = {}
        self._bridge = bridge
        self._notebook = bridge.notebook
        self._urgency = Urgency()
        self._connected: set[str] = set()
        #: The notebook may be open in several tabs, and only one of them should act on a request.
        self._latest_page: str | None = None
        self._requests: dict[str, asyncio.Queue[dict[str, Any]]] = {}

    def add(self, surface: Surface) -> None:
        def forget(_: None) -> None:
            self.surfaces.pop(surface.id, None)
            self._connected.discard(surface.id)

        self.surfaces[surface.id] = surface
        surface.closed.connect(forget)

    def sidebar(self) -> Surface:
        runtime.start_host_early()
        from .surface import Surface

        chat = runtime.hub().binding.chat
        if SIDEBAR not in self.surfaces:
            self.add(Surface(chat, SIDEBAR, follows_notebook=True))
            # Or IPython would take `%btw why?` as a request for help on `why`.
            load_ipython_extension(self._notebook.shell)
        elif self.surfaces[SIDEBAR].hub is not chat.hub:
            # A cell has changed the environment to name another Host.
            self.surfaces[SIDEBAR].show(chat)
        return self.surfaces[SIDEBAR]

    def receive(self, message: dict[str, Any]) -> None:
        if "action" in message:
            self._urgency.begin()
        if document := self._notebook.document:
            document.is_answering = True
        self._latest_page = message.get("page", self._latest_page)
        match message:
            case {"to": str(surface_id), "action": dict(action)}:
                if document and "nearby" in message:
                    document.offer_nearby(message["nearby"])
                self._deliver(surface_id, action, is_direct="page" in message)
            case {"ping": _}:
                self._bridge.send({"ready": True})
            case {"reply": str(request_id)} if request_id in self._requests:
                self._requests[request_id].put_nowait(message)
            case {"notebook": {"path": str(path), "was": str(was), "stamp": None | str() as stamp}}:
                self._notebook.document = self._notebook.document or Document(self._request)
                self._notebook.stamp = stamp
                self._note_path(was, path)
                self._bridge.send({"hasSidebar": SIDEBAR in self.surfaces})

    def _deliver(self, surface_id: str, action: dict[str, Any], *, is_direct: bool) -> None:
        try:
            surface = self.sidebar() if surface_id == SIDEBAR else self.surfaces[surface_id]
        except (KeyError, DshError) as error:
            reason = str(error) if isinstance(error, DshError) else ""
            self._bridge.send({"to": surface_id, "frame": {"gone": reason}})
            return
        if is_direct and surface_id not in self._connected:
            self._connected.add(surface_id)
            surface.feed.frames.connect(
                lambda frame: self._bridge.send({"to": surface_id, "frame": frame})
            )
        surface.receive(action)

    def _note_path(self, was: str, path: str) -> None:
        """The page knows paths from the server's root, so the move is applied as a relative one."""
        old = self._notebook.path
        if not old or was == path:
            return
        step = os.path.relpath(Path("/", path), Path("/", was).parent)
        new = Path(os.path.normpath(old.parent / step))
        # With two pages open, the second one reports a move that we already know of.
        if old.exists() or not new.exists():
            return
        self._notebook.path = new
        for hub in runtime.active_hubs():
            loop.spawn(hub.binding.moved(str(old)))

    async def _request(self, request: dict[str, Any]) -> Any:
        request_id = uuid.uuid4().hex
        replies = self._requests[request_id] = asyncio.Queue()
        message = {"request": request_id, "page": self._latest_page, **request}
        unanswered = 0
        try:
            while unanswered < _UNANSWERED_SENDS:
                self._bridge.send(message)
                unanswered += 1
                with contextlib.suppress(asyncio.TimeoutError):
                    while "isWorking" in (
                        reply := await asyncio.wait_for(replies.get(), _RESEND_SECONDS)
                    ):
                        unanswered = 0
                    if "error" in reply:
                        raise DshError(reply["error"])
                    return reply.get("value")
        finally:
            del self._requests[request_id]
        raise DshError("The notebook's page has stopped answering. What it was asked may have run.")
