"""Listing, starting, resuming and renaming main chats."""

from __future__ import annotations

from ...errors import InputError
from ..protocol import ChatEntry
from ..surface import Surface
from .registry import action


@action
async def list_chats(surface: Surface) -> list[ChatEntry]:
    return [
        {"id": chat.session_id, "title": chat.title, "updatedAt": chat.updated_at}
        for chat in await surface.notebook_session.choices()
    ]


@action
async def new_chat(surface: Surface) -> None:
    await surface.notebook_session.start_new()


@action
async def resume_chat(surface: Surface, chat: str) -> None:
    if chat not in (each.session_id for each in await surface.notebook_session.choices()):
        raise InputError("That chat does not belong to this notebook.")
    await surface.notebook_session.resume(chat)


@action
async def rename_chat(surface: Surface, title: str) -> None:
    await surface.chat.rename(title)


@action
async def reconnect(surface: Surface) -> None:
    await surface.connect()
