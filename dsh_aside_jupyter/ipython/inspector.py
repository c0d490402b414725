"""The core's view of the IPython shell that runs in this process."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..host.loop import MainThread
from ..notebook.notebook import Notebook
from ..notebook.withholding import Withholding
from ..probe import variables
from .recorder import Recorder

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ..probe.describe import Description
    from ..probe.masking import Masker


@cache
def notebook_of(shell: InteractiveShell) -> Notebook:
    path = _notebook_path(shell)
    withholding = Withholding(Path(shell.ipython_dir, "dsh-aside", "withheld"), path)
    return Notebook(
        path, inspector_of(shell), private_files=_private_files(shell), withholding=withholding
    )


@cache
def inspector_of(shell: InteractiveShell) -> ShellInspector:
    return ShellInspector(shell)


class ShellInspector:
    """Creating one starts the recording of cells. What is slow to import waits until it is used."""

    def __init__(self, shell: InteractiveShell) -> None:
        self.history = Recorder(shell)
        self._shell = shell
        self._secrets: set[str] = set()

    @property
    def is_waiting_for_answer(self) -> bool:
        return MainThread.waits > 0

    async def until_waiting_for_answer(self) -> None:
        await MainThread.changed.until(lambda: self.is_waiting_for_answer)

    def variable_names(self) -> list[str]:
        return list(self._variables())

    def summarise(self, names: Collection[str], code: str, budget: int) -> dict[str, str]:
        chosen = {name: value for name, value in self._variables().items() if name in names}
        return variables.listing(chosen, code, budget)

    def describe(self, expression: str, masker: Masker) -> Future[Description]:
        from ..probe.describe import describe
        from ..probe.expressions import resolve

        side = self.history.side_variables()
        find = partial(resolve, expression, self._variables(), masker, side)
        shown: Future[Description] = Future()

        def hide_questions(made: Future[Description]) -> None:
            # A function's source can have a `%btw` line.
            description = made.result()
            text = self.history.without_quotations(description.text)
            shown.set_result(replace(description, text=text))

        describe(find, masker).add_done_callback(hide_questions)
        return shown

    def masker(self) -> Masker:
        from ..probe.masking import Masker, find_secrets

        # Remembered, since an output keeps a secret after its variable has gone.
        named = [
            *self._shell.user_ns.copy().items(),
            *os.environ.copy().items(),
            *self.history.past_strings(),
        ]
        self._secrets |= find_secrets(named)
        return Masker(self._secrets)

    def conceal_calling_cell(self) -> None:
        if threading.current_thread() is threading.main_thread():
            self.history.note_side_question()

    def _variables(self) -> dict[str, object]:
        """The user's own names. Not IPython's, whose history holds the `%btw` cells."""
        hidden = self._shell.user_ns_hidden
        return {
            name: value
            for name, value in self._shell.user_ns.copy().items()
            if type(name) is str and name[:1] != "_" and hidden.get(name, hidden) is not value
        }


def _private_files(shell: InteractiveShell) -> list[Path]:
    application = getattr(getattr(shell, "kernel", None), "parent", None)
    connection = getattr(application, "abs_connection_file", "")
    history = getattr(shell.history_manager, "hist_file", "")
    return [Path(each) for each in (connection, history) if Path(each).is_absolute()]


def _notebook_path(shell: InteractiveShell) -> Path | None:
    name = shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
    # A terminal IPython that was started from a notebook inherits the variable.
    if not (name and hasattr(shell, "kernel")):
        return None
    path = Path(name)
    # Older servers give it relative to their root, and start the kernel in its folder.
    return path if path.is_absolute() else Path(shell.starting_dir, path.name)
