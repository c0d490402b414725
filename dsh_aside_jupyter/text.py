"""Making text fit to send, and telling its code from its prose."""

import json
import re
from typing import TypeVar

from .errors import InputError

T = TypeVar("T")

MAX_QUESTION = 500_000
MAX_QUOTE = 100_000
#: Fenced or inline code in Markdown. A fence that is never closed runs to the end.
MARKDOWN_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
# Control characters other than a tab and a line feed, and those that set the direction of text.
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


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


def spelt_out(text: str) -> str:
    """With escapes for the characters through which text could hide or reorder a part of itself."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)
