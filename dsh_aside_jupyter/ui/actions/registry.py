"""The table of actions, and the types of their arguments."""

from __future__ import annotations

from typing import Annotated, Literal, TypeVar

from pydantic import Field

from ...chat.conversation import Conversation
from ...errors import InputError
from ...host.wire import Wire
from ...notebook.content import Image
from ..dispatch import Handler
from ..surface import Surface

ACTIONS: dict[str, Handler] = {}

H = TypeVar("H", bound=Handler)
C = TypeVar("C", bound=Conversation)


class Upload(Wire):
    media_type: Literal["image/png", "image/jpeg", "image/webp", "image/gif"]
    data: str


Uploads = Annotated[list[Upload], Field(max_length=20)]


def action(handler: H) -> H:
    ACTIONS[handler.__name__] = handler
    return handler


def images_of(uploads: Uploads | None) -> list[Image]:
    return [Image(upload.media_type, upload.data) for upload in uploads or []]


def conversation_in(surface: Surface, pane: str, kind: type[C]) -> C:
    conversation = surface.pane(pane).conversation
    if not isinstance(conversation, kind):
        raise InputError("That cannot be done in this kind of conversation.")
    return conversation
