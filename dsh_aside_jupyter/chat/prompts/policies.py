"""Which tools may do what. Our plugin enforces it inside the Host."""

from __future__ import annotations

from pathlib import Path

from ...host.protocol import ChatPolicy
from ...notebook.notebook import Notebook
from ...notebook.tools import TOOLS
from ..workspace import Workspace
from . import instructions
from .system import system_prompts

_READING = ["read", "read_image", "glob", "grep"]
_WEB = ["web_search", "web_fetch"]
# DSH's sandbox confines writes and leaves the network open, so running code can fetch too.
_RUNS_CODE = ["bash", "pwsh", "run_code", "workflow"]


def chat_policy(notebook: Notebook | None) -> ChatPolicy:
    path = notebook.path if notebook else None
    tools = [tool.declaration for tool in TOOLS.values()] if notebook else []
    return {
        "tools": tools,
        "prompts": system_prompts(tools),
        "hidden": [str(copy) for copy in _saved_copies(path)] if path else [],
        "hiddenNote": instructions.HIDDEN_NOTEBOOK,
        "ask": _WEB + _RUNS_CODE,
    }


def allow_list(workspace: Workspace) -> list[str]:
    """The tools that run in a side conversation."""
    web = _WEB if workspace.settings.side_web_tools else []
    looking = [tool.name for tool in TOOLS.values() if tool.is_read_only and workspace.notebook]
    return [*_READING, *looking, *web]


def _saved_copies(path: Path) -> list[Path]:
    """The notebook, its checkpoint, and the backup that Jupyter holds while it saves."""
    checkpoint = path.parent / ".ipynb_checkpoints" / f"{path.stem}-checkpoint{path.suffix}"
    return [path, checkpoint, path.with_name(f".~{path.name}")]
