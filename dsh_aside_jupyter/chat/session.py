"""One notebook's chats, and which of them is the current one."""

from __future__ import annotations

import asyncio
import hashlib
from pathlib import Path

from ..config import Settings
from ..errors import InputError
from ..host.loop import Signal
from ..host.records import Records, Stored
from ..host.wire import SessionSummary
from ..notebook.notebook import Notebook
from .main import MainChat, new_chat_id
from .relay import ToolRelay
from .workspace import ChatRecord, HostClient, Workspace


class BindingRecord(Stored):
    session: str


class NotebookSession:
    """A notebook's first chat has an id that follows from its path, so that even a Host without
    our plugin finds it again. A record overrides that id, after a switch of chat or a move.
    """

    def __init__(self, host: HostClient, settings: Settings, notebook: Notebook | None) -> None:
        self.host = host
        self.workspace = Workspace(host, settings, notebook)
        #: After another chat has become the current one.
        self.switched = Signal[MainChat]()
        self._bindings = Records(host.connection, BindingRecord, "notebooks")
        self._chats: dict[str, MainChat] = {}
        self._relay = ToolRelay(self.workspace)
        path = self.workspace.notebook_path
        first_id = f"jupyter-{_digest(path)}" if path else new_chat_id()
        self.chat = MainChat(self.workspace, first_id, self.workspace.folder, locate=self._locate)
        self.chat.is_current = True

    def chat_with_id(self, session_id: str) -> MainChat:
        """It need not exist on the Host yet."""
        if session_id not in self._chats:
            self._chats[session_id] = MainChat(self.workspace, session_id, self.workspace.folder)
        return self._chats[session_id]

    async def create_chat(
        self, folder: Path, permission: str | None, agent_preset: str | None
    ) -> MainChat:
        chat = MainChat(self.workspace, new_chat_id(), folder, permission, agent_preset)
        self._chats[chat.id] = chat
        await chat.create()
        return chat

    async def start_new(self) -> None:
        await self._switch(self.chat_with_id(new_chat_id()))

    async def resume(self, name: str) -> None:
        """Switch to the chat with this id or this title."""
        chats = await self.host.list_chats()
        found = [each for each in chats if each.session_id == name] or [
            each for each in chats if each.title.casefold() == name.casefold()
        ]
        if not found:
            raise InputError(f"No chat has the id or title {name!r}. Chats, in %dsh, lists them.")
        if len(found) > 1:
            ids = ", ".join(each.session_id for each in found[:5])
            raise InputError(f"Several chats have that title. Give one of their ids: {ids}.")
        chat = self.chat_with_id(found[0].session_id)
        await chat.open()
        await chat.send_policy(claim=True)
        await self._switch(chat)

    async def choices(self) -> list[SessionSummary]:
        """The chats that the browser may name: this notebook's, and the folder's unowned ones."""
        chats = await self.host.list_chats()
        records = await self.host.chat_records.read_all() if self.host.connection.has_plugin else {}
        owners = {key: record.notebook for key, record in records.items() if record.notebook}

        def is_ours(chat: SessionSummary) -> bool:
            owner = owners.get(chat.session_id)
            return (
                owner == self.workspace.notebook_path
                if owner
                else chat.cwd == str(self.workspace.folder)
            )

        return [chat for chat in chats if is_ours(chat) and (chat.title or not chat.blank)]

    async def moved(self, old: str) -> None:
        """The notebook, which was at `old`, has a new path."""
        await self.chat.open()
        if self.host.connection.has_plugin:
            await self._take_over(old, self.chat.id)
            await self.chat.follow_notebook(self.workspace.folder)

    async def _switch(self, chat: MainChat) -> None:
        await self.host.connection.link()
        if self.workspace.notebook_path and self.host.connection.has_plugin:
            await self._bind(self.workspace.notebook_path, chat.id)
        self.chat.is_current = False
        self.chat, chat.is_current = chat, True
        self.switched.emit(chat)

    async def _locate(self, chat: MainChat) -> str:
        """The real id of the chat that the notebook began with."""
        session_id = await self._bound_id() if self.workspace.notebook_path else None
        self._chats.setdefault(session_id or chat.id, chat)
        return session_id or chat.id

    async def _bound_id(self) -> str | None:
        await self.host.connection.link()
        if not self.host.connection.has_plugin:
            return None
        stamp = self.workspace.notebook.stamp if self.workspace.notebook else None
        # A copy has the stamp too, but its original is still there.
        if stamp and (owner := await self.host.chat_records.read(stamp)):
            old = owner.notebook
            if (
                old
                and old != self.workspace.notebook_path
                and not await asyncio.to_thread(Path(old).exists)
            ):
                await self._take_over(old, stamp)
                await self.host.plugin.change_directory(stamp, str(self.workspace.folder))
        record = await self._bindings.read(_digest(self.workspace.notebook_path))
        return record.session if record else None

    async def _take_over(self, old: str, session_id: str) -> None:
        await self._bind(self.workspace.notebook_path, session_id)
        if old:
            # The next notebook at the old path is another notebook.
            await self._bind(old, new_chat_id())
            for key, record in (await self.host.chat_records.read_all()).items():
                if record.notebook == old:
                    await self.host.chat_records.write(
                        key, ChatRecord(notebook=self.workspace.notebook_path)
                    )

    async def _bind(self, path: str, session_id: str) -> None:
        await self._bindings.write(_digest(path), BindingRecord(session=session_id))


def _digest(path: str) -> str:
    return hashlib.sha256(path.encode(errors="surrogateescape")).hexdigest()[:32]
