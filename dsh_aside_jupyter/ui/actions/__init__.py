"""Everything that the browser may ask for.

An action names conversations only through the panes, the rail and the chat list of its own
surface, so a page cannot reach another notebook's session.
"""

from typing import Any

from ..surface import Surface
from . import asides, chats, composing, notebook, setup, threads, turns
from .registry import ACTIONS

# Importing a module registers its actions.
__all__ = ["asides", "chats", "composing", "notebook", "receive", "setup", "threads", "turns"]


def receive(surface: Surface, action: dict[str, Any]) -> None:
    if action.get("type") == "sync":
        surface.send_everything()
    else:
        surface.dispatcher.receive(action, ACTIONS)
