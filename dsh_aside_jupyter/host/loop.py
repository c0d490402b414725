"""The one background event loop. All I/O and all conversation state belong to it."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import logging
import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Generic, TypeVar

from ..errors import DshError
from . import gevent_support, threads

T = TypeVar("T")

log = logging.getLogger("dsh_aside_jupyter")

_THREAD_NAME = "dsh-aside"
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_tasks: set[asyncio.Task[Any]] = set()


def _loop() -> asyncio.AbstractEventLoop:
    # By process id, because a forked worker inherits the loop but not the thread that runs it.
    pid = os.getpid()
    if pid not in _loops:
        gevent_support.require_real_threads()
        gevent_support.require_real_selectors()
        loop = asyncio.SelectorEventLoop()
        loop.set_default_executor(threads.Workers())
        if _loops.setdefault(pid, loop) is loop:
            threads.start(threading.Thread(target=loop.run_forever, name=_THREAD_NAME))
    return _loops[pid]


def is_current() -> bool:
    # Not by the thread's name, which gevent hides once it has patched `threading`.
    running = asyncio._get_running_loop()
    return running is not None and running is _loops.get(os.getpid())


def soon(callback: Callable[..., object], *args: object) -> None:
    """Call `callback` on the loop, from any thread, in the order of these calls."""
    # An empty context, or ipykernel would tie all that follows to the calling cell.
    _loop().call_soon_threadsafe(callback, *args, context=contextvars.Context())


def on_loop(callback: Callable[..., object], *args: object) -> None:
    """As `soon`, but at once if we are on the loop."""
    if is_current():
        callback(*args)
    else:
        soon(callback, *args)


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """On the loop: start a task that nobody need await."""
    task = _loop().create_task(work)
    _tasks.add(task)
    task.add_done_callback(_finished)
    return task


def _finished(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    error = None if task.cancelled() else task.exception()
    if error and not isinstance(error, DshError):
        log.error("A background task failed.", exc_info=error)


def submit(work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    try:
        gevent_support.require_real_threads()
        loop = _loop()
    except DshError:
        work.close()
        raise
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, work, loop)


def refuse_to_block() -> None:
    if is_current():
        raise DshError(
            "This call waits for the Host, so it cannot be made from a trait observer."
            " Make it from a thread of your own."
        )


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` on the loop and wait for it. An interrupt cancels it."""
    if is_current():
        work.close()
    refuse_to_block()
    future = submit(work)
    try:
        return future.result()
    finally:
        future.cancel()


class Signal(Generic[T]):
    """Listeners that are called in turn, on the loop."""

    def __init__(self) -> None:
        self._listeners: dict[object, Callable[[T], object]] = {}

    def __bool__(self) -> bool:
        return bool(self._listeners)

    def connect(self, listener: Callable[[T], object]) -> Callable[[], object]:
        """Returns the function that disconnects."""
        key = object()
        self._listeners[key] = listener
        return lambda: self._listeners.pop(key, None)

    def emit(self, value: T) -> None:
        for listener in list(self._listeners.values()):
            listener(value)

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait until `condition` holds. It is checked now and after each emit."""
        met = asyncio.Event()
        disconnect = self.connect(lambda _: met.set() if condition() else None)
        try:
            if not condition():
                await met.wait()
        finally:
            disconnect()


class MainThread:
    """Whether the main thread is waiting for a reply, and so cannot run a cell."""

    waits = 0
    changed = Signal[None]()

    @classmethod
    @contextlib.contextmanager
    def waiting(cls) -> Iterator[None]:
        step = int(threading.current_thread() is threading.main_thread())
        cls.waits += step
        soon(cls.changed.emit, None)
        try:
            yield
        finally:
            cls.waits -= step
