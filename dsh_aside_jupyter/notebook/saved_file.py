"""Another notebook's saved file, as text for a model.

This runs in a small process of its own, so it imports nothing that is slow to load.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..probe.masking import Masker
from . import rendering
from .cells import Cell, without_side_answers, without_side_questions
from .hiding.names import SideNames
from .outputs import Outputs

_LARGEST_FILE = 200_000_000
_SOURCE_LIMIT = 20_000
_OUTPUT_LIMIT = 4000
_TRACEBACK_LIMIT = 3000
_KINDS = ("code", "markdown", "raw")


def read_as_cells(path: Path, masker: Masker) -> str:
    """Each cell with its text outputs, masked, and without side questions or our own answers.

    A cell that holds only a side question is left out, and the others keep their positions.
    """
    cells = [_cell(item, position, path) for position, item in enumerate(_items(path), 1)]
    names = SideNames()
    shown = without_side_questions(without_side_answers(cells, names), names)
    return "\n\n".join(_as_text(cell, masker) for cell in shown) or "The notebook has no cells."


def _contents(path: Path) -> bytes:
    try:
        # Opening a named pipe or a device could wait for ever.
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file.")
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{path} is too large to read: the limit is 200 MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _items(path: Path) -> list[Any]:
    contents = _contents(path)
    try:
        notebook = json.loads(contents)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not a notebook: it is not valid JSON.") from None
    if not (isinstance(notebook, dict) and type(notebook.get("nbformat")) is int):
        raise InputError(f"{path} is not a notebook: it has no nbformat version.")
    if (version := notebook["nbformat"]) != 4:
        raise InputError(
            f"{path} is in nbformat {version}, and only 4 can be read."
            " Open it in Jupyter and save it again."
        )
    if not isinstance(items := notebook.get("cells"), list):
        raise InputError(f"{path} is not a notebook: it has no list of cells.")
    return items


def _cell(item: Any, position: int, path: Path) -> Cell:
    match item:
        case {"cell_type": kind, "source": str() | list() as lines} if kind in _KINDS and all(
            isinstance(line, str) for line in lines
        ):
            source = "".join(lines).replace("\r\n", "\n")
        case _:
            raise InputError(f"{path} is damaged: cell {position} has no known type and source.")
    count, outputs = item.get("execution_count"), item.get("outputs") or []
    if not isinstance(outputs, list):
        raise InputError(f"{path} is damaged: the outputs of cell {position} are not a list.")
    number = count if type(count) is int else None
    read = Outputs.from_nbformat(outputs if kind == "code" else [])
    return Cell(source, None, number, kind, read, position)


def _as_text(cell: Cell, masker: Masker) -> str:
    count = "not run" if cell.number is None else f"In[{cell.number}]"
    sections = [
        f"## Cell {cell.position} ({f'code, {count}' if cell.kind == 'code' else cell.kind})",
        rendering.fenced(masker.clip(cell.source, _SOURCE_LIMIT)),
    ]
    if output := rendering.output_of(cell, masker, _OUTPUT_LIMIT):
        sections += ["Output:", output]
    if cell.outputs.error:
        sections += ["Error:", rendering.traceback_of(cell, masker, _TRACEBACK_LIMIT)]
    # JSON can hold half of a surrogate pair, which cannot be written out again.
    return "\n".join(sections).encode(errors="replace").decode()
