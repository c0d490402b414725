"""An ordered set of messages that announces each change."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..host.loop import Signal
from .messages import Message, TextPart


class Put(NamedTuple):
    """The message is new and last, or has changed in its place."""

    message: Message


class Grown(NamedTuple):
    message: Message
    part: int
    text: str


class Dropped(NamedTuple):
    message: Message


class Replaced:
    """Any message may have come, gone or changed."""


Change = Put | Grown | Dropped | Replaced


class Transcript:
    def __init__(self) -> None:
        self._messages: dict[str, Message] = {}
        self.changed = Signal[Change]()

    def __iter__(self) -> Iterator[Message]:
        return iter(list(self._messages.values()))

    def __len__(self) -> int:
        return len(self._messages)

    def get(self, message_id: str) -> Message | None:
        return self._messages.get(message_id)

    def of_turn(self, turn: int) -> list[Message]:
        found = []
        for message in reversed(self._messages.values()):
            if message.turn < turn:
                break
            if message.turn == turn:
                found.append(message)
        return found[::-1]

    def put(self, message: Message) -> None:
        self._messages[message.id] = message
        self.changed.emit(Put(message))

    def grow(self, message: Message, index: int, text: str) -> None:
        part = message.parts[index]
        assert isinstance(part, TextPart)
        part.pieces.append(text)
        self.changed.emit(Grown(message, index, text))

    def drop(self, message_id: str) -> None:
        if message := self._messages.pop(message_id, None):
            self.changed.emit(Dropped(message))

    def replace(self, messages: list[Message]) -> None:
        self._messages = {message.id: message for message in messages}
        self.changed.emit(Replaced())
