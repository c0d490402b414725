"""Whether the user has cleared a notebook's Notebook box."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from ..errors import DshError
from ..host.loop import Signal


class Withholding:
    """Remembered as an empty file in `folder`, whose name follows from the notebook's path.

    It is not a record of the Host, since a new kernel must know it before its first question, and
    a question does not wait for the Host. With no folder or no path, it lasts as long as we do.
    """

    def __init__(self, folder: Path | None = None, notebook: Path | None = None) -> None:
        self.changed = Signal[bool]()
        self._folder = folder
        self._marker = self._marker_of(notebook)
        self.is_on = self._marker is not None and _exists(self._marker)

    def turn(self, *, on: bool) -> None:
        """It takes effect even if it cannot be remembered."""
        self.is_on = on
        self.changed.emit(on)
        _remember(self._marker, on)

    def follow(self, notebook: Path) -> None:
        """The notebook has been moved to this path."""
        old, self._marker = self._marker, self._marker_of(notebook)
        _remember(self._marker, self.is_on)
        _remember(old, False)

    def _marker_of(self, notebook: Path | None) -> Path | None:
        if not (self._folder and notebook):
            return None
        return self._folder / hashlib.sha256(os.fsencode(notebook)).hexdigest()[:32]


def _exists(marker: Path) -> bool:
    # Path.exists would raise in the user's cell for a folder that cannot be read.
    return os.access(marker, os.F_OK)


def _remember(marker: Path | None, is_on: bool) -> None:
    if not marker or _exists(marker) == is_on:
        return
    try:
        if is_on:
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
        else:
            marker.unlink(missing_ok=True)
    except OSError as error:
        raise DshError(
            "The Notebook box may not stay like this when the kernel restarts."
            f" Cannot write in {marker.parent}: {error.strerror}."
        ) from None
