"""Actions on a conversation's turns and messages."""

from __future__ import annotations

from ...chat.asking.interactions import Decision, Interaction
from ...chat.export import export as export_markdown
from ...chat.main import MainChat
from ...chat.side.aside import AsideChat
from ...errors import InputError
from ...host.wire import Wire
from ...transcript.messages import ImagePart, ToolPart
from ..protocol import Part
from ..shapes import part_shape
from ..surface import Surface
from .registry import action, conversation_in


class Choice(Wire):
    id: str
    selected: list[str]
    custom: str | None = None


@action
async def stop(surface: Surface, pane: str) -> None:
    await surface.pane(pane).conversation.stop()


@action
async def retry(surface: Surface, pane: str, message: str) -> None:
    shown = surface.pane(pane)
    shown.include((await shown.conversation.retry(message)).id)


@action
async def withdraw(surface: Surface, pane: str, message: str) -> None:
    await surface.pane(pane).conversation.withdraw(message)


@action
async def steer(surface: Surface, pane: str, message: str) -> None:
    conversation = surface.pane(pane).conversation
    if isinstance(conversation, MainChat | AsideChat):
        await conversation.steer(message)


@action
async def decide(
    surface: Surface,
    pane: str,
    interaction: str,
    allow: bool,
    lasting: bool = False,
    reason: str = "",
) -> None:
    decision = Decision(allow, for_turn=lasting, reason="" if allow else reason.strip())
    await _interaction(surface, pane, interaction).decide(decision)


@action
async def answer(surface: Surface, pane: str, interaction: str, answers: list[Choice]) -> None:
    await _interaction(surface, pane, interaction).answer([each.to_wire() for each in answers])


@action
async def show_older(surface: Surface, pane: str) -> None:
    await surface.pane(pane).show_older()


@action
async def show_all_turns(surface: Surface, pane: str) -> None:
    surface.pane(pane).show_all_turns()


@action
async def choose_model(
    surface: Surface, pane: str, model: str | None = None, effort: str | None = None
) -> None:
    await surface.pane(pane).conversation.choose_model(model, effort)


@action
async def choose_permission(surface: Surface, pane: str, preset: str) -> None:
    await conversation_in(surface, pane, MainChat).choose_permission(preset)


@action
async def choose_agent_preset(surface: Surface, pane: str, preset: str) -> None:
    await conversation_in(surface, pane, MainChat).choose_agent_preset(preset)


@action
async def export(surface: Surface, pane: str) -> str:
    return await export_markdown(surface.pane(pane).conversation)


@action
async def context_of(surface: Surface, pane: str, message: str) -> list[Part]:
    found = surface.pane(pane).conversation.transcript.get(message)
    return [part_shape(part) for part in found.context] if found else []


@action
async def image(surface: Surface, pane: str, message: str, attachment: str) -> str:
    """As a data URL."""
    conversation = surface.pane(pane).conversation
    found = conversation.transcript.get(message)
    for part in [*found.parts, *found.context] if found else []:
        images = [part.image] if isinstance(part, ImagePart) else []
        for reference in part.images if isinstance(part, ToolPart) else images:
            if reference["attachmentId"] == attachment:
                stored = await conversation.image(reference)
                return f"data:{stored.media_type};base64,{stored.data}"
    raise InputError("That message has no such image.")


def _interaction(surface: Surface, pane: str, interaction_id: str) -> Interaction:
    for each in surface.pane(pane).conversation.interactions:
        if each.id == interaction_id:
            return each
    raise InputError("That has already been answered.")
