"""Messages as Markdown that is safe to open: it runs nothing and fetches nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..probe.cutting import one_line
from ..text import encodable
from .gists import gist_of
from .maths import with_dollar_maths
from .messages import MODEL_NOTICES, ImagePart, Message, TextPart, ToolPart

# A word joiner shows as nothing, and stops every Markdown parser from seeing a tag or an image.
_JOINER = "\u2060"
_ACTIVE = re.compile(
    r"""
      <(?!/?span>)                                                          # not a bare span
       (?=[!?] | /?[a-z][\w-]*(?:[\s/>]|$) | (?!https?:|mailto:)[a-z][\w+.-]+:)   # HTML, <scheme:…>
    | !(?=\[)                                                               # an image
    | \](?=[(:](?!\s*<?(?:https?://|mailto:)|[^\n:&]*\)))                   # a link with a scheme
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Code such as `List<int>` is harmless even if a parser takes it for a tag, and so can be copied.
_HARMLESS_CODE = re.compile(
    r"(`(?:[^`<!\]]|<(?!script|style|svg|img)\w+>|\](?![(:]))+`)", re.IGNORECASE
)


def inert(markdown: str) -> str:
    """The same text to the eye, with HTML and images defused outside fenced code."""
    markdown = encodable(markdown)
    if not _ACTIVE.search(markdown):
        return markdown
    from markdown_it import MarkdownIt

    # The parser counts a bare carriage return as a line end too.
    lines = re.split(r"\r\n?|\n", markdown)
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(markdown)
    fenced = {
        n for t in tokens if t.type == "fence" and t.map for n in range(t.map[0] + 1, t.map[1])
    }
    return "\n".join(line if n in fenced else _defuse(line) for n, line in enumerate(lines))


def _defuse(line: str) -> str:
    pieces = _HARMLESS_CODE.split(line)
    pieces[::2] = [_ACTIVE.sub(rf"\g<0>{_JOINER}", piece) for piece in pieces[::2]]
    return "".join(pieces)


def as_markdown(messages: Iterable[Message]) -> str:
    return inert("\n\n".join(filter(None, map(message_markdown, messages))))


def message_markdown(message: Message) -> str:
    if message.role == "user":
        return block_quote(f"**You:** {message.text}")
    if message.role == "notice":
        shown = {"error": message.text, "stopped": "Stopped.", "truncated": "Cut off at the limit."}
        shown |= dict.fromkeys([*MODEL_NOTICES, "subagent-refused"], message.text)
        return f"*{shown[message.notice]}*" if message.notice in shown else ""
    pieces = []
    for part in message.parts:
        match part:
            case TextPart(kind="text"):
                pieces.append(with_dollar_maths(_closed(part.text)))
            case ToolPart():
                gist = one_line(f"{part.name} {gist_of(part)}", 100).replace("`", "'")
                pieces.append(f"*Tool, {part.state}:* `{gist}`")
            case ImagePart():
                pieces.append("*(image)*")
    return "\n\n".join(pieces)


def block_quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def _closed(text: str) -> str:
    """An answer that broke off inside a fence would swallow whatever follows it."""
    fence = ""
    for marker in re.findall(r"^(`{3,}|~{3,})", text, re.MULTILINE):
        fence = marker if not fence else "" if marker.startswith(fence) else fence
    return f"{text}\n{fence}" if fence else text
