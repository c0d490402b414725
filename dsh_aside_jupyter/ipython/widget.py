"""The public widget: a main chat whose traits mirror the Host."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from IPython.core.getipython import get_ipython
from traitlets import Instance, List, Unicode, validate

from ..api import Aside, Session
from ..chat.side.aside import AsideChat
from ..errors import InputError
from ..host import loop
from ..transcript.messages import Message, Usage
from ..ui.saved import LIVE_CHAT, bundle
from ..ui.surface import Surface
from .bridge import Bridge
from .view import SurfaceView


class Chat(SurfaceView):
    """A main chat, with its rail and drawer.

    Observers run on the background thread. They may ask, but must not wait for an answer.
    """

    messages = List(Instance(Message), read_only=True, help="The loaded messages, oldest first.")
    asides = List(Instance(Aside), read_only=True)
    drawer = Unicode(None, allow_none=True, help="The id of the open aside. Set it to open one.")
    status = Unicode("connecting", read_only=True)
    model = Unicode(None, allow_none=True, read_only=True)
    usage = Instance(Usage, args=(), read_only=True)

    def __init__(self, session: Session) -> None:
        if not isinstance(session, Session):
            raise InputError("Chat takes a session, such as dsh.current_session().")
        self.session = session
        surface = Surface(session._notebook_session, session._conversation)
        bridge = Bridge.of(get_ipython())
        super().__init__(surface, has_bridge=bool(bridge), saved=LIVE_CHAT)
        if bridge:
            loop.soon(bridge.page.add, surface)
        loop.run(self._start())

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        return data | bundle(LIVE_CHAT, {"surface": self._surface_id}), metadata

    @validate("drawer")
    def _open_drawer(self, proposal: dict[str, Any]) -> str | None:
        aside_id: str | None = proposal["value"]
        surface = self._surface
        if aside_id != (surface.drawer.id if surface.drawer else None):
            loop.soon(
                surface.open_drawer, AsideChat.of(surface.chat, aside_id) if aside_id else None
            )
        return aside_id

    async def _start(self) -> None:
        self._surface.changed.connect(lambda _: self._mirror())
        await self._surface.connect()
        self._mirror()

    def _mirror(self) -> None:
        surface, chat = self._surface, self._surface.chat
        values = {
            # Copies, or traitlets would compare each message with itself and see no change.
            "messages": [
                replace(m, parts=list(m.parts)) for m in chat.transcript if m.role != "notice"
            ],
            "asides": [Aside(AsideChat.of(chat, aside_id)) for aside_id in chat.rail.listed],
            "drawer": surface.drawer.id if surface.drawer else None,
            "status": chat.status,
            "model": chat.route.model if chat.route else None,
            "usage": chat.fold.facts.usage,
        }
        for name, value in values.items():
            try:
                self.set_trait(name, value)
            except Exception:
                loop.log.exception("An observer of Chat.%s failed.", name)
