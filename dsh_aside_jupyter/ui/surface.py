"""One piece of interface: a chat with its drawer and threads, a side panel, or a btw card.

An anywidget, a notebook output and the sidebar are all views of a surface.
"""

from __future__ import annotations

import asyncio
import contextlib
import uuid
from collections.abc import Callable
from typing import Literal

from ..chat.conversation import Conversation
from ..chat.main import MainChat
from ..chat.session import NotebookSession
from ..chat.side.aside import AsideChat
from ..chat.side.thread import SideThread
from ..errors import DshError, InputError
from ..host import loop
from ..host.wire import Json
from .dispatch import Dispatcher
from .feed import Feed
from .pane import Pane, changed_keys
from .protocol import ROOT, AsideEntry, Model, Operation, SurfaceState
from .shapes import aside_shape, model_shape


class Surface:
    """Create one on any thread. After that it belongs to the background loop."""

    def __init__(
        self,
        notebook_session: NotebookSession,
        root: MainChat | SideThread,
        surface_id: str | None = None,
        *,
        follows_notebook: bool = False,
        questions: set[str] | None = None,
    ) -> None:
        self.id = surface_id or uuid.uuid4().hex
        self.notebook_session = notebook_session
        self.chat = root if isinstance(root, MainChat) else root.parent
        self.panes: dict[str, Pane] = {}
        self.feed = Feed(self._collect)
        #: After each frame that held more than text that grew.
        self.changed = loop.Signal[None]()
        self.closed = loop.Signal[None]()
        self.follows_notebook = follows_notebook
        #: The Markdown that stands for this surface in the saved notebook.
        self.saved: str | None = None
        #: Whether only an output holds it, as opposed to the sidebar or a `Chat` object.
        self.is_transient = False
        self.is_seen = False
        self.is_closed = False
        self.dispatcher = Dispatcher(self, self.tell)
        self._key_fixes: list[Literal["restart", "store"]] = []
        self._asides: list[AsideEntry] | None = None
        self._models: list[Model] | None = None
        self._outbox: list[Operation] = []
        self._sent: Json = {}
        self._is_stale = True
        self._watching = contextlib.ExitStack()
        loop.on_loop(self.show, root, questions)

    @property
    def root(self) -> Pane:
        return self.pane(ROOT)

    @property
    def drawer(self) -> AsideChat | None:
        shown = (pane.conversation for key, pane in self.panes.items() if key != ROOT)
        return next((each for each in shown if isinstance(each, AsideChat)), None)

    def pane(self, pane_id: str) -> Pane:
        if pane_id not in self.panes:
            raise InputError("That conversation is no longer open here.")
        return self.panes[pane_id]

    def send_everything(self) -> None:
        """A view has appeared, or has missed a frame."""
        self.is_seen = True
        self.feed.touch(reset=True)

    def tell(self, operation: Operation) -> None:
        """Send something that is an event, not state."""
        self._outbox.append(operation)
        self.feed.touch()

    def refresh(self) -> None:
        self._is_stale = True
        if not self.is_closed:
            self.feed.touch()

    def show(
        self, root: MainChat | SideThread | AsideChat, questions: set[str] | None = None
    ) -> None:
        """Replace everything by `root`."""
        self._release()
        self.chat = chat = root if isinstance(root, MainChat) else root.parent
        self.add(root, ROOT).questions = questions
        watch: Callable[[Callable[[], object]], object] = self._watching.callback
        watch(chat.changed.connect(lambda _: self._on_chat_change()))
        watch(chat.rail.changed.connect(lambda _: self._on_rail_change()))
        watch(self.chat.host.models.changed.connect(lambda _: self._on_models_change()))
        watch(self.chat.host.models.described.connect(lambda _: self._on_chat_change()))
        if notebook := chat.workspace.notebook:
            watch(notebook.withholding.changed.connect(lambda _: self._on_chat_change()))
        chat.workspace.settings.observe(self._on_setting_change, "context")
        watch(lambda: chat.workspace.settings.unobserve(self._on_setting_change, "context"))
        if self.follows_notebook:
            watch(self.notebook_session.switched.connect(self.show))
        self._asides = self._models = None
        self.feed.touch(reset=True)
        loop.spawn(self.connect())

    async def connect(self) -> None:
        await self.root.conversation.open()
        if isinstance(self.root.conversation, MainChat) and not self.chat.rail.is_loaded:
            await self.chat.load_asides()
        await asyncio.gather(self._check_key(), self._learn_window())

    def add(self, conversation: Conversation, pane_id: str | None = None) -> Pane:
        pane = Pane(pane_id or conversation.id, conversation, self.feed.touch)
        self.panes[pane.id] = pane
        self.refresh()
        return pane

    def remove(self, pane_id: str) -> None:
        """Close a pane, and the cards above it. That destroys a throwaway thread."""
        for key in [pane_id, *(key for key, pane in self.panes.items() if pane.above == pane_id)]:
            if pane := self.panes.pop(key, None):
                pane.close()
                if isinstance(pane.conversation, SideThread):
                    self.dispatcher.forget()
                    loop.spawn(pane.conversation.close())
        self.refresh()

    def open_drawer(self, aside: AsideChat | None) -> None:
        if self.drawer is aside:
            return
        if self.drawer:
            self.remove(self.drawer.id)
        if aside:
            self.add(aside)
            loop.spawn(aside.open())

    def close(self) -> None:
        if not self.is_closed:
            self._release()
            self.feed.stop()
            self.is_closed = True
            self.feed.frames.emit({"gone": "", "closed": True})
            self.closed.emit(None)

    def _release(self) -> None:
        self._watching.close()
        for pane_id in list(self.panes):
            self.remove(pane_id)

    def _on_chat_change(self) -> None:
        # Threads and drafts show the chat's model, and whether it needs attention.
        for pane in self.panes.values():
            pane.refresh()
        self.refresh()

    def _on_setting_change(self, _change: object) -> None:
        # This is called on the thread of the cell that ran %config.
        loop.soon(self.refresh)

    def _on_rail_change(self) -> None:
        self._asides = None
        record = self.chat.rail.records.get(self.drawer.id) if self.drawer else None
        if record and record.removed:
            self.open_drawer(None)
        self._on_chat_change()

    def _on_models_change(self) -> None:
        self._models = None
        loop.spawn(self._learn_window())
        loop.spawn(self._check_key())
        self._on_chat_change()

    async def _learn_window(self) -> None:
        """So that the page can say how full it is."""
        if route := self.root.conversation.route:
            await self.chat.host.models.facts(route)

    async def _check_key(self) -> None:
        if isinstance(self.root.conversation, MainChat):
            with contextlib.suppress(DshError):
                self._key_fixes = await self.chat.host.providers.key_conflict()
                self.refresh()

    def _collect(self, reset: bool) -> list[Operation]:
        if self.is_closed:
            return []
        operations = [op for pane in self.panes.values() for op in pane.collect(reset=reset)]
        if reset or self._is_stale or any(operation[0] != "grow" for operation in operations):
            self.changed.emit(None)
        if reset:
            self._sent = {}
        if (reset or self._is_stale) and (changes := changed_keys(self._sent, self._state())):
            operations.append(("surface", changes))
        operations += self._outbox
        self._outbox, self._is_stale = [], False
        return operations

    def _state(self) -> SurfaceState:
        if self._asides is None:
            is_chat = self.root.conversation is self.chat
            self._asides = [aside_shape(*item) for item in self.chat.rail.listed.items() if is_chat]
        if self._models is None:
            self._models = [model_shape(each) for each in self.chat.host.models.listed]
        notebook = self.chat.workspace.notebook
        return {
            "panes": list(self.panes),
            "drawer": self.drawer.id if self.drawer else None,
            "chat": self.chat.id,
            "chatExists": self.chat.exists,
            # Not the id, which a notebook's chat learns only once the Host is up.
            "draftKey": (self.chat.is_current and self.chat.workspace.notebook_path)
            or self.chat.id,
            "chatStatus": self.chat.status,
            "canSwitch": self.follows_notebook,
            "asides": self._asides,
            "asidePrefix": self.chat.rail.id_prefix,
            "models": self._models,
            "keyFixes": self._key_fixes,
            "hasNotebook": notebook is not None,
            "allowsContext": self.chat.workspace.settings.context,
            "isWithheld": notebook is not None and notebook.withholding.is_on,
            "saved": self.saved,
        }
