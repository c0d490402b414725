"""The kernel's end of the conversation with the page: which surface each message is for."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import DshError
from ..host import loop
from ..notebook.document import Document
from ..notebook.notebook import Notebook
from ..ui.requests import PageRequests
from . import runtime
from .sharing import Sharing
from .switch_interval import ShortSwitchInterval

if TYPE_CHECKING:
    from ..ui.surface import Surface

SIDEBAR = "sidebar"


class Page:
    def __init__(
        self,
        notebook: Notebook,
        send: Callable[[dict[str, Any]], None],
        sidebar_opened: loop.Signal[None],
    ) -> None:
        self.surfaces: dict[str, Surface] = {}
        self.sharing = Sharing(has_file=notebook.path is not None)
        self._send = send
        self._sidebar_opened = sidebar_opened
        self._notebook = notebook
        self._short_switch_interval = ShortSwitchInterval()
        self._connected: set[str] = set()
        self._requests = PageRequests(send)
        notebook.withholding.changed.connect(lambda is_on: send({"isWithheld": is_on}))

    def add(self, surface: Surface) -> None:
        def forget(_: None) -> None:
            self.surfaces.pop(surface.id, None)
            self._connected.discard(surface.id)

        self.surfaces[surface.id] = surface
        surface.closed.connect(forget)

    def sidebar(self) -> Surface:
        runtime.start_host_early()
        from ..ui.surface import Surface

        session = runtime.notebook_session()
        if SIDEBAR not in self.surfaces:
            self.add(Surface(session, session.chat, SIDEBAR, follows_notebook=True))
            self._sidebar_opened.emit(None)
        elif (sidebar := self.surfaces[SIDEBAR]).notebook_session is not session:
            # A cell has changed the environment to name another Host.
            sidebar.notebook_session = session
            sidebar.show(session.chat)
        return self.surfaces[SIDEBAR]

    def receive(self, message: dict[str, Any]) -> None:
        if "action" in message:
            self._short_switch_interval.begin()
        if document := self._notebook.document:
            document.is_answering = True
        self._requests.page = message.get("page", self._requests.page)
        match message:
            case {"to": str(surface_id), "action": dict(action)}:
                if document and "nearby" in message:
                    document.offer_nearby(message["nearby"])
                self._deliver(surface_id, action, is_direct="page" in message)
            case {"ping": _}:
                self._send({"ready": True})
            case {"reply": str(request_id)}:
                self._requests.receive(request_id, message)
            case {"notebook": {"path": str(path), "was": str(was), "stamp": None | str() as stamp}}:
                self._notebook.document = self._notebook.document or Document(self._requests.ask)
                self._notebook.stamp = stamp
                self.sharing.report(is_shared=bool(message["notebook"].get("isShared")))
                self._send({"hasSidebar": SIDEBAR in self.surfaces})
                self._note_path(was, path)
                # The metadata knows of a box that was cleared before the closed file was moved.
                if message["notebook"].get("isWithheld") or self._notebook.withholding.is_on:
                    self._notebook.withholding.turn(on=True)

    def _deliver(self, surface_id: str, action: dict[str, Any], *, is_direct: bool) -> None:
        try:
            surface = self.sidebar() if surface_id == SIDEBAR else self.surfaces[surface_id]
        except (KeyError, DshError) as error:
            reason = str(error) if isinstance(error, DshError) else ""
            self._send({"to": surface_id, "frame": {"gone": reason}})
            return
        if is_direct and surface_id not in self._connected:
            self._connected.add(surface_id)
            surface.feed.frames.connect(
                lambda frame: self._send({"to": surface_id, "frame": frame})
            )
        from ..ui.actions import receive

        receive(surface, action)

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
        for session in runtime.active_sessions():
            loop.spawn(session.moved(str(old)))
        self._notebook.withholding.follow(new)
