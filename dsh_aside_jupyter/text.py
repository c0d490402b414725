"""Cutting text to size, and telling its code from its prose."""

import re

from .errors import InputError

MAX_QUESTION = 500_000
MAX_QUOTE = 100_000
#: Fenced or inline code in Markdown. A fence that is never closed runs to the end.
MARKDOWN_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)


def clip(text: str, limit: int) -> str:
    """At most `limit` characters: the start and the end of `text`, with the cut marked."""
    if len(text) <= limit:
        return text
    mark = " […cut…] "
    kept = max(0, limit - len(mark))
    head = kept * 2 // 3
    return (text[:head] + mark + text[len(text) - (kept - head) :])[:limit]


def one_line(text: str, limit: int) -> str:
    line = " ".join(text[: 4 * limit].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def check_size(text: str, name: str, limit: int) -> None:
    if len(text) > limit:
        raise InputError(
            f"The {name} has {len(text):,} characters, and the limit is {limit:,}."
            " Save it in a file and ask about the file."
        )
