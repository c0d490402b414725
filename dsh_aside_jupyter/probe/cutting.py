"""Cutting text to size."""

import re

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
