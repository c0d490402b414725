"""Keeping a fold in step with a session's log on the Host."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable

from pydantic import ValidationError

from ..errors import DshError, HostError, HostUnavailable
from ..host import loop
from ..host.connection import Connection
from ..host.embedded import RUNTIME_VERSION
from ..host.link import Link, LinkLost
from ..host.plugin import Plugin
from ..host.wire import Event, Json, Page, Snapshot
from ..transcript.fold import Fold

_LOG_FORMAT = 4
_FIRST_PAGE_MESSAGES = 20
_OLDER_PAGE_MESSAGES = 200


class Mirror:
    """Follows one session. After a lost link it rebuilds the fold from the Host's log.

    It rebuilds, and does not catch up, because a killed Host loses its last events and gives
    their numbers to others.
    """

    def __init__(
        self, connection: Connection, session_id: Callable[[], str], *, own_only: bool
    ) -> None:
        self.fold = Fold(own_only=own_only)
        self.exists = False
        self.has_older = False
        #: After each event; with None, after `fold` was replaced or extended backwards.
        self.advanced = loop.Signal[Event | None]()
        self._connection = connection
        self._session_id = session_id
        self._own_only = own_only
        self._first_seq: int | None = None
        self._link: Link | None = None
        self._following: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[None] | None = None
        self._paging = asyncio.Lock()

    @property
    def is_current(self) -> bool:
        ready = self._ready
        return bool(ready and ready.done() and self._link and not self._link.lost.is_set())

    async def sync(self, *, again: bool = False) -> None:
        """Follow the session, and return once the fold is up to date."""
        try:
            await self._sync(again)
        except LinkLost:
            await self._sync(again)
        except HostError:
            # DSH gives a damaged log no code of its own, so the plugin looks at the log.
            if not (
                self._connection.has_plugin
                and await Plugin(self._connection).mend_log(self._session_id())
            ):
                raise
            await self._sync(again)

    async def load_older(self) -> None:
        async with self._paging:
            if not self.has_older or self._first_seq is None:
                return
            # Each page costs the Host a pass over the log, so reading all of it takes few pages.
            page = await self._page(self._first_seq, len(self.fold.transcript))
            older = Fold(own_only=self._own_only)
            for event in page.events:
                older.apply(event)
            self._note_start(page, older)
            self.fold.endings |= older.endings
            if self._own_only:
                self.fold.facts.usage += older.facts.usage
            self.fold.transcript.replace([*older.transcript, *self.fold.transcript])
            self.advanced.emit(None)

    async def _sync(self, again: bool) -> None:
        link = await self._connection.link()
        if again or link is not self._link:
            if self._following:
                self._following.cancel()
            if not self._ready or self._ready.done():
                self._ready = asyncio.get_running_loop().create_future()
            self._link = link
            self._following = loop.spawn(self._follow(link, self._ready))
        assert self._ready
        await asyncio.shield(self._ready)

    async def _follow(self, link: Link, ready: asyncio.Future[None]) -> None:
        # What lies before an aside's own few messages is its parent's, and of no use.
        first_page = 8 if self._own_only else _FIRST_PAGE_MESSAGES
        request = {**self._window(first_page), "assistantStream": True}
        try:
            async with contextlib.aclosing(
                link.stream("session/follow", {"request": request})
            ) as items:
                await self._rebuild(_snapshot(await anext(items)))
                ready.set_result(None)
                self.advanced.emit(None)
                async for item in items:
                    self._apply(item)
            raise LinkLost
        except DshError as error:
            if isinstance(error, HostError) and error.code == "session/not-found":
                self.exists = False
                ready.set_result(None)
                self.advanced.emit(None)
                return
            self._link = None
            if not ready.done():
                ready.set_exception(error)
            else:
                # Only a new link makes everyone follow again.
                await link.close()

    def _apply(self, item: Json) -> None:
        match item:
            case {"type": "assistant-stream", "frame": {"type": "chunk", "chunk": chunk}}:
                self.fold.stream(chunk)
            case {"type": "assistant-stream", "frame": {"type": "start"} as frame}:
                self.fold.start_answer(frame["turn"], frame["step"])
            case {"type": "event", "event": raw}:
                event = Event.model_validate(raw)
                self.fold.apply(event)
                self.advanced.emit(event)

    async def _rebuild(self, snapshot: Snapshot) -> None:
        async with self._paging:
            page: Page = snapshot
            events = page.events
            while page.has_more and events[0].seq > (self._first_seq or 0) and self.exists:
                page = await self._page(events[0].seq)
                events = page.events + events
            fold = Fold(own_only=self._own_only)
            fold.facts.cwd = snapshot.header.cwd
            for event in events:
                fold.apply(event)
            values = snapshot.projections.values
            fold.facts.restore(values, with_usage=not self._own_only)
            fold.inbox.restore(values.get("inbox", {}))
            if attempt := snapshot.assistant_stream.get("activeAttempt"):
                fold.start_answer(attempt["turn"], attempt["step"])
                for run in attempt["stream"]:
                    fold.stream(run)
            self._note_start(page, fold)
            fold.take_over(self.fold)
            self.fold, self.exists = fold, True

    def _note_start(self, page: Page, fold: Fold) -> None:
        events = page.events
        self._first_seq = events[0].seq if events else 0
        self.has_older = page.has_more and not fold.reached_own_start

    async def _page(self, before: int, messages: int = 0) -> Page:
        request = {**self._window(max(messages, _OLDER_PAGE_MESSAGES)), "throughSeq": before - 1}
        return Page.model_validate(await self._connection.call("session/page", request=request))

    def _window(self, messages: int) -> Json:
        # Whole turns, so that each page folds alone; two, so that one of them is complete.
        return {
            "address": {"kind": "session", "sessionId": self._session_id()},
            "turnWindow": {"minMessages": messages, "minTurns": 2},
            "maxMessages": 2**31,
        }


def _snapshot(item: Json) -> Snapshot:
    version = item.get("header", {}).get("version")
    if version == _LOG_FORMAT:
        with contextlib.suppress(ValidationError):
            return Snapshot.model_validate(item)
    raise HostUnavailable(
        f"We cannot read this Host's logs. They are in version {version} of DSH's format, and we"
        f" read version {_LOG_FORMAT} as DSH {RUNTIME_VERSION} writes it. Run that DSH."
    )
