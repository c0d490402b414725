"""What the guard in the Host needs to know of a chat."""

from __future__ import annotations

import os
import site
import sys
from pathlib import Path

from ...guard.tools import READERS, WEB
from ...host.protocol import ChatPolicy, Json
from ...notebook.notebook import Notebook
from ...notebook.tools import TOOLS
from ..workspace import Workspace
from .system import system_prompts


def chat_policy(notebook: Notebook | None) -> ChatPolicy:
    path = notebook.path if notebook else None
    tools = [tool.declaration for tool in TOOLS.values()] if notebook else []
    # The guard knows the usual places by their names. These are for a Jupyter that has others.
    private = [os.environ.get("JUPYTER_RUNTIME_DIR"), *(notebook.private_files if notebook else [])]
    return {
        "tools": tools,
        "prompts": system_prompts(tools),
        "hidden": [str(copy) for copy in _saved_copies(path)] if path else [],
        "private": [str(each) for each in private if each],
        "readable": [sys.prefix, sys.base_prefix, site.getusersitepackages()],
    }


def migrated_policy(stored: Json) -> ChatPolicy:
    """From one of release 0.1.0, which had no prompts, for a chat whose notebook is not open."""
    tools, policy = stored["tools"], chat_policy(None)
    return {**policy, "tools": tools, "prompts": system_prompts(tools), "hidden": stored["hidden"]}


def allow_list(workspace: Workspace, *, sees_notebook: bool = True) -> list[str]:
    """The tools that run in a side conversation."""
    web = WEB if workspace.settings.side_web_tools else ()
    looking = [tool.name for tool in TOOLS.values() if tool.is_read_only]
    return [*READERS, *(looking if workspace.notebook and sees_notebook else ()), *web]


def _saved_copies(path: Path) -> list[Path]:
    """The notebook, its checkpoint, and the backup that Jupyter holds while it saves."""
    checkpoint = path.parent / ".ipynb_checkpoints" / f"{path.stem}-checkpoint{path.suffix}"
    return [path, checkpoint, path.with_name(f".~{path.name}")]
