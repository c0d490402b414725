"""Listing, starting, resuming and renaming main chats."""

from __future__ import annotations

from ...errors import InputError
from ...host.wire import Json
from .registry import Surface, action


@action
async def list_chats(surface: Surface) -> list[Json]:
    return [
        {"id": chat.session_id, "title": chat.title, "updatedAt": chat.updated_at}
        for chat in await surface.hub.binding.choices()
    ]


@action
async def new_chat(surface: Surface) -> None:
    await surface.hub.binding.start_new()


@action
async def resume_chat(surface: Surface, chat: str) -> None:
    binding = surface.hub.binding
    if chat not in (each.session_id for each in await binding.choices()):
        raise InputError("That chat does not belong to this notebook.")
    await binding.resume(chat)


@action
async def rename_chat(surface: Surface, title: str) -> None:
    await surface.chat.rename(title)


@action
async def reconnect(surface: Surface) -> None:
    await surface.connect()
