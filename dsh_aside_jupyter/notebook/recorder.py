"""Recording each cell that the shell runs, with its outputs and its traceback."""

from __future__ import annotations

import contextlib
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from .cells import Cell

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell

_KEPT_CELLS = 500
_CELLS_WITH_IMAGES = 30


class Recorder:
    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        #: By execution count, oldest first.
        self._cells: dict[int, Cell] = {}
        self._running: Cell | None = None
        self._depth = 0
        self._is_muted = False
        self._spies = contextlib.ExitStack()
        self._read_history()
        self.start()

    @property
    def running(self) -> Cell | None:
        return self._running

    def start(self) -> None:
        self._shell.events.register("pre_run_cell", self._before_cell)
        self._shell.events.register("post_run_cell", self._after_cell)

    def stop(self) -> None:
        self._shell.events.unregister("pre_run_cell", self._before_cell)
        self._shell.events.unregister("post_run_cell", self._after_cell)
        self._finish()

    def cells(self) -> list[Cell]:
        """The latest run of each cell that a model may see, in the order in which they ran."""
        latest: dict[str, Cell] = {}
        for cell in self._cells.copy().values():
            latest.pop(cell.key, None)
            latest[cell.key] = cell
        return [cell for cell in latest.values() if not cell.is_private]

    def past_strings(self) -> list[tuple[str, object]]:
        return [item for cell in self._cells.copy().values() for item in cell.strings.items()]

    def numbered(self, number: int) -> Cell | None:
        cell = self._cells.get(number)
        return None if not cell or cell.is_private else cell

    def concealed_ids(self) -> set[str | None]:
        latest = {cell.id: cell.is_concealed for cell in self._cells.copy().values()}
        return {cell_id for cell_id, is_concealed in latest.items() if is_concealed}

    def conceal_running(self) -> None:
        # In the cell that loaded us, no cell is known to be running.
        if cell := self._running or next(reversed(self._cells.values()), None):
            cell.is_concealed = True

    @contextlib.contextmanager
    def muted(self) -> Iterator[None]:
        """Leave out what is printed or displayed meanwhile: our own answers."""
        self._is_muted = True
        try:
            yield
        finally:
            self._is_muted = False

    def _read_history(self) -> None:
        """Cells that ran before we were loaded, with what IPython itself kept of them."""
        history = self._shell.history_manager
        if not history:
            return
        for number, source in list(enumerate(history.input_hist_raw))[1:][-_KEPT_CELLS:]:
            cell = self._cells[number] = Cell(source, number=number)
            cell.outputs.write(history.output_hist_reprs.get(number, ""))
        error, trace = getattr(sys, "last_value", None), getattr(sys, "last_traceback", None)
        numbers = self._shell.compile._filename_map
        frames = traceback.extract_tb(trace)
        failed = next((numbers[f.filename] for f in frames if f.filename in numbers), 0)
        if error and failed in self._cells:
            # Not `str(error)`, which may be the user's code.
            words = [word for word in error.args if type(word) is str]
            stack = frames[next(at for at, f in enumerate(frames) if f.filename in numbers) :]
            lines = [*traceback.format_list(stack), f"{type(error).__name__}: {' '.join(words)}"]
            self._cells[failed].outputs.error = "".join(lines)

    def _before_cell(self, info: ExecutionInfo) -> None:
        # A cell can run another through `run_cell`, as `%%capture` does.
        self._depth += 1
        if self._running or not info.store_history:
            return
        shell = self._shell
        # IPython has or has not counted this cell yet, depending on its version.
        number = len(shell.history_manager.input_hist_raw) if shell.history_manager else 0
        cell = Cell(info.raw_cell or "", getattr(info, "cell_id", None), number, is_running=True)
        self._running = self._cells[number] = cell
        self._cells.pop(number - _KEPT_CELLS, None)
        if old := self._cells.get(number - _CELLS_WITH_IMAGES):
            old.outputs.images = []
        outputs = cell.outputs

        def on_display(
            data: dict[str, Any], *_: object, update: bool = False, **__: object
        ) -> None:
            if not update:
                outputs.add_bundle(data)

        def on_error(_kind: object, _error: object, lines: list[str]) -> None:
            outputs.error = "\n".join(lines)

        self._spy(sys.stdout, "write", outputs.write)
        self._spy(sys.stderr, "write", outputs.write)
        self._spy(shell.display_pub, "publish", on_display)
        self._spy(shell.displayhook, "write_format_data", on_display)
        self._spy(shell, "_showtraceback", on_error)

    def _after_cell(self, _result: object) -> None:
        self._depth -= 1
        if self._depth <= 0:
            self._finish()

    def _finish(self) -> None:
        self._spies.close()
        if cell := self._running:
            cell.is_running = False
            named = (
                (name, self._shell.user_ns.get(name))
                for name in set(re.findall(r"\w+", cell.source[:10_000]))
            )
            cell.strings = {name: v for name, v in named if type(v) is str and len(v) < 1000}
        self._running, self._depth = None, 0

    def _spy(self, owner: object, name: str, listener: Callable[..., None]) -> None:
        """For this cell, show `listener` each call. IPython has no event for these."""
        original = getattr(owner, name)
        is_own = name in vars(owner)

        def spy(*args: object, **kwargs: object) -> object:
            if self._is_muted:
                return original(*args, **kwargs)
            # A terminal prints a traceback or a result from within the call that we spy on.
            with contextlib.nullcontext() if name == "write" else self.muted():
                result = original(*args, **kwargs)
            listener(*args, **kwargs)
            return result

        def restore() -> None:
            if vars(owner).get(name) is spy:
                setattr(owner, name, original) if is_own else delattr(owner, name)

        setattr(owner, name, spy)
        self._spies.callback(restore)
