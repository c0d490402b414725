"""Recording each cell that the shell runs, with its outputs and its traceback."""

from __future__ import annotations

import contextlib
import re
import sys
import traceback
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..notebook.cells import Cell
from ..probe.variables import error_line

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell

_KEPT_CELLS = 500
_CELLS_WITH_IMAGES = 30


class Recorder:
    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        #: Oldest first. Other threads read only copies of it.
        self._cells: deque[Cell] = deque(maxlen=_KEPT_CELLS)
        self._running: Cell | None = None
        self._depth = 0
        self._is_muted = False
        self._spies = contextlib.ExitStack()
        self._read_history()
        self.start()
        # The rest of the cell that is loading us.
        under_way = shell.displayhook.exec_result
        if under_way and under_way.info.store_history:
            if self._cells and self._cells[-1].number == under_way.execution_count:
                self._cells.pop()
            self._before_cell(under_way.info)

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
        for cell in self._cells.copy():
            latest.pop(cell.key, None)
            latest[cell.key] = cell
        return [cell for cell in latest.values() if not cell.is_private]

    def past_strings(self) -> list[tuple[str, object]]:
        return [item for cell in self._cells.copy() for item in cell.strings.items()]

    def numbered(self, number: int) -> Cell | None:
        cell = self._find(number)
        return None if not cell or cell.is_private else cell

    def visible(self, live: list[Cell]) -> list[Cell]:
        """The document's cells that a model may see, without the counts of an earlier kernel."""
        recorded = self._cells.copy()
        concealed = {cell.id: cell.is_concealed for cell in recorded}
        runs = {cell.number: cell for cell in recorded}
        forgotten = min(filter(None, runs), default=0) if len(recorded) == _KEPT_CELLS else 0

        def as_run_here(cell: Cell) -> Cell:
            run = runs.get(cell.number)
            if run and (run.id == cell.id if run.id else run.source == cell.source):
                return replace(cell, is_edited=run.source != cell.source)
            return cell if (cell.number or 0) < forgotten else replace(cell, number=None)

        return [as_run_here(c) for c in live if not (c.is_private or concealed.get(c.id))]

    def conceal_running(self) -> None:
        if self._running:
            self._running.is_concealed = True

    @contextlib.contextmanager
    def muted(self) -> Iterator[None]:
        """Leave out what is printed or displayed meanwhile: our own answers."""
        self._is_muted = True
        try:
            yield
        finally:
            self._is_muted = False

    def _find(self, number: int) -> Cell | None:
        return next((cell for cell in self._cells.copy() if cell.number == number), None)

    def _read_history(self) -> None:
        """Cells that ran before we were loaded, with what IPython itself kept of them."""
        shell = self._shell
        results = shell.history_manager.output_hist_reprs if shell.history_manager else {}
        # Not from `In`, whose indices slip: IPython omits a cell with a magic and the word "paste".
        for number in range(1, shell.execution_count + 1)[-_KEPT_CELLS:]:
            if type(source := shell.user_ns.get(f"_i{number}")) is str:
                self._cells.append(cell := Cell(source, number=number))
                cell.outputs.write(results.get(number, ""))
        error, trace = getattr(sys, "last_value", None), getattr(sys, "last_traceback", None)
        numbers = shell.compile._filename_map
        frames = traceback.extract_tb(trace)
        failed = self._find(next((numbers[f.filename] for f in frames if f.filename in numbers), 0))
        if error and failed:
            stack = frames[next(at for at, f in enumerate(frames) if f.filename in numbers) :]
            lines = [*traceback.format_list(stack), error_line(error)]
            failed.outputs.error = "".join(lines)

    def _before_cell(self, info: ExecutionInfo) -> None:
        # A cell can run another through `run_cell`, as `%%capture` does.
        self._depth += 1
        if self._running:
            return
        cell = Cell(info.raw_cell or "", getattr(info, "cell_id", None), number=0)
        if info.store_history:
            # Whether `execution_count` already counts this cell depends on IPython's version.
            cell.number = self._shell.displayhook.prompt_count
        else:
            cell.id = cell.id or uuid.uuid4().hex[:8]
        self._cells.append(cell)
        if len(self._cells) > _CELLS_WITH_IMAGES:
            self._cells[-_CELLS_WITH_IMAGES].outputs.images = []
        self._record(cell)

    def _record(self, cell: Cell) -> None:
        self._running, self._depth, cell.is_running = cell, 1, True
        shell, outputs = self._shell, cell.outputs

        def on_display(data: dict[str, Any], *_: object, **options: Any) -> None:
            display_id = (options.get("transient") or {}).get("display_id", "")
            (outputs.update if options.get("update") else outputs.add_bundle)(data, display_id)

        def on_error(_kind: object, _error: object, lines: list[str]) -> None:
            outputs.error = "\n".join(lines)

        def on_write(text: str) -> None:
            # What a subshell or a widget's handler prints meanwhile goes under another request.
            if getattr(stream, "parent_header", None) == request:
                outputs.write(text)

        stream = sys.stdout
        request = getattr(stream, "parent_header", None)
        self._spy(sys.stdout, "write", on_write)
        self._spy(sys.stderr, "write", on_write)
        self._spy(shell.display_pub, "publish", on_display)
        self._spy(shell.display_pub, "clear_output", outputs.clear)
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
