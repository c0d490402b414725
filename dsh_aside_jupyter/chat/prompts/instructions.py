"""What we tell the model."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...probe.cutting import clip, one_line
from ...text import MARKDOWN_CODE
from ...transcript.messages import Message, ToolPart

SYSTEM = (
    "You answer a side question for a data scientist in Jupyter. Answer the user's last message"
    " directly and briefly, in Markdown. You cannot change files or run code."
)
NO_TOOLS_NOW = "No tool can run now. Answer in words, from what you already have."
SPILL_REMOVED = "The full result was not kept. Narrow the search to see more."

_TOOL_MARKUP = re.compile(
    r"<[|｜]+\s*(?:DSML|tool[▁_]call)|<(?:tool_call|function_calls)>|<invoke name=|\[TOOL_CALLS\]"
)


def has_tool_markup(text: str) -> bool:
    """Whether the model wrote a tool call as text. Showing one as code is not that."""
    return bool(_TOOL_MARKUP.search(MARKDOWN_CODE.sub("", text)))


def boundary(allowed: Sequence[str]) -> str:
    tools = "Only tools that read will run." if allowed else "Call no tool."
    return f"<side-conversation>Do not continue the work above. {tools}</side-conversation>"


def digest(running: Sequence[Message]) -> str:
    """A short account of the main chat's unfinished turn."""
    asked = [f"The user asked: {clip(m.text, 800)}" for m in running if m.role == "user"]
    calls = [part for m in running for part in m.parts if isinstance(part, ToolPart)]
    tools = [f"Tool {c.name} ({c.state}): {one_line(c.arguments, 120)}" for c in calls[-6:]]
    said = "\n".join(m.text for m in running if m.role == "assistant").strip()
    answer = f"The answer so far: {clip(said, 1600)}" if said else "There is no answer yet."
    lines = "\n".join([*asked[:3], *tools, answer])
    return (
        "<running-turn>\nThe main agent is still working on another turn. This is a digest of it,"
        f" for reference only.\n{lines}\n</running-turn>"
    )


def quotation(text: str, source: str) -> str:
    return f"The user is asking about this passage of {source}:\n<quote>\n{text}\n</quote>"


def quoted_in(context: str) -> str:
    """The inverse of `quotation`."""
    found = re.search(r":\n<quote>\n(.*)\n</quote>", context, re.DOTALL)
    return found[1] if found else ""
