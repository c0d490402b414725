"""`%side` and `%btw`: conversations that exist only in this process's memory."""

from __future__ import annotations

import asyncio
import uuid
from typing import TYPE_CHECKING, Literal

from ..errors import InputError
from ..host.wire import Json, Route
from . import instructions
from .anchor import Anchor
from .aside import AsideChat
from .base import Conversation, Status
from .fold import CONTEXT_SOURCE, Fold
from .policies import allow_list, chat_policy
from .question import Pending
from .surroundings import Content, Image
from .thread_log import ThreadLog
from .thread_turn import ThreadTurn

if TYPE_CHECKING:
    from .chat import Basis, MainChat


class SideThread(Conversation):
    def __init__(self, parent: MainChat, kind: Literal["side", "btw"], *, tools: bool) -> None:
        super().__init__(parent.hub, uuid.uuid4().hex, Fold())
        self.parent = parent
        self.kind = kind
        self.uses_tools = tools
        self._log = ThreadLog(self.fold, self._review)
        self._basis: Basis | None = None
        self._is_closed = False

    @property
    def route(self) -> Route | None:
        return self._choice or self.parent.route

    @property
    def status(self) -> Status:
        return "closed" if self._is_closed else super().status

    @property
    def context_tokens(self) -> int:
        return super().context_tokens or self.parent.context_tokens

    async def open(self) -> None:
        await self.parent.open()

    async def stop(self) -> None:
        if running := next((k for k, p in self.pending.items() if not p.is_abandoned), None):
            await self._cancel(running)

    async def close(self) -> None:
        """Cancel the call and forget everything."""
        self._is_closed = True
        for key in reversed(list(self.pending)):
            await self._cancel(key)
        self.pending.clear()
        self.forget_context()
        self._log.events.clear()
        self.transcript.replace([])
        self.changed.emit(None)

    def continue_as_side(self) -> None:
        self.kind, self.uses_tools = "side", True
        self.changed.emit(None)

    async def keep(self) -> AsideChat:
        """Make a durable aside of these messages, with no model call, and close the thread."""
        if self.status == "running":
            raise InputError("Wait for the answer, or stop it, before you keep this thread.")
        first = next((message for message in self.transcript if message.role == "user"), None)
        if not (first and self._basis and self.route):
            raise InputError("This thread has nothing to keep.")
        # An id that follows from the thread's, so that a second attempt makes no second child.
        aside = self.parent.rail.draft(Anchor(), self.id)
        history = self._log.as_history(self._basis.system)
        await aside.create(self._basis, self.route, first.text, history)
        await self.close()
        return aside

    async def image(self, reference: Json) -> Image:
        data = await self.hub.connection.plugin("threads/image", image=reference)
        return Image(reference["mediaType"], data)

    async def _deliver(self, pending: Pending) -> None:
        if self._is_closed:
            raise InputError("This thread is closed. Open another.")
        hub, question = self.hub, pending.question
        basis = self._basis or await self.parent.basis()
        route = await self._route_for(question)
        allowed = allow_list(hub.notebook) if self.uses_tools else []
        note = instructions.boundary(allowed)
        notebook = await self._notebook_context(pending, route)
        sections = [
            note if self._known.is_news("boundary", note) else "",
            basis.digest if self._known.is_news("digest", basis.digest) else "",
            notebook.text,
        ]
        context = Content("\n\n".join(filter(None, sections)), notebook.images)
        inputs = [
            (CONTEXT_SOURCE, await self._admit(context, is_context=True)),
            ("user", await self._admit(question.content, is_context=False)),
        ]
        request = {
            "kernel": hub.connection.kernel_id,
            "cut": basis.cut,
            "route": route.to_wire(),
            "cwd": self.parent.cwd,
            "preset": await self.parent.preset_for(route),
            "chat": chat_policy(hub.notebook),
            "side": {"allow": allowed, "system": instructions.SYSTEM},
        }
        self._basis, pending.sent = basis, True
        self._log.start_turn(max(self.fold.turn, basis.turns) + 1, question.id, inputs)
        await ThreadTurn(hub.connection, self._log, request).run()

    async def _admit(self, content: Content, *, is_context: bool) -> list[Json]:
        """A model call can refer only to images that the Host has stored."""
        blocks = content.to_blocks()
        if not content.images:
            return list(blocks)
        return list(
            await self.hub.connection.plugin("threads/admit", content=blocks, isContext=is_context)
        )

    async def _cancel_sent(self, pending: Pending) -> None:
        if pending.task:
            pending.task.cancel()
            await asyncio.wait([pending.task])
