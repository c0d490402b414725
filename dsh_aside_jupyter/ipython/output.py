"""A surface as the output of a cell."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from IPython.display import display

from ..host import loop
from ..ui.saved import SHARED, SIDE_THREAD, bundle, saved_form
from ..ui.surface import Surface
from .bridge import Bridge
from .page import SIDEBAR

if TYPE_CHECKING:
    from ..chat.side.thread import SideThread
    from .view import SurfaceView

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


class SurfaceOutputs:
    """Displays surfaces, and closes those of a cell when that cell is run again."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._closers: dict[str, dict[str, Callable[[], None]]] = {}

    def show(self, surface: Surface, placeholder: str, *, focus: bool = False) -> Output:
        output = Output(self._bridge, surface, placeholder, focus=focus)
        closers = self._closers_of_this_cell()
        closers[surface.id] = surface.close
        loop.soon(surface.closed.connect, lambda _: closers.pop(surface.id, None))
        return output

    def show_in_sidebar(self, thread: SideThread, *, focus: bool) -> None:
        page = self._bridge.page
        loop.soon(lambda: page.sidebar().add(thread))
        self._closers_of_this_cell()[thread.id] = lambda: page.sidebar().remove(thread.id)
        display(bundle(SIDE_THREAD, {"surface": SIDEBAR, "pane": thread.id}), raw=True)
        loop.soon(self._bridge.send, {"reveal": thread.id, "focus": focus})

    def close_cell(self, cell_id: str | None) -> None:
        for close in list(self._closers.pop(cell_id, {}).values()) if cell_id else []:
            loop.soon(close)

    def close_all(self) -> None:
        for cell_id in list(self._closers):
            self.close_cell(cell_id)

    def _closers_of_this_cell(self) -> dict[str, Callable[[], None]]:
        cell_id = self._bridge.parent.get("metadata", {}).get("cellId")
        return self._closers.setdefault(cell_id or "no cell id", {})


class Output:
    """Keeps the Markdown of a displayed surface up to date, and clears it when it closes."""

    def __init__(self, bridge: Bridge, surface: Surface, placeholder: str, *, focus: bool) -> None:
        self._bridge = bridge
        self._surface = surface
        self._parent = bridge.parent
        self._display_id = uuid.uuid4().hex
        self._markdown = placeholder
        self._widget: SurfaceView | None = None
        if not bridge.has_extension:
            from .view import SurfaceView

            self._widget = SurfaceView(surface, has_bridge=True, saved=placeholder, focus=focus)
        loop.soon(self._attach)
        display(self._bundle(), raw=True, display_id=self._display_id)
        # Only now, so that no update can overtake the display.
        loop.soon(self._watch)

    async def save(self) -> None:
        """Bring the output up to date now, so that it is so before the cell ends."""
        self._save()

    def _attach(self) -> None:
        self._surface.is_transient = True
        self._bridge.page.add(self._surface)
        if self._widget:
            sharing = self._bridge.page.sharing
            self._widget._sharing_reported.connect(lambda said: sharing.report(is_shared=said))
        # For a page that has not yet heard that this kernel can be reached.
        self._bridge.send({"ready": True})

    def _watch(self) -> None:
        self._surface.changed.connect(lambda _: self._save())
        self._surface.closed.connect(lambda _: self._clear())
        disconnect = self._bridge.page.sharing.changed.connect(lambda _: self._save())
        self._surface.closed.connect(lambda _: disconnect())
        self._save()

    def _bundle(self) -> dict[str, Any]:
        data = bundle(self._markdown, {"surface": self._surface.id})
        if self._widget:
            view = {"version_major": 2, "version_minor": 1, "model_id": self._widget.model_id}
            data[_WIDGET_VIEW] = view
        return data

    def _saved_form(self) -> str | None:
        markdown, bridge = saved_form(self._surface), self._bridge
        if markdown is None or self._surface.root.conversation.kind != "btw":
            return markdown
        # Whatever has once been in a shared notebook stays in its store, even after Esc.
        is_shared = bridge.page.sharing.may_be_shared(awaits_report=bridge.has_extension)
        return SHARED if is_shared else markdown

    def _save(self) -> None:
        markdown = None if self._surface.is_closed else self._saved_form()
        if markdown is None or markdown == self._markdown:
            return
        self._markdown = self._surface.saved = markdown
        self._surface.refresh()
        if self._widget:
            self._widget._saved = markdown
        self._bridge.update_display(self._display_id, self._bundle(), self._parent)

    def _clear(self) -> None:
        self._bridge.update_display(self._display_id, {"text/plain": ""}, self._parent)
