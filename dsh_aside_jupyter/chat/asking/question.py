"""A question, from the moment it is asked until its answer is complete."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...errors import DshError, InputError, ModelError
from ...host.protocol import NO_NOTEBOOK_SUFFIX
from ...host.wire import Ending
from ...notebook.content import Content, Image
from ...notebook.context import Capture
from ...text import MAX_QUESTION, check_size
from ...transcript.failures import explain_ending
from ...transcript.messages import MODEL_NOTICES, Message, TextPart, Usage, plain
from .reply import Answer, ReplyFeed


@dataclass
class Question:
    text: str
    images: Sequence[Image] = ()
    model: str | None = None
    effort: str | None = None
    #: Whether its turn may see the notebook. None leaves it to the configuration.
    context: bool | None = None
    #: Whether it was asked before, so that the history has whatever context goes with it.
    is_repeat: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise InputError(f"A question is a str, not {type(self.text).__name__}.")
        if not (self.text.strip() or self.images):
            raise InputError("The question is empty. Type what you want to ask.")
        check_size(self.text, "question", MAX_QUESTION)
        if self.context is not None and not self.context:
            self.withhold_notebook()

    def withhold_notebook(self) -> None:
        self.context = False
        self.id = self.id.removesuffix(NO_NOTEBOOK_SUFFIX) + NO_NOTEBOOK_SUFFIX

    @property
    def content(self) -> Content:
        return Content(self.text, self.images)


@dataclass
class Pending:
    """A question that has no complete answer yet, or that could not be sent."""

    question: Question
    capture: Capture | None
    feed: ReplyFeed
    task: asyncio.Task[None] | None = None
    #: Whether the Host may have it.
    sent: bool = False
    stopped: bool = False
    error: DshError | None = None
    #: The part that we are passing to the feed, and how much of each part it has had.
    _writing: tuple[str, int] | None = None
    _written: dict[tuple[str, int], int] = field(default_factory=dict)

    @property
    def is_abandoned(self) -> bool:
        return self.stopped or self.error is not None

    def as_message(self, state: Literal["queued", "sending"]) -> Message:
        message = Message(self.question.id, "user", plain(self.question.text), state=state)
        if self.is_abandoned:
            message.state = "failed" if self.error else "stopped"
        return message

    def write(self, message: Message, index: int, text: str) -> None:
        part, key = message.parts[index], (message.id, index)
        if text and isinstance(part, TextPart) and part.kind == "text":
            self.feed.write(text if self._writing in (None, key) else f"\n\n{text}")
            self._writing = key
            self._written[key] = self._written.get(key, 0) + len(text)

    def catch_up(self, message: Message) -> None:
        for index, part in enumerate(message.parts):
            if isinstance(part, TextPart):
                self.write(message, index, part.text[self._written.get((message.id, index), 0) :])

    def forget(self, message_id: str) -> None:
        """The attempt that we were passing on was dropped, and the next starts from nothing."""
        if self._writing and self._writing[0] == message_id:
            self._writing = ("", 0)
        self._written = {key: n for key, n in self._written.items() if key[0] != message_id}

    def conclude(self, ending: Ending, turn: list[Message]) -> None:
        if problem := explain_ending(ending):
            self.feed.finish(ModelError(problem))
            return
        answers = [message for message in turn if message.role == "assistant"]
        notes = [message.text for message in turn if message.notice in MODEL_NOTICES]
        text = "\n\n".join(filter(None, (message.text for message in answers)))
        usage = sum((message.usage for message in answers if message.usage), Usage())
        self.feed.finish(Answer(text, ending.kind == "aborted", usage, answers, notes))
