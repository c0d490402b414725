"""Our threads, in the user's process, which may be under a debugger, or ending."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from ..errors import HostUnavailable
from ..probe.debugger import hide_from_debugger

P = ParamSpec("P")
T = TypeVar("T")


def start(thread: threading.Thread) -> None:
    """Start it as a daemon that goes on while the debugger holds the user's threads."""
    thread.daemon = True
    hide_from_debugger(thread)
    thread.start()


class Workers(ThreadPoolExecutor):
    """Runs the loop's blocking calls. Python waits for them at exit, so none is half done."""

    def __init__(self) -> None:
        super().__init__(
            thread_name_prefix="dsh-aside-worker",
            initializer=lambda: hide_from_debugger(threading.current_thread()),
        )

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        try:
            return super().submit(work, *args, **kwargs)
        except RuntimeError as error:
            # The loop outlives the pool while Python exits, and may yet try to reconnect.
            raise HostUnavailable(f"Python is exiting, or has no thread left ({error}).") from None
