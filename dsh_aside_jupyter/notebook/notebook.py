"""One notebook: its file, its kernel and its live document."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from .withholding import Withholding

if TYPE_CHECKING:
    from .document import Document
    from .inspector import Inspector


@dataclass(eq=False)
class Notebook:
    path: Path | None
    inspector: Inspector
    #: The live document, while our JupyterLab extension offers it.
    document: Document | None = None
    #: The id of the chat that the notebook's metadata names. It survives a move of the file.
    stamp: str | None = None
    #: The kernel's connection file and its history, which no file tool may open.
    private_files: Sequence[Path] = ()
    withholding: Withholding = field(default_factory=Withholding)

    @property
    def live_document(self) -> Document | None:
        """The document, unless its page has stopped answering."""
        return self.document if self.document and self.document.is_answering else None
