"""Which main chat belongs to the notebook."""

from __future__ import annotations

import asyncio
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..host.loop import Signal
from ..host.records import Records, Stored
from ..host.wire import SessionSummary
from .chat import ChatRecord, MainChat, new_chat_id

if TYPE_CHECKING:
    from .hub import Hub


class BindingRecord(Stored):
    session: str


class Binding:
    """A notebook's first chat has an id that follows from its path, so that even a Host without
    our plugin finds it again. A record overrides that id, after a switch of chat or a move.
    """

    def __init__(self, hub: Hub) -> None:
        self.switched = Signal[MainChat]()
        self._hub = hub
        self._records = Records(hub.connection, BindingRecord, "notebooks")
        key = hub.notebook_key
        first_id = f"jupyter-{_digest(key)}" if key else new_chat_id()
        self.chat = MainChat(hub, first_id, hub.folder, locate=self._locate if key else None)

    def is_bound_to(self, chat: MainChat) -> bool:
        return chat is self.chat

    async def start_new(self) -> None:
        await self._switch(self._hub.chat(new_chat_id()))

    async def resume(self, name: str) -> None:
        """Switch to the chat with this id or this title."""
        chats = await self._hub.list_chats()
        found = [each for each in chats if each.session_id == name] or [
            each for each in chats if each.title.casefold() == name.casefold()
        ]
        if not found:
            raise InputError(f"No chat has the id or title {name!r}. Chats, in %dsh, lists them.")
        if len(found) > 1:
            ids = ", ".join(each.session_id for each in found[:5])
            raise InputError(f"Several chats have that title. Give one of their ids: {ids}.")
        chat = self._hub.chat(found[0].session_id)
        await chat.open()
        await chat.govern(claim=True)
        await self._switch(chat)

    async def choices(self) -> list[SessionSummary]:
        """The chats that the browser may name: this notebook's, and the folder's unowned ones."""
        hub = self._hub
        chats = await hub.list_chats()
        records = await hub.chat_records.read_all() if hub.connection.has_plugin else {}
        owners = {key: record.notebook for key, record in records.items() if record.notebook}

        def is_ours(chat: SessionSummary) -> bool:
            owner = owners.get(chat.session_id)
            return owner == hub.notebook_key if owner else chat.cwd == str(hub.folder)

        return [chat for chat in chats if is_ours(chat) and (chat.title or not chat.blank)]

    async def moved(self, old: str) -> None:
        """The notebook, which was at `old`, has a new path."""
        await self.chat.open()
        if self._hub.connection.has_plugin:
            await self._take_over(old, self.chat.id)
            await self.chat.follow_notebook(self._hub.folder)

    async def _switch(self, chat: MainChat) -> None:
        hub = self._hub
        await hub.connection.link()
        if hub.notebook_key and hub.connection.has_plugin:
            await self._bind(hub.notebook_key, chat.id)
        self.chat = chat
        self.switched.emit(chat)

    async def _locate(self) -> str:
        hub = self._hub
        await hub.connection.link()
        if not hub.connection.has_plugin:
            return self.chat.id
        stamp = hub.notebook.stamp if hub.notebook else None
        # A copy has the stamp too, but its original is still there.
        if stamp and (owner := await hub.chat_records.read(stamp)):
            old = owner.notebook
            if old and old != hub.notebook_key and not await asyncio.to_thread(Path(old).exists):
                await self._take_over(old, stamp)
                await hub.connection.plugin("change-directory", session=stamp, cwd=str(hub.folder))
        record = await self._records.read(_digest(hub.notebook_key))
        return record.session if record else self.chat.id

    async def _take_over(self, old: str, session_id: str) -> None:
        hub = self._hub
        await self._bind(hub.notebook_key, session_id)
        if old:
            # The next notebook at the old path is another notebook.
            await self._bind(old, new_chat_id())
            for key, record in (await hub.chat_records.read_all()).items():
                if record.notebook == old:
                    await hub.chat_records.write(key, ChatRecord(notebook=hub.notebook_key))

    async def _bind(self, path: str, session_id: str) -> None:
        await self._records.write(_digest(path), BindingRecord(session=session_id))


def _digest(path: str) -> str:
    return hashlib.sha256(path.encode(errors="surrogateescape")).hexdigest()[:32]
