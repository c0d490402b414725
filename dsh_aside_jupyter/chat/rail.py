"""The list of one main chat's asides."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..errors import InputError
from ..host.loop import Signal
from ..host.protocol import ASIDE_PREFIX, UnrecordedAside
from ..host.records import Records, Stored
from ..host.wire import Event, Json
from ..probe.cutting import one_line
from ..transcript.fold import Fold
from ..transcript.messages import text_of
from .anchor import Anchor
from .prompts import instructions
from .workspace import HostClient

ANCHOR_EVENT = "plugin:dsh-aside-jupyter/anchor"


class AsideRecord(Stored):
    anchor: Anchor
    title: str
    #: Milliseconds since the epoch.
    created_at: float
    updated_at: float
    removed: bool = False
    #: Whether it was kept from a thread that was opened without the notebook.
    withholds_notebook: bool = False


class Rail:
    """Mirrors the Host's record of each aside, which saves reading every child's log."""

    def __init__(self, host: HostClient, chat_id: Callable[[], str]) -> None:
        self.records: dict[str, AsideRecord] = {}
        self.changed = Signal[None]()
        self.is_loaded = False
        self._host = host
        self._chat_id = chat_id

    @property
    def listed(self) -> dict[str, AsideRecord]:
        by_age = sorted(self.records.items(), key=lambda item: item[1].created_at)
        return {key: record for key, record in by_age if not record.removed}

    @property
    def id_prefix(self) -> str:
        return f"{ASIDE_PREFIX}{self._chat_id()[-12:]}-"

    def record_of(self, aside_id: str) -> AsideRecord:
        if aside_id not in self.records:
            raise InputError("This chat has no such aside.")
        return self.records[aside_id]

    async def load(self, *, exists: bool) -> None:
        """Read the records, then recover any aside that has none, and archive the idle ones."""
        self.is_loaded = True
        if not (exists and self._host.connection.has_plugin):
            return
        self.records |= await self._stored.read_all()
        self.changed.emit(None)
        for child in await self._host.plugin.reconcile_asides(self._chat_id(), list(self.records)):
            if child["id"] not in self.records:
                await self._write(child["id"], _recover(child))

    async def add(
        self, aside_id: str, anchor: Anchor, title: str, *, withholds_notebook: bool
    ) -> None:
        now = time.time() * 1000
        record = AsideRecord(
            anchor=anchor,
            title=title,
            created_at=now,
            updated_at=now,
            withholds_notebook=withholds_notebook,
        )
        await self._write(aside_id, record)

    async def share_notebook(self, aside_id: str) -> None:
        await self._update(aside_id, withholds_notebook=False)

    async def touch(self, aside_id: str) -> None:
        await self._update(aside_id, updated_at=time.time() * 1000)

    async def rename(self, aside_id: str, title: str) -> None:
        if not title.strip():
            raise InputError("The title is empty.")
        await self._update(aside_id, title=one_line(title, 200))

    async def remove(self, aside_id: str) -> None:
        await self._update(aside_id, removed=True)

    async def restore(self, aside_id: str) -> None:
        await self._update(aside_id, removed=False)

    def on_notice(self, notice: Json) -> None:
        if written := self._stored.written(notice):
            self._keep(*written)

    @property
    def _stored(self) -> Records[AsideRecord]:
        return Records(self._host.connection, AsideRecord, "asides", self._chat_id())

    async def _update(self, aside_id: str, **changes: object) -> None:
        await self._write(aside_id, self.record_of(aside_id).model_copy(update=changes))

    async def _write(self, aside_id: str, record: AsideRecord) -> None:
        await self._stored.write(aside_id, record)
        self._keep(aside_id, record)

    def _keep(self, aside_id: str, record: AsideRecord) -> None:
        if self.records.get(aside_id) != record:
            self.records[aside_id] = record
            self.changed.emit(None)


def _recover(child: UnrecordedAside) -> AsideRecord:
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
