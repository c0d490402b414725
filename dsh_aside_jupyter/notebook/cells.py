"""A cell, as a model may be told of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .hiding import lines
from .hiding.lines import HIDDEN
from .hiding.names import SideNames
from .outputs import Outputs

_ONLY_OUR_MAGICS = re.compile(
    r"\s*%%dsh\b.*|(?:\s*%(?:dsh|load_ext dsh_aside)[^\n]*(?:\n|\Z))+\s*", re.DOTALL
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
    #: Whether it asked on the side in a way that its source does not show, so that all is hidden.
    is_concealed: bool = False
    #: The side questions that each `HIDDEN` in `source` stands for. No model may be told them.
    hidden: tuple[str, ...] = field(default=(), repr=False)
    #: The names that were known to hold side questions when it ran.
    known_questions: frozenset[str] = field(default=frozenset(), repr=False)

    @property
    def key(self) -> str:
        return self.id or f"In[{self.number}]"

    @property
    def is_noise(self) -> bool:
        source = self.source.replace(HIDDEN, "")
        return not source.strip() or bool(_ONLY_OUR_MAGICS.fullmatch(source))

    def with_questions(self, source: str | None = None) -> Cell:
        """The cell as the user has it, or with `source`, which has as many markers as its own."""
        first, *rest = (self.source if source is None else source).split(HIDDEN, len(self.hidden))
        pieces = (question + after for question, after in zip(self.hidden, rest, strict=True))
        return replace(self, source=first + "".join(pieces), hidden=())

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


def without_side_answers(cells: Sequence[Cell], names: SideNames) -> list[Cell]:
    """For the cells of a document, whose outputs do not say which statement made them."""
    code = [cell.source for cell in cells if cell.kind == "code"]
    # Twice, because a cell may have been run after those below it.
    for source in code:
        names.follow(source)
    using = {source for source in code if names.follow(source)}

    def filtered(cell: Cell) -> Cell:
        if cell.source in using:
            return replace(cell, outputs=cell.outputs.withheld())
        if lines.has_our_magic(cell.source):
            return replace(cell, outputs=cell.outputs.without_markdown())
        return cell

    return [filtered(cell) if cell.kind == "code" else cell for cell in cells]


def without_side_questions(cells: Sequence[Cell], names: SideNames) -> list[Cell]:
    """The cells as a model may see them. One that holds nothing but questions is left out."""
    quotable = names.quotable_lines()
    shown = []
    for cell in cells:
        source, spans = cell.source, []
        if cell.kind == "code":
            spans = lines.merged([*lines.magic_spans(source), *names.spans(source)])
        if spans:
            hidden = tuple(source[start:end] for start, end in spans)
            cell = replace(cell, source=lines.hide(source, spans), hidden=hidden)
        if cell.is_concealed or (spans and not cell.source.replace(HIDDEN, "").strip()):
            continue
        shown.append(replace(cell, outputs=cell.outputs.hiding(quotable)) if quotable else cell)
    return shown
