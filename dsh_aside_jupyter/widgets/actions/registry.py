"""The table of actions, and the types of their arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import Field

from ...conversation.base import Conversation
from ...conversation.surroundings import Image
from ...errors import InputError
from ...host.wire import Wire
from ..dispatch import Handler

if TYPE_CHECKING:
    from ..surface import Surface
else:
    # A surface imports its actions, and pydantic reads their annotations at run time.
    Surface = Any

__all__ = ["ACTIONS", "Surface", "Uploads", "action", "conversation_in", "images_of"]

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
