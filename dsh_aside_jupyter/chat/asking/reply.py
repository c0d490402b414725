"""The handle on an answer that is on its way."""

from __future__ import annotations

import asyncio
import concurrent.futures
import threading
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...errors import DshError, ReplyTimeout
from ...host import loop
from ...transcript.messages import Message, Usage
from . import console
from .interactions import Interaction


@dataclass(frozen=True)
class Answer:
    """A finished answer. If it was `stopped`, `text` is as much as there was."""

    text: str
    stopped: bool = False
    usage: Usage = field(default_factory=Usage)
    messages: list[Message] = field(default_factory=list, repr=False)
    #: What to know of the model, such as that it has no tools or did not get the whole chat.
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return self.text


class Reply:
    """An answer on its way. Iterate it for text, await it, or block on `result()`.

    While you wait, an approval or a question from the agent is put to you through `input()`.
    Where nobody can answer, as in a batch run, it is refused.
    """

    def __init__(self, request_id: str, cancel: Callable[[], None]) -> None:
        self.id = request_id
        self._cancel = cancel
        self._arrived = threading.Condition()
        self._pieces: list[str] = []
        self._interactions: list[Interaction] = []
        self._outcome: Answer | DshError | None = None
        self._news: concurrent.futures.Future[None] = concurrent.futures.Future()

    @property
    def done(self) -> bool:
        return self._outcome is not None

    def cancel(self) -> None:
        """Stop the turn, or withdraw the message if its turn has not begun."""
        self._interactions = []
        loop.soon(self._cancel)

    def result(self, timeout: float | None = None) -> Answer:
        """Wait for the whole answer. After a `ReplyTimeout` the turn goes on."""
        self._wait(lambda: self.done, timeout)
        return self._answer()

    def __iter__(self) -> Iterator[str]:
        seen = 0
        while True:
            self._wait(lambda: self.done or len(self._pieces) > seen)  # noqa: B023
            finished, fresh = self.done, self._pieces[seen:]
            seen += len(fresh)
            yield from fresh
            if finished:
                self._answer()
                return

    def __await__(self) -> Generator[Any, None, Answer]:
        return self._await().__await__()

    def __repr__(self) -> str:
        return f"<Reply {'done' if self.done else 'in progress'}>"

    async def _await(self) -> Answer:
        with loop.MainThread.waiting():
            while True:
                news = self._news
                self._serve_interactions()
                if self.done:
                    return self._answer()
                await asyncio.shield(asyncio.wrap_future(news))

    def _wait(self, condition: Callable[[], bool], timeout: float | None = None) -> None:
        deadline = None if timeout is None else time.monotonic() + timeout
        while not condition():
            loop.refuse_to_block()
            left = None if deadline is None else deadline - time.monotonic()
            with loop.MainThread.waiting():
                with self._arrived:
                    if not self._arrived.wait_for(lambda: condition() or self._interactions, left):
                        raise ReplyTimeout(f"The answer was not complete after {timeout} s.")
                self._serve_interactions()

    def _serve_interactions(self) -> None:
        while self._interactions:
            interaction = self._interactions.pop(0)
            if interaction.is_open:
                with interaction.prompting():
                    console.resolve(interaction)

    def _answer(self) -> Answer:
        if isinstance(self._outcome, DshError):
            raise self._outcome.with_traceback(None)
        assert self._outcome
        return self._outcome


class ReplyFeed:
    """The loop's end of a `Reply`."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply

    def write(self, text: str) -> None:
        with self._reply._arrived:
            self._reply._pieces.append(text)
            self._reply._arrived.notify_all()

    def offer(self, interactions: list[Interaction]) -> None:
        self._reply._interactions = list(interactions)
        self._announce()

    def finish(self, outcome: Answer | DshError) -> None:
        if not self._reply.done:
            self._reply._outcome = outcome
            self._announce()

    def _announce(self) -> None:
        reply = self._reply
        with reply._arrived:
            reply._arrived.notify_all()
        news, reply._news = reply._news, concurrent.futures.Future()
        news.set_result(None)
