"""What a saved notebook keeps of each output."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..notebook.outputs import OUR_OUTPUT
from ..transcript.markdown import as_markdown, inert

if TYPE_CHECKING:
    from .surface import Surface

LIVE_CHAT = "*A DSH chat. It is kept by the Host, not in this file: run the cell to see it.*"
SIDE_THREAD = "*A side thread. It is never saved.*"
SHARED = "*A side answer. It is not saved in a shared notebook: Keep as aside keeps it.*"
KEPT = "*Kept as an aside of this notebook's chat.*"


def bundle(markdown: str, reference: dict[str, str] | None = None) -> dict[str, Any]:
    """With a `reference`, our JupyterLab extension shows that surface while it is alive."""
    data: dict[str, Any] = {"text/markdown": markdown, "text/plain": markdown}
    return {**data, OUR_OUTPUT: reference} if reference else data


def saved_form(surface: Surface) -> str | None:
    """None while an answer is on its way, since each update of an output costs a redraw."""
    pane = surface.root
    conversation = pane.conversation
    if conversation.kind == "side":
        return SIDE_THREAD
    if conversation.kind == "aside":
        return KEPT
    if conversation.kind == "main" and pane.questions is None:
        return surface.saved or LIVE_CHAT
    asked = [
        p
        for key, p in conversation.pending.items()
        if pane.questions is None or key in pane.questions
    ]
    if any(not pending.is_abandoned for pending in asked):
        return None
    unsent = [f"*Not sent. {pending.error}*" for pending in asked if pending.error]
    return "\n\n".join([as_markdown(pane.messages), *map(inert, unsent)]).strip() or None
