"""Cutting text to size, making it fit to send, and telling its code from its prose."""

import json
import re
from typing import TypeVar

from .errors import InputError

T = TypeVar("T")

MAX_QUESTION = 500_000
MAX_QUOTE = 100_000
#: Fenced or inline code in Markdown. A fence that is never closed runs to the end.
MARKDOWN_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_PART_OF_WORD = re.compile(r"\A\S{0,24}\s")


def clip(text: str, limit: int) -> str:
    """At most `limit` characters: the start and the end of `text`, with the cut marked."""
    if len(text) <= limit:
        return text
    mark = " […cut…] "
    kept = max(0, limit - len(mark))
    head, tail = text[: kept * 2 // 3], text[len(text) - kept // 3 :]
    # Between words where it can, since part of a number reads as another number.
    head = _PART_OF_WORD.sub("", head[::-1])[::-1]
    return (head + mark + _PART_OF_WORD.sub("", tail))[:limit]


def one_line(text: str, limit: int) -> str:
    line = " ".join(text[: 4 * limit].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def encodable(value: T) -> T:
    """JSON with `?` for each half of a surrogate pair, which DSH leaves where it cuts an emoji.

    Jupyter cannot send a message that holds one.
    """
    cleaned: T = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return cleaned


def check_size(text: str, name: str, limit: int) -> None:
    if len(text) > limit:
        raise InputError(
            f"The {name} has {len(text):,} characters, and the limit is {limit:,}."
            " Save it in a file and ask about the file."
        )
