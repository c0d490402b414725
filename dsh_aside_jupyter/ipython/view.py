"""The anywidget that shows a surface."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any, ClassVar

import anywidget
from traitlets import Bool, Unicode

from ..host import loop
from ..text import encodable
from ..ui.actions import receive
from ..ui.surface import Surface

_STATIC = Path(__file__).parent.parent / "static"
# A view asks for its state when it appears. While a cell runs, some front ends cannot ask.
_UNASKED_RESET_SECONDS = (0.2, 0.6, 1.5, 4, 10)


class Bundle(anywidget.AnyWidget):
    """Carries the interface's code. An `_esm` would be sent and saved again for each widget."""

    _esm = "export default {};"
    _shared: ClassVar[Bundle | None] = None

    source = Unicode().tag(sync=True)

    @classmethod
    def shared(cls) -> Bundle:
        if not (cls._shared and cls._shared.comm):
            cls._shared = cls(source=(_STATIC / "ui.js").read_text(encoding="utf-8"))
        return cls._shared


class SurfaceView(anywidget.AnyWidget):
    """Its synced traits are saved with the notebook, so the transcript travels as messages."""

    _esm = (_STATIC / "widget.js").read_text(encoding="utf-8")

    _bundle_id = Unicode().tag(sync=True)
    _surface_id = Unicode().tag(sync=True)
    #: What to show when there is no kernel.
    _saved = Unicode().tag(sync=True)
    _has_bridge = Bool().tag(sync=True)
    _wants_focus = Bool().tag(sync=True)

    def __init__(
        self, surface: Surface, *, has_bridge: bool, saved: str, focus: bool = False
    ) -> None:
        super().__init__(
            _bundle_id=Bundle.shared().model_id,
            _surface_id=surface.id,
            _saved=saved,
            _has_bridge=has_bridge,
            _wants_focus=focus,
            layout=Bundle.shared().layout,
        )
        self._surface = surface
        #: The page has said whether the notebook is shared through jupyter-collaboration.
        self._sharing_reported = loop.Signal[bool]()
        self.on_msg(self._on_message)
        loop.soon(self._attach)

    def close(self) -> None:
        # Also called when the object is collected, which may be as the interpreter ends.
        if self.comm:
            super().close()
            loop.soon(self._surface.close)

    def _attach(self) -> None:
        surface = self._surface
        surface.feed.frames.connect(lambda frame: self.send(encodable(frame)))
        surface.closed.connect(lambda _: self.close())
        for delay in _UNASKED_RESET_SECONDS:
            asyncio.get_running_loop().call_later(delay, _reset_if_unseen, surface)

    def _on_message(self, _widget: object, action: Any, _buffers: object) -> None:
        if isinstance(action, dict):
            if isinstance(is_shared := action.get("isShared"), bool):
                loop.soon(self._sharing_reported.emit, is_shared)
            loop.soon(receive, self._surface, action)


def _reset_if_unseen(surface: Surface) -> None:
    if not (surface.is_seen or surface.is_closed):
        surface.feed.touch(reset=True)
