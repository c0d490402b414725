"""`%side` and `%btw`: conversations that exist only in this process's memory."""

from __future__ import annotations

import asyncio
import uuid
from typing import Literal

from ...errors import InputError
from ...host.protocol import CONTEXT_SOURCE, Thread
from ...host.wire import Json, Route
from ...notebook.content import Content, Image
from ...transcript.fold import Fold
from ..anchor import Anchor
from ..asking.question import Pending
from ..conversation import Conversation, Status
from ..main import ForkPoint, MainChat
from ..prompts import instructions
from ..prompts.policies import allow_list, chat_policy
from .aside import AsideChat
from .thread_log import ThreadLog
from .thread_turn import ThreadTurn


class SideThread(Conversation):
    def __init__(self, parent: MainChat, kind: Literal["side", "btw"], *, tools: bool) -> None:
        super().__init__(parent.workspace, uuid.uuid4().hex, Fold())
        self.parent = parent
        self.kind = kind
        self.uses_tools = tools
        self._log = ThreadLog(self.fold, self._review)
        self._fork_point: ForkPoint | None = None
        self._is_closed = False
        #: A thread has no inbox on the Host, so a follow-up waits for this.
        self._turn = asyncio.Lock()

    @property
    def status(self) -> Status:
        return "closed" if self._is_closed else super().status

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
        if not (first and self._fork_point and self.route):
            raise InputError("This thread has nothing to keep.")
        # An id that follows from the thread's, so that a second attempt makes no second child.
        aside = AsideChat.draft(self.parent, Anchor(), self.id)
        aside.withholds_notebook = self.withholds_notebook
        history = self._log.as_history(self._fork_point.system)
        await aside.fork(self._fork_point, self.route, first.text, history)
        await self.close()
        return aside

    async def image(self, reference: Json) -> Image:
        data = await self.host.plugin.read_image(reference)
        return Image(reference["mediaType"], data)

    @property
    def _inherited_route(self) -> Route | None:
        return self.parent.route

    async def _deliver(self, pending: Pending) -> None:
        async with self._turn:
            async with self._in_order:
                thread = await self._start_turn(pending)
            await ThreadTurn(self.host.plugin, self._log, thread).run()

    async def _start_turn(self, pending: Pending) -> Thread:
        if self._is_closed:
            raise InputError("This thread is closed. Open another.")
        question = pending.question
        fork_point = self._fork_point or await self.parent.fork_point()
        route = await self._route_for(question)
        sees_notebook = question.context is not False
        allowed = allow_list(self.workspace, sees_notebook=sees_notebook) if self.uses_tools else []
        note = instructions.boundary(allowed)
        notebook = await self._notebook_context(pending, route)
        sections = [
            note if self._sent_context.add_if_changed("boundary", note) else "",
            fork_point.digest
            if self._sent_context.add_if_changed("digest", fork_point.digest)
            else "",
            notebook.text,
        ]
        context = Content("\n\n".join(filter(None, sections)), notebook.images)
        inputs = [
            (CONTEXT_SOURCE, await self._admit(context, is_context=True)),
            ("user", await self._admit(question.content, is_context=False)),
        ]
        thread: Thread = {
            "owner": self.workspace.as_owner(self.parent.id, with_secrets=bool(allowed)),
            "cut": fork_point.cut,
            "route": route.for_plugin(),
            "cwd": self.parent.cwd,
            "preset": self.parent.agent_preset,
            "chat": chat_policy(self.workspace.notebook),
            "side": {"allow": allowed, "system": instructions.SYSTEM},
        }
        self._fork_point, pending.sent = fork_point, True
        self._log.start_turn(max(self.fold.turn, fork_point.turns) + 1, question.id, inputs)
        return thread

    async def _admit(self, content: Content, *, is_context: bool) -> list[Json]:
        """A model call can refer only to images that the Host has stored."""
        blocks = content.to_blocks()
        if not content.images:
            return list(blocks)
        return await self.host.plugin.store_images(blocks, is_context=is_context)

    async def _cancel_sent(self, pending: Pending) -> None:
        if pending.task:
            pending.task.cancel()
            await asyncio.wait([pending.task])
