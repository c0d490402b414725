"""`@name`, `@In[12]` and `@Out[12]` in a question."""

from __future__ import annotations

import re
from collections.abc import Container
from pathlib import Path

from ..text import MARKDOWN_CODE

MAX_MENTIONS = 20

CELL = re.compile(r"(In|Out)\[(\d{1,9})\]")
# Not after a letter of an e-mail address, but after Chinese, which has no spaces.
_MENTION = re.compile(
    r"(?<![A-Za-z0-9_.@/])@(\w+)((?:\.[A-Za-z]\w*|\[(?:[^][\n]|\[[^][\n]*\]){1,100}\])*)([/-]\w)?"
)
_ASCII_START = re.compile(r"\w*", re.ASCII)


def find_mentions(question: str, variables: Container[str], folder: Path) -> list[str]:
    """What the question attaches. Any other `@word` is left for DSH, which reads it as a path."""
    found: dict[str, None] = {}
    # In pasted code, `@` is a decorator or an operator.
    for name, steps, path_goes_on in _MENTION.findall(MARKDOWN_CODE.sub(" ", question)):
        if cell := CELL.match(name + steps):
            found[cell[0]] = None
        elif name in variables:
            is_file = (
                "[" not in steps
                and steps
                and len(name + steps) < 200
                and (folder / (name + steps)).exists()
            )
            if not (path_goes_on or is_file):
                found[name + steps] = None
        elif (start := _ASCII_START.match(name)) and start[0] in variables:
            found[start[0]] = None
    return list(found)[:MAX_MENTIONS]
