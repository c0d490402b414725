"""Which tools may do what. Our plugin enforces it inside the Host."""

from __future__ import annotations

from pathlib import Path

from ..config import DshAside
from ..host.wire import Json
from . import instructions
from .surroundings import Notebook

_READING = ["read", "read_image", "glob", "grep"]
_WEB = ["web_search", "web_fetch"]
# DSH's sandbox confines writes and leaves the network open, so running code can fetch too.
_RUNS_CODE = ["bash", "pwsh", "run_code", "workflow"]


def chat_policy(notebook: Notebook | None) -> Json:
    path = notebook.path if notebook else None
    return {
        "tools": list(notebook.tools) if notebook else [],
        "hidden": [str(copy) for copy in _saved_copies(path)] if path else [],
        "hiddenNote": instructions.HIDDEN_NOTEBOOK,
        "ask": _WEB + _RUNS_CODE,
    }


def allow_list(notebook: Notebook | None) -> list[str]:
    """The tools that run in a side conversation."""
    web = _WEB if DshAside.instance().side_web_tools else []
    return [*_READING, *(notebook.read_only_tools if notebook else []), *web]


def _saved_copies(path: Path) -> list[Path]:
    """The notebook, its checkpoint, and the backup that Jupyter holds while it saves."""
    checkpoint = path.parent / ".ipynb_checkpoints" / f"{path.stem}-checkpoint{path.suffix}"
    return [path, checkpoint, path.with_name(f".~{path.name}")]
