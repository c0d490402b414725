"""What a conversation needs of the notebook around it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

IMAGE_LEFT_OUT = "\n[An image was left out: this model cannot see images.]"


@dataclass(frozen=True)
class Image:
    media_type: str
    #: Base64.
    data: str = field(repr=False)

    def to_block(self) -> dict[str, str]:
        return {"type": "image", "mediaType": self.media_type, "data": self.data}


@dataclass(frozen=True)
class Content:
    """Notebook context, or the result of a notebook tool."""

    text: str = ""
    images: Sequence[Image] = ()

    def without_images(self) -> Content:
        return Content(self.text + IMAGE_LEFT_OUT if self.images else self.text)

    def to_blocks(self) -> list[dict[str, str]]:
        text = [{"type": "text", "text": self.text}] if self.text else []
        return text + [image.to_block() for image in self.images]


class Known(dict[str, str]):
    """What the model has been told, by topic, so that a later question does not repeat it."""

    def is_news(self, topic: str, text: str) -> bool:
        """Whether `text` has yet to be told. From now on it counts as told."""
        before, self[topic] = self.get(topic), text
        return before != text


class Capture(Protocol):
    """The notebook as it was when a question was asked."""

    def settle(self) -> None:
        """Wait, briefly, until later code can no longer change what was captured."""

    async def render(self, budget: int, known: Known) -> Content:
        """What is not yet in `known`, which is brought up to date."""


@dataclass(frozen=True)
class Proposal:
    """A change to the notebook that the user is asked to allow."""

    reason: str
    before: str
    after: str


Approve = Callable[[Proposal], Awaitable[bool]]


class Notebook(Protocol):
    path: Path | None
    #: The id of the chat that the notebook's metadata names. It survives a move of the file.
    stamp: str | None

    @property
    def tools(self) -> Sequence[Mapping[str, Any]]:
        """The declarations of the notebook tools."""

    @property
    def read_only_tools(self) -> Sequence[str]: ...

    def capture(self, question: str, about: str | None = None) -> Capture:
        """The state of the notebook, what `question` mentions, and the cell that it is `about`."""

    def conceal_calling_cell(self) -> None:
        """The caller is asking on the side, so its cell is never to be shown to any model."""

    def mask(self, text: str) -> str: ...

    async def run_tool(self, name: str, arguments: Mapping[str, Any], approve: Approve) -> Content:
        """Raises a `DshError` whose message is for the model."""
