"""The kernel's end of the conversation with the page: which surface each message is for."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import load_ipython_extension, runtime
from ..errors import DshError
from ..host import loop
from ..notebook.document import Document
from .requests import PageRequests
from .urgency import Urgency

if TYPE_CHECKING:
    from .bridge import Bridge
    from .surface import Surface

SIDEBAR = "sidebar"


class Page:
    def __init__(self, bridge: Bridge) -> None:
        self.surfaces: dict[str, Surface] = {}
        self._bridge = bridge
        self._notebook = bridge.notebook
        self._urgency = Urgency()
        self._connected: set[str] = set()
        self._requests = PageRequests(bridge.send)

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
        self._requests.page = message.get("page", self._requests.page)
        match message:
            case {"to": str(surface_id), "action": dict(action)}:
                if document and "nearby" in message:
                    document.offer_nearby(message["nearby"])
                self._deliver(surface_id, action, is_direct="page" in message)
            case {"ping": _}:
                self._bridge.send({"ready": True})
            case {"reply": str(request_id)}:
                self._requests.receive(request_id, message)
            case {"notebook": {"path": str(path), "was": str(was), "stamp": None | str() as stamp}}:
                self._notebook.document = self._notebook.document or Document(self._requests.ask)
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
