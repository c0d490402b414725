"""A cell as text for a model, masked and within a limit."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..probe.masking import Masker
from .cells import Cell
from .readable import plain

if TYPE_CHECKING:
    from .content import Content


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"


def traceback_of(cell: Cell, masker: Masker, limit: int) -> str:
    """Mostly its end, which says what went wrong."""
    text = masker.clip(cell.outputs.error.lstrip("-\n"), 10 * limit)
    if len(text) > limit:
        text = f"{text[: limit // 3]} […cut…] {text[-(limit * 2 // 3) :]}"
    return fenced(text)


def output_of(cell: Cell, masker: Masker, limit: int) -> str:
    """Empty if the cell has no text output."""
    text = plain.masked(cell.outputs.text, masker.mask)
    return text and fenced(masker.clip(text, limit))


def source_and_output(cell: Cell, masker: Masker, source_limit: int, output_limit: int) -> str:
    language = "python" if cell.kind == "code" else cell.kind
    sections = [cell.label, fenced(masker.clip(cell.source, source_limit), language)]
    if output := output_of(cell, masker, output_limit):
        sections += ["Output:", output]
    return "\n".join(sections)


def in_full(cell: Cell, masker: Masker, limit: int) -> Content:
    # It imports asyncio, which the process that reads a saved file does without.
    from .content import Content, Image

    text = source_and_output(cell, masker, limit // 2, limit // 3)
    if cell.outputs.error:
        text += f"\nError:\n{traceback_of(cell, masker, limit // 6)}"
    return Content(text, [Image(*image) for image in cell.outputs.images])
