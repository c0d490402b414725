"""Whether the notebook is shared through jupyter-collaboration, which stores every edit."""

from __future__ import annotations

import importlib.util
import os
from functools import cached_property
from pathlib import Path

from ..host.loop import Signal

_STORE = ".jupyter_ystore.db"


class Sharing:
    """Only a page knows. Until one has said, we go by what the kernel can see of its server."""

    def __init__(self, *, has_file: bool) -> None:
        self.changed = Signal[None]()
        self._has_file = has_file
        self._reported: bool | None = None

    def report(self, *, is_shared: bool) -> None:
        # One page that shares it is enough, whatever another says later.
        self._reported = bool(self._reported) or is_shared
        self.changed.emit(None)

    def may_be_shared(self, *, awaits_report: bool) -> bool:
        """With `awaits_report`, a page is certain to say so soon."""
        if self._reported is not None:
            return self._reported
        # A console has no file, and the output is the only place where it can show an answer.
        return awaits_report or (self._has_file and self._has_signs)

    @cached_property
    def _has_signs(self) -> bool:
        if importlib.util.find_spec("jupyter_server_ydoc"):
            return True
        # The server may have an environment of its own. Its store is where it was started.
        return any(os.access(folder / _STORE, os.F_OK) for folder in _folders_of_ancestors())


def _folders_of_ancestors() -> list[Path]:
    """Not only the parent's, since a launcher such as `conda run` may stand in between."""
    import psutil

    # A process that we may not look at gives None.
    folders = (each.as_dict(["cwd"])["cwd"] for each in psutil.Process().parents())
    try:
        return [Path(folder) for folder in folders if folder]
    except psutil.NoSuchProcess:
        # One of them has just ended, so the list of ancestors is now another.
        return _folders_of_ancestors()
