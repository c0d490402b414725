"""The notebook of a running IPython shell, as conversations see it."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from .recorder import Recorder

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ..conversation.surroundings import Approve, Capture, Content
    from .document import Document
    from .masking import Masker


class KernelNotebook:
    """Creating one starts the recording of cells. All else is imported when first needed."""

    _of_shell: ClassVar[dict[InteractiveShell, KernelNotebook]] = {}

    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.path = _notebook_path(shell)
        self.stamp: str | None = None
        self.recorder = Recorder(shell)
        #: The live document, while our JupyterLab extension offers it.
        self.document: Document | None = None
        self._secrets: set[str] = set()

    @classmethod
    def of(cls, shell: InteractiveShell) -> KernelNotebook:
        if shell not in cls._of_shell:
            cls._of_shell[shell] = cls(shell)
        return cls._of_shell[shell]

    @property
    def live_document(self) -> Document | None:
        """The document, unless its page has stopped answering."""
        return self.document if self.document and self.document.is_answering else None

    @property
    def tools(self) -> Sequence[Mapping[str, Any]]:
        from .declarations import DECLARATIONS

        return DECLARATIONS

    @property
    def read_only_tools(self) -> Sequence[str]:
        from .declarations import READ_ONLY

        return READ_ONLY

    def variables(self) -> dict[str, object]:
        """The user's own names. Not IPython's, whose history holds the `%btw` cells."""
        hidden = self.shell.user_ns_hidden
        return {
            name: value
            for name, value in self.shell.user_ns.copy().items()
            if type(name) is str and name[:1] != "_" and hidden.get(name, hidden) is not value
        }

    def masker(self) -> Masker:
        from .masking import Masker, find_secrets

        # Remembered, since an output keeps a secret after its variable has gone.
        named = [
            *self.shell.user_ns.copy().items(),
            *os.environ.copy().items(),
            *self.recorder.past_strings(),
        ]
        self._secrets |= find_secrets(named)
        return Masker(self._secrets)

    def mask(self, text: str) -> str:
        return self.masker().mask(text)

    def capture(self, question: str, about: str | None = None) -> Capture:
        from .context import NotebookCapture

        return NotebookCapture(self, question, about)

    def conceal_calling_cell(self) -> None:
        if threading.current_thread() is threading.main_thread():
            self.recorder.conceal_running()

    async def run_tool(self, name: str, arguments: Mapping[str, Any], approve: Approve) -> Content:
        from .tools import NotebookTools

        return await NotebookTools(self, approve).run(name, arguments)


def _notebook_path(shell: InteractiveShell) -> Path | None:
    name = shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
    # A terminal IPython that was started from a notebook inherits the variable.
    if not (name and hasattr(shell, "kernel")):
        return None
    path = Path(name)
    # Older servers give it relative to their root, and start the kernel in its folder.
    return path if path.is_absolute() else Path(shell.starting_dir, path.name)
