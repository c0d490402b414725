"""What the flags of a line do, so that a magic and a slash command agree."""

from __future__ import annotations

from typing import Literal

from ..chat.conversation import Conversation
from ..chat.main import MainChat
from ..chat.side.thread import SideThread
from .flags import Line


def thread_for(chat: MainChat, kind: Literal["side", "btw"], line: Line) -> SideThread:
    thread = SideThread(chat, kind, tools=kind == "side" or "--tools" in line)
    thread.withholds_notebook = "--no-context" in line
    return thread


async def choose_model(conversation: Conversation, line: Line) -> None:
    """Call it before anything is shown or sent, so that a wrong name is only an error."""
    if line.names_model:
        await conversation.open()
        await conversation.choose_model(line.flags.get("--model"), line.flags.get("--effort"))
