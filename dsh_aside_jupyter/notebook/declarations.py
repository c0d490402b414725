"""The notebook tools, as the model sees them.

All are always declared, in a chat and in its side conversations, so that requests share a prefix.
"""

from __future__ import annotations

from typing import Any


def _tool(
    name: str, description: str, *, optional: tuple[str, ...] = (), **strings: str
) -> dict[str, Any]:
    properties = {key: {"type": "string", "description": text} for key, text in strings.items()}
    required = [key for key in strings if key not in optional]
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "parameters": parameters}


_CELL = "A cell's id, or In[n]."

_READING = [
    _tool(
        "notebook_list_cells",
        "List the cells of the user's open Jupyter notebook, each with its first line.",
        containing="List only the cells whose source has this text.",
        optional=("containing",),
    ),
    _tool("notebook_read_cell", "Read a notebook cell, with its outputs and plots.", cell=_CELL),
    _tool(
        "notebook_list_variables",
        "List the variables in the notebook's kernel, with types and shapes.",
        containing="List only the names that have this text.",
        optional=("containing",),
    ),
    _tool(
        "notebook_describe",
        "Describe a variable in the notebook's kernel, with values.",
        expression="A name with attribute and index steps, such as df['price']. No calls.",
    ),
]
_CHANGING = [
    _tool(
        "notebook_insert_cell",
        "Insert a notebook cell, without running it. The user approves first.",
        source="The new cell's text.",
        kind="code (the default) or markdown.",
        after=f"{_CELL} By default, the last cell.",
        optional=("kind", "after"),
    ),
    _tool(
        "notebook_edit_cell",
        "Replace text in a notebook cell. The user approves first.",
        cell=_CELL,
        old_text="Text that occurs exactly once in the cell.",
        new_text="What replaces it.",
    ),
    _tool(
        "notebook_run_cell",
        "Run a notebook cell and return its outputs. The user approves first.",
        cell=_CELL,
    ),
]

DECLARATIONS = _READING + _CHANGING
READ_ONLY = [tool["name"] for tool in _READING]
