"""Actions about the notebook itself: the Notebook box, and code that is to replace a cell."""

from __future__ import annotations

from ...errors import InputError
from ...notebook.notebook import Notebook
from ...probe.masking import MASK, MaskedSecretError
from ..surface import Surface
from .registry import action


@action
async def choose_context(surface: Surface, pane: str, context: bool) -> None:
    """The box is the whole notebook's. Ticking it also lifts this thread's own --no-context."""
    if context:
        await surface.pane(pane).conversation.share_notebook()
    _notebook_of(surface).withholding.turn(on=not context)


@action
async def restore_secrets(surface: Surface, proposed: str, original: str) -> str:
    """A model's rewrite of a cell's source, with the secrets that it saw masked put back."""
    try:
        return _notebook_of(surface).inspector.masker().restore(proposed, original)
    except MaskedSecretError as error:
        raise InputError(
            f"The cell was not changed. In `{error.line}`, {MASK} stands for a secret that the"
            " model could not see, and this code would overwrite, copy or move it. Edit the cell"
            " by hand."
        ) from None


def _notebook_of(surface: Surface) -> Notebook:
    if not (notebook := surface.chat.workspace.notebook):
        raise InputError("This chat has no notebook.")
    return notebook
