"""Answering promptly beside a cell that is running Python.

Each time our thread wakes, it waits a whole switch interval for the interpreter, and one action
wakes it dozens of times. So for a moment after an action, the interval is shortened.
"""

from __future__ import annotations

import asyncio
import sys

_INTERVAL = 0.0002
_SECONDS = 1.5


class ShortSwitchInterval:
    def __init__(self) -> None:
        self._usual = 0.0
        self._ending: asyncio.TimerHandle | None = None

    def begin(self) -> None:
        if self._ending:
            self._ending.cancel()
        else:
            self._usual = sys.getswitchinterval()
            sys.setswitchinterval(min(self._usual, _INTERVAL))
        self._ending = asyncio.get_running_loop().call_later(_SECONDS, self._end)

    def _end(self) -> None:
        self._ending = None
        # Unless the user has set an interval of their own meanwhile.
        if abs(sys.getswitchinterval() - _INTERVAL) < _INTERVAL / 10:
            sys.setswitchinterval(self._usual)
