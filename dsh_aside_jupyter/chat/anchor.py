"""Where an aside is attached."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..host.records import Stored
from ..transcript.messages import Message

_CONTEXT_LENGTH = 32
_PART_OF_KEY = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{8}")


class Anchor(Stored):
    """A passage of an answer or of a notebook cell. Positions count code points.

    With `start` None it is the whole message or cell, and with neither id it is unanchored.
    """

    message_id: str | None = None
    cell_id: str | None = None
    #: In a cell: `source` or `output`.
    area: str | None = None
    exact: str = ""
    prefix: str = ""
    suffix: str = ""
    start: int | None = None
    #: Whether the passage occurred once, so that one side of its context is enough to know it.
    unique: bool = False

    @classmethod
    def find(cls, quote: str, messages: list[Message]) -> Anchor:
        """The first occurrence of `quote` in the latest answer that has it."""
        for message in reversed(messages):
            text = message.text
            if quote and message.role == "assistant" and (start := text.find(quote)) >= 0:
                end = start + len(quote)
                return cls(
                    message_id=message.id,
                    exact=quote,
                    prefix=text[max(0, start - _CONTEXT_LENGTH) : start],
                    suffix=text[end : end + _CONTEXT_LENGTH],
                    start=start,
                    unique=text.count(quote) == 1,
                )
        return cls(exact=quote)

    @property
    def source(self) -> str:
        if self.cell_id:
            return f"the {self.area or 'source'} of notebook cell {self.cell_id}"
        return "an earlier answer" if self.message_id else "text"

    def masked(self, mask: Callable[[str], str]) -> Anchor:
        """Without secrets. One that the selection cuts in two takes its context with it."""
        whole = self.prefix + self.exact + self.suffix
        if mask(whole) == whole:
            # The context's own ends can cut a key, which then has no prefix to be known by.
            prefix = "" if _PART_OF_KEY.match(self.prefix) else self.prefix
            suffix = "" if _PART_OF_KEY.match(self.suffix[::-1]) else self.suffix
            return self.model_copy(update={"prefix": prefix, "suffix": suffix})
        exact = mask(self.exact) if mask(self.exact) in mask(whole) else mask(whole)
        return self.model_copy(update={"exact": exact, "prefix": "", "suffix": ""})
