"""What the conversations on one connection share."""

from __future__ import annotations

import asyncio
import contextlib
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import DshError
from ..host import loop
from ..host.connection import Connection
from ..host.records import Records
from ..host.wire import Json, SessionSummary
from .aside import ID_PREFIX
from .binding import Binding
from .chat import ChatRecord, MainChat
from .interactions import Interactions
from .models import Models
from .providers import Providers
from .surroundings import Content, Notebook, Proposal

if TYPE_CHECKING:
    from .hosted import Hosted


class Hub:
    def __init__(self, connection: Connection, notebook: Notebook | None) -> None:
        self.connection = connection
        self.notebook = notebook
        self.models = Models(connection)
        self.providers = Providers(connection, self.models)
        self.interactions = Interactions(connection)
        self.chat_records = Records(connection, ChatRecord, "chats")
        self.chats: dict[str, MainChat] = {}
        #: The sessions that we follow.
        self.opened: set[Hosted] = set()
        self.binding = Binding(self)
        self._tool_calls: dict[str, asyncio.Task[None]] = {}
        connection.opened.connect(lambda _: self._resume())
        connection.failed.connect(self._lose_host)
        connection.notices.connect(self._on_notice)
        self.interactions.changed.connect(self._offer_interactions)

    @property
    def notebook_key(self) -> str:
        return str(self.notebook.path) if self.notebook and self.notebook.path else ""

    @property
    def folder(self) -> Path:
        return self.notebook.path.parent if self.notebook and self.notebook.path else Path.cwd()

    def chat(self, session_id: str) -> MainChat:
        if session_id not in self.chats:
            self.chats[session_id] = MainChat(self, session_id, self.folder)
        return self.chats[session_id]

    async def list_chats(self) -> list[SessionSummary]:
        """The Host's main chats, the most recently used first."""
        listed = await self.connection.call("session/list", _request={})
        summaries = map(SessionSummary.model_validate, listed["items"])
        return [
            s
            for s in summaries
            if s.origin != "subagent" and not s.session_id.startswith(ID_PREFIX)
        ]

    async def close(self) -> None:
        self._lose_host(DshError("The client was closed."))
        self.opened.clear()
        await self.connection.close()

    def _resume(self) -> None:
        for call in self._tool_calls.values():
            call.cancel()
        for conversation in self.opened:
            conversation.forget_context()
            # Following wakes a session in the Host. The others catch up when they are next used.
            if conversation.pending or conversation.changed or conversation is self.binding.chat:
                loop.spawn(conversation.resume())
                if isinstance(conversation, MainChat) and conversation.rail.is_loaded:
                    loop.spawn(conversation.rail.load())

    def _lose_host(self, error: DshError) -> None:
        for conversation in list(self.opened):
            conversation.lose_host(error)

    def _offer_interactions(self, session_id: str) -> None:
        for conversation in list(self.opened):
            if conversation.id == session_id:
                conversation.offer_interactions()

    def _on_notice(self, notice: Json) -> None:
        match notice:
            case {"type": "tool", "id": call_id}:
                self._tool_calls[call_id] = loop.spawn(self._serve_tool(notice))
            case {"type": "abort", "id": call_id} if call_id in self._tool_calls:
                self._tool_calls[call_id].cancel()
            case {"type": "record", "collection": ["asides", parent]}:
                for chat in self._open_chats(parent):
                    chat.rail.on_notice(notice)
            case {"event": "api-session/added", "args": [{"sessionId": added}]}:
                # Perhaps another kernel on the same notebook has created the chat that we show.
                for chat in self._open_chats(added):
                    loop.spawn(chat.notice_creation())

    def _open_chats(self, session_id: str) -> list[MainChat]:
        return [c for c in self.opened if c.id == session_id and isinstance(c, MainChat)]

    async def _serve_tool(self, call: Json) -> None:
        answer = partial(self.connection.plugin, "answer", id=call["id"])

        async def approve(proposal: Proposal) -> bool:
            # An answer with no content lifts the Host's time limit.
            await answer()
            return await self.interactions.propose(call["session"], call["name"], proposal)

        try:
            if not self.notebook:
                raise DshError("No notebook is connected.")
            content = await self.notebook.run_tool(call["name"], call["arguments"], approve)
            await answer(content=content.to_blocks())
        except DshError as error:
            with contextlib.suppress(DshError):
                await answer(content=Content(str(error)).to_blocks(), isError=True)
        finally:
            del self._tool_calls[call["id"]]
