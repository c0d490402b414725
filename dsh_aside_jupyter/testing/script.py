"""The steps that a scripted reply is made of."""

from __future__ import annotations

import threading
import uuid
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Text:
    """Answer text, sent `chunk` characters at a time with `delay` seconds after each."""

    text: str
    chunk: int = 20
    delay: float = 0.0

    def pieces(self) -> list[str]:
        return [self.text[at : at + self.chunk] for at in range(0, len(self.text), self.chunk)]


@dataclass(frozen=True)
class Reasoning(Text):
    """Reasoning text, paced like `Text`."""


@dataclass(frozen=True)
class ToolCall:
    """A request to run a tool."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:12]}")


@dataclass(frozen=True)
class Pause:
    """Silence for a fixed time."""

    seconds: float


class Gate:
    """Silence until `open()` is called, so that a test can act in mid-answer."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        self.opened = threading.Event()

    def open(self) -> None:
        self.opened.set()


@dataclass(frozen=True)
class Fail:
    """An HTTP error in place of the answer. It must be the first step."""

    status: int
    message: str = "scripted failure"
    #: The provider's own name for the cause, such as `insufficient_quota`.
    code: str | None = None
    retry_after: float | None = None


@dataclass(frozen=True)
class Raw:
    """The whole response, sent exactly as given, however malformed. It must be the first step."""

    body: str
    content_type: str = "text/event-stream"


@dataclass(frozen=True)
class Cut:
    """The connection drops here."""


Step = str | Text | ToolCall | Pause | Gate | Fail | Raw | Cut
