"""Closing panes, and what can become of a throwaway thread."""

from __future__ import annotations

from ...chat.main import MainChat
from ...chat.side.thread import SideThread
from ..surface import Surface
from .registry import action, conversation_in


@action
async def close(surface: Surface, pane: str) -> None:
    if pane == "root":
        surface.close()
    else:
        surface.remove(pane)


@action
async def cleared(surface: Surface) -> None:
    """The output that showed the surface has gone from its notebook."""
    if surface.is_transient:
        surface.close()


@action
async def continue_as_side(surface: Surface, pane: str) -> None:
    conversation_in(surface, pane, SideThread).continue_as_side()
    surface.pane(pane).above = None
    surface.refresh()


@action
async def keep(surface: Surface, pane: str) -> None:
    thread = conversation_in(surface, pane, SideThread)
    aside = await thread.keep()
    if pane == "root":
        surface.show(aside)
        return
    surface.remove(pane)
    if isinstance(surface.root.conversation, MainChat):
        surface.open_drawer(aside)
