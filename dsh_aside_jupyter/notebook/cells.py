"""A cell, as a model may be told of it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from .outputs import Outputs

_ASKS_ON_THE_SIDE = re.compile(
    r"^[ \t]*(?:\w+ *= *)?%%?(?:btw|side)\b|\.(?:btw|side|aside)\(|_magic\(.(?:btw|side)\b",
    re.MULTILINE,
)
_ONLY_OUR_MAGICS = re.compile(
    r"\s*%%dsh\b.*|(?:\s*%(?:dsh|load_ext dsh_aside)[^\n]*\n?)+\s*", re.DOTALL
)


@dataclass
class Cell:
    source: str
    #: The front end's id for the cell, where it gives one.
    id: str | None = None
    #: None if it has not run, and 0 if it ran with no count, as under nbval.
    number: int | None = None
    kind: str = "code"
    outputs: Outputs = field(default_factory=Outputs)
    #: Puts the cells around the active one in the document's order.
    position: int = 0
    #: The strings that the cell named, as it left them. Its output may outlive a secret one.
    strings: dict[str, object] = field(default_factory=dict, repr=False)
    is_running: bool = False
    #: Whether the document's source is no longer the one that ran.
    is_edited: bool = False
    is_concealed: bool = False

    @property
    def key(self) -> str:
        return self.id or f"In[{self.number}]"

    @property
    def is_private(self) -> bool:
        """Whether it holds a side question, which is never anyone's context."""
        return self.is_concealed or (
            self.kind == "code" and bool(_ASKS_ON_THE_SIDE.search(self.source))
        )

    @property
    def is_noise(self) -> bool:
        return not self.source.strip() or bool(_ONLY_OUR_MAGICS.fullmatch(self.source))

    @property
    def label(self) -> str:
        name = f"In[{self.number}]" if self.number else f"{self.kind} cell"
        notes = [
            f"id {self.id}" if self.id else "",
            "running now" if self.is_running else "",
            "not run in this kernel" if self.kind == "code" and self.number is None else "",
            "edited since it ran" if self.is_edited else "",
            "failed" if self.outputs.error else "",
        ]
        return f"{name} ({', '.join(filter(None, notes))})" if any(notes) else name
