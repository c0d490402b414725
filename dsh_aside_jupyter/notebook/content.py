"""What passes between a notebook and a conversation."""

from __future__ import annotations

import asyncio
import concurrent.futures
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from ..probe.describe import Description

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

    @classmethod
    async def described(cls, future: concurrent.futures.Future[Description]) -> Content:
        description = await asyncio.shield(asyncio.wrap_future(future))
        images = [Image("image/png", description.png)] if description.png else []
        return cls(description.text, images)

    def without_images(self) -> Content:
        return Content(self.text + IMAGE_LEFT_OUT if self.images else self.text)

    def to_blocks(self) -> list[dict[str, str]]:
        text = [{"type": "text", "text": self.text}] if self.text else []
        return text + [image.to_block() for image in self.images]


class SentContext(dict[str, str]):
    """What the model has been told, by topic, so that a later question does not repeat it."""

    def add_if_changed(self, topic: str, text: str) -> bool:
        """Record `text` as sent, and say whether it differs from what was sent before."""
        before, self[topic] = self.get(topic), text
        return before != text


@dataclass(frozen=True)
class Proposal:
    """A change to a cell or a file that the user is asked to allow."""

    reason: str
    before: str
    after: str
    #: What the same answer can allow for the rest of the turn.
    scope: str = ""


#: Raises a `DshError` for the model if the user rejects it.
Approve = Callable[[Proposal], Awaitable[None]]
