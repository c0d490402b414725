"""Numbered frames of changes for the browser, thirty a second at most."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence

from ..host.loop import Signal
from .protocol import Frame, Operation

# More than once, since the server may go on dropping messages for as long as a cell is noisy.
_REMINDER_SECONDS = (1, 3, 10, 30, 90)


class _Pace:
    """A steady rate that allows a burst, so that a first token is not held back."""

    def __init__(self, per_second: int, burst: int) -> None:
        self._interval = 1 / per_second
        self._credit = burst / per_second
        self._next = 0.0

    def delay(self) -> float:
        now = time.monotonic()
        self._next = max(self._next, now - self._credit) + self._interval
        return max(0, self._next - now)


# Jupyter's server drops messages above 1,000 a second, the user's own output included.
_ALL_FEEDS = _Pace(300, burst=100)


class Feed:
    """`collect(reset)` gives the changes since it was last called or, on a reset, everything."""

    def __init__(self, collect: Callable[[bool], list[Operation]]) -> None:
        self.frames = Signal[Frame]()
        self._collect = collect
        self._number = 0
        self._pace = _Pace(30, burst=10)
        self._needs_reset = True
        self._due: asyncio.TimerHandle | None = None
        self._reminder: asyncio.TimerHandle | None = None

    def touch(self, *, reset: bool = False) -> None:
        self._needs_reset |= reset
        if not self._due:
            delay = max(self._pace.delay(), _ALL_FEEDS.delay())
            self._due = asyncio.get_running_loop().call_later(delay, self.flush)

    def flush(self) -> None:
        self.stop()
        reset, self._needs_reset = self._needs_reset, False
        if operations := self._collect(reset):
            self._number += 1
            self.frames.emit({"n": self._number, "reset": reset, "ops": operations})
        # The browser notices a lost frame by the next one, and the last frame has no next one.
        self._remind_later(_REMINDER_SECONDS)

    def stop(self) -> None:
        for timer in (self._due, self._reminder):
            if timer:
                timer.cancel()
        self._due = self._reminder = None

    def _remind_later(self, delays: Sequence[float]) -> None:
        def remind() -> None:
            self.frames.emit({"n": self._number})
            self._remind_later(delays[1:])

        if delays:
            self._reminder = asyncio.get_running_loop().call_later(delays[0], remind)
