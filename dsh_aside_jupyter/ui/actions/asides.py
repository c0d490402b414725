"""Actions on the drawer and the rail."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from ...chat.anchor import Anchor
from ...chat.main import MainChat
from ...chat.side.aside import AsideChat
from ..surface import Surface
from .registry import Uploads, action, conversation_in, images_of

Nonce = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


@action
async def open_draft(
    surface: Surface, nonce: Nonce, anchor: Anchor, images: Uploads | None = None
) -> None:
    """The browser picks the draft's id, so that it can draw the drawer without waiting for us."""
    chat = conversation_in(surface, "root", MainChat)
    surface.open_drawer(AsideChat.draft(chat, anchor, nonce, images_of(images)))


@action
async def open_aside(surface: Surface, aside: str) -> None:
    chosen = AsideChat.of(conversation_in(surface, "root", MainChat), aside)
    surface.open_drawer(chosen)
    if chosen.anchor.message_id:
        await surface.root.reveal(chosen.anchor.message_id)


@action
async def rename_aside(surface: Surface, aside: str, title: str) -> None:
    await surface.chat.rail.rename(aside, title)


@action
async def remove_aside(surface: Surface, aside: str) -> None:
    await AsideChat.of(surface.chat, aside).remove()


@action
async def restore_aside(surface: Surface, aside: str) -> None:
    await surface.chat.rail.restore(aside)
