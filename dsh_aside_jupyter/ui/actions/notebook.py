"""Actions about the notebook itself: the Notebook box, and code that is to replace a cell."""

from __future__ import annotations

from ...errors import InputError
from ...notebook.notebook import Notebook
from ..surface import Surface
from .registry import action


@action
async def choose_context(surface: Surface, pane: str, context: bool) -> None:
    """The box is the whole notebook's. Ticking it also lifts this thread's own --no-context."""
    if context:
        surface.pane(pane).conversation.withholds_notebook = False
    _notebook_of(surface).withholding.turn(on=not context)


def _notebook_of(surface: Surface) -> Notebook:
    if not (notebook := surface.chat.workspace.notebook):
        raise InputError("This chat has no notebook.")
    return notebook
