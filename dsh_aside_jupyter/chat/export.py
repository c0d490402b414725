"""A whole conversation as Markdown."""

from __future__ import annotations

from ..transcript.markdown import block_quote, inert, message_markdown
from .conversation import Conversation
from .main import MainChat
from .side.aside import AsideChat


async def export(conversation: Conversation) -> str:
    """The whole conversation. A main chat comes with its asides."""
    await conversation.load_all()
    sections = (
        [block_quote(conversation.anchor.exact)] if isinstance(conversation, AsideChat) else []
    )
    sections += map(message_markdown, conversation.transcript)
    if isinstance(conversation, MainChat):
        sections.insert(0, f"# {conversation.fold.facts.title or 'DSH chat'}")
        await conversation.load_asides()
        for aside_id, record in conversation.rail.listed.items():
            sections += [
                f"## Aside: {record.title}",
                await export(AsideChat.of(conversation, aside_id)),
            ]
    return inert("\n\n".join(filter(None, sections)))
