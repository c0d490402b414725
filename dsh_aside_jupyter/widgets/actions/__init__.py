"""Everything that the browser may ask for.

An action names conversations only through the panes, the rail and the chat list of its own
surface, so a page cannot reach another notebook's session.
"""

from . import asides, chats, composing, setup, threads, turns
from .registry import ACTIONS

__all__ = ["ACTIONS", "asides", "chats", "composing", "setup", "threads", "turns"]
