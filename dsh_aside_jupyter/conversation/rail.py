"""The asides of one main chat."""

from __future__ import annotations

import time
import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..errors import InputError
from ..host.loop import Signal
from ..host.records import Records, Stored
from ..host.wire import Event, Json
from ..text import MAX_QUOTE, check_size, one_line
from . import instructions
from .anchor import Anchor
from .aside import ANCHOR_EVENT, ID_PREFIX, AsideChat
from .fold import Fold
from .messages import text_of
from .surroundings import Image

if TYPE_CHECKING:
    from .chat import MainChat


class AsideRecord(Stored):
    anchor: Anchor
    title: str
    #: Milliseconds since the epoch.
    created_at: float
    updated_at: float
    removed: bool = False


class Rail:
    """Mirrors the Host's record of each aside, which saves reading every child's log."""

    def __init__(self, chat: MainChat) -> None:
        self.records: dict[str, AsideRecord] = {}
        self.changed = Signal[None]()
        self.is_loaded = False
        self._chat = chat
        self._asides: dict[str, AsideChat] = {}

    @property
    def listed(self) -> dict[str, AsideRecord]:
        by_age = sorted(self.records.items(), key=lambda item: item[1].created_at)
        return {key: record for key, record in by_age if not record.removed}

    @property
    def id_prefix(self) -> str:
        return f"{ID_PREFIX}{self._chat.id[-12:]}-"

    def draft(self, anchor: Anchor, nonce: str = "", images: Sequence[Image] = ()) -> AsideChat:
        """The same `nonce` gives the same id. It can never give that of another chat's aside."""
        check_size(anchor.exact, "quote", MAX_QUOTE)
        if anchor.cell_id and (notebook := self._chat.hub.notebook):
            anchor = anchor.masked(notebook.mask)
        return AsideChat(self._chat, f"{self.id_prefix}{nonce or uuid.uuid4().hex}", anchor, images)

    async def anchor_for(self, quote: str) -> Anchor:
        """Reads back through the chat only as far as it must."""
        chat = self._chat
        await chat.open()
        while quote and chat.has_older and not Anchor.find(quote, list(chat.transcript)).message_id:
            await chat.load_older()
        return Anchor.find(quote, list(chat.transcript))

    def get(self, aside_id: str) -> AsideChat:
        if aside_id not in self.records:
            raise InputError("This chat has no such aside.")
        if aside_id not in self._asides:
            self._asides[aside_id] = AsideChat(self._chat, aside_id, self.records[aside_id].anchor)
        return self._asides[aside_id]

    async def load(self) -> None:
        """Read the records, then recover any aside that has none, and archive the idle ones."""
        chat = self._chat
        await chat.open()
        self.is_loaded = True
        if not (chat.exists and chat.hub.connection.has_plugin):
            return
        self.records |= await self._stored.read_all()
        self.changed.emit(None)
        known = list(self.records)
        for child in await chat.hub.connection.plugin(
            "asides/reconcile", parent=chat.id, known=known
        ):
            if child["id"] not in self.records:
                await self._write(child["id"], _recover(child))

    async def add(self, aside: AsideChat, title: str) -> None:
        now = time.time() * 1000
        self._asides[aside.id] = aside
        record = AsideRecord(anchor=aside.anchor, title=title, created_at=now, updated_at=now)
        await self._write(aside.id, record)

    async def touch(self, aside_id: str) -> None:
        await self._update(aside_id, updated_at=time.time() * 1000)

    async def rename(self, aside_id: str, title: str) -> None:
        if not title.strip():
            raise InputError("The title is empty.")
        await self._update(aside_id, title=one_line(title, 200))

    async def remove(self, aside_id: str) -> None:
        await self._update(aside_id, removed=True)
        await self.get(aside_id).stop()

    async def restore(self, aside_id: str) -> None:
        await self._update(aside_id, removed=False)

    def on_notice(self, notice: Json) -> None:
        if written := self._stored.written(notice):
            self._keep(*written)

    @property
    def _stored(self) -> Records[AsideRecord]:
        return Records(self._chat.hub.connection, AsideRecord, "asides", self._chat.id)

    async def _update(self, aside_id: str, **changes: object) -> None:
        self.get(aside_id)
        await self._write(aside_id, self.records[aside_id].model_copy(update=changes))

    async def _write(self, aside_id: str, record: AsideRecord) -> None:
        await self._stored.write(aside_id, record)
        self._keep(aside_id, record)

    def _keep(self, aside_id: str, record: AsideRecord) -> None:
        if self.records.get(aside_id) != record:
            self.records[aside_id] = record
            self.changed.emit(None)


def _recover(child: Json) -> AsideRecord:
    """A record from the child's log. DSH may drop our event in a migration, but not the quote."""
    events = [Event.model_validate(event) for event in child["events"]]
    fold = Fold()
    for event in events:
        fold.apply(event)
    first = next((message for message in fold.transcript if message.role == "user"), None)
    logged = next((event.data for event in events if event.type == ANCHOR_EVENT), None)
    quote = instructions.quoted_in(text_of(first.context)) if first else ""
    anchor = Anchor.model_validate(logged) if logged else Anchor(exact=quote)
    return AsideRecord(
        anchor=anchor,
        title=one_line(first.text if first else anchor.exact, 80),
        created_at=child["createdAt"],
        updated_at=max(event.time for event in events),
    )
