"""Recording each cell that the shell runs, with its outputs and its traceback.

This runs inside the user's cells, so a failure here is noted in the record and never raised.
"""

from __future__ import annotations

import contextlib
import re
import sys
import threading
import traceback
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..notebook import failures
from ..notebook.cells import Cell, without_side_answers, without_side_questions
from ..notebook.hiding.lines import without_quotations
from ..notebook.hiding.names import SideNames
from ..notebook.outputs import WITHHELD
from ..probe.variables import error_line, type_name
from .side_statements import SideStatements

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
        self._muted_threads: set[int] = set()
        self._spies: list[Callable[[], None]] = []
        self._side_names = SideNames()
        self._side_statements: SideStatements | None = None
        self._unreported: Exception | None = None
        self._safely(self._read_history)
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
        return self._as_shown(list(latest.values()))

    def past_strings(self) -> list[tuple[str, object]]:
        return [item for cell in self._cells.copy() for item in cell.strings.items()]

    def numbered(self, number: int) -> Cell | None:
        cell = self._find(number)
        return next(iter(self._as_shown([cell])), None) if cell else None

    def visible(self, live: list[Cell]) -> list[Cell]:
        """The document's cells as a model may see them, without the counts of an earlier kernel."""
        recorded, names = self._cells.copy(), self._side_names.copy()
        latest = {cell.id: cell for cell in recorded if cell.id}
        runs = {cell.number: cell for cell in recorded}
        forgotten = min(filter(None, runs), default=0) if len(recorded) == _KEPT_CELLS else 0

        def as_run_here(cell: Cell, filtered: Cell) -> Cell:
            run = runs.get(cell.number)
            if not (run and (run.id == cell.id if run.id else run.source == cell.source)):
                run = None
            last = run or latest.get(cell.id or "")
            outputs = filtered.outputs
            if last and (run or last.outputs.has_withheld):
                # The record knows which statement made each output, and the document does not.
                own = _without_early_questions(last, names).outputs
                outputs = own if own.has_withheld or outputs.has_withheld else outputs
            return replace(
                cell,
                outputs=outputs,
                number=cell.number if run or (cell.number or 0) < forgotten else None,
                is_edited=bool(run and run.source != cell.source),
                is_concealed=bool(last and last.is_concealed),
            )

        cells = list(map(as_run_here, live, without_side_answers(live, names)))
        return without_side_questions(cells, names)

    def side_variables(self) -> set[str]:
        """The names that hold a side conversation, a question or an answer."""
        return self._side_names.holders.copy()

    def without_quotations(self, text: str) -> str:
        return without_quotations(text, self._side_names.copy().quotable_lines())

    def note_side_question(self) -> None:
        """The running cell asks on the side. If its source does not show how, all is hidden."""
        cell, statements = self._running, self._side_statements
        if cell and not (statements and statements.note_question()):
            cell.is_concealed = True

    @contextlib.contextmanager
    def muted(self) -> Iterator[None]:
        """Leave out what this thread prints or displays meanwhile: our own answers."""
        thread = threading.get_ident()
        was_muted = thread in self._muted_threads
        try:
            self._muted_threads.add(thread)
            yield
        finally:
            if not was_muted:
                self._muted_threads.discard(thread)

    def _as_shown(self, cells: list[Cell]) -> list[Cell]:
        names = self._side_names.copy()
        return without_side_questions([_without_early_questions(c, names) for c in cells], names)

    def _safely(self, work: Callable[..., object], /, *args: object, **kwargs: object) -> None:
        try:
            work(*args, **kwargs)
        except Exception as error:
            try:
                self._report(error)
            except RecursionError:
                # The user's code has left no room on the stack, so this waits for the cell's end.
                self._unreported = error

    def _report(self, error: Exception) -> None:
        # A handler of our logger may print, which must not come back here.
        with self.muted():
            remark = failures.report(error)
        if cell := self._running:
            cell.outputs.note(remark)

    def _find(self, number: int) -> Cell | None:
        return next((cell for cell in self._cells.copy() if cell.number == number), None)

    def _read_history(self) -> None:
        """Cells that ran before we were loaded, with what IPython itself kept of them."""
        shell = self._shell
        results = shell.history_manager.output_hist_reprs if shell.history_manager else {}
        using_side = set()
        # Not from `In`, whose indices slip: IPython omits a cell with a magic and the word "paste".
        for number in range(1, shell.execution_count + 1)[-_KEPT_CELLS:]:
            if type(source := shell.user_ns.get(f"_i{number}")) is str:
                self._cells.append(cell := Cell(source, number=number))
                cell.outputs.write(results.get(number, ""))
                if self._side_names.follow(source):
                    cell.outputs = cell.outputs.withheld()
                    using_side.add(number)
        error, trace = getattr(sys, "last_value", None), getattr(sys, "last_traceback", None)
        numbers = shell.compile._filename_map
        frames = traceback.extract_tb(trace)
        failed = self._find(next((numbers[f.filename] for f in frames if f.filename in numbers), 0))
        if error and failed:
            stack = frames[next(at for at, f in enumerate(frames) if f.filename in numbers) :]
            lines = [*traceback.format_list(stack), error_line(error)]
            failed.outputs.error = WITHHELD if failed.number in using_side else "".join(lines)

    def _before_cell(self, info: ExecutionInfo) -> None:
        # A cell can run another through `run_cell`, as `%%capture` does.
        self._depth += 1
        if not self._running:
            self._safely(self._begin, info)

    def _begin(self, info: ExecutionInfo) -> None:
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
        # Until the source has been read, in case that fails.
        cell.is_concealed = True
        side = SideStatements(cell.source, self._side_names, shell.user_global_ns)
        self._side_statements, cell.is_concealed = side, False
        cell.known_questions = frozenset(self._side_names.questions)

        def on_display(data: dict[str, Any], *_: object, **options: Any) -> None:
            display_id = (options.get("transient") or {}).get("display_id", "")
            if side.is_under_way():
                outputs.withhold()
            else:
                (outputs.update if options.get("update") else outputs.add_bundle)(data, display_id)

        def on_result(format_dict: dict[str, Any], *_: object, **_options: object) -> None:
            on_display(format_dict)

        def on_error(etype: object, evalue: object, stb: list[str]) -> None:
            trace = evalue.__traceback__ if isinstance(evalue, BaseException) else None
            if side.is_under_way(frame for frame, _ in traceback.walk_tb(trace)):
                outputs.error, outputs.has_withheld = f"{type_name(evalue)[1]} {WITHHELD}", True
            else:
                outputs.error = "\n".join(stb)

        def watch_stream(stream: object) -> None:
            request = getattr(stream, "parent_header", None)

            def on_write(string: str, *_: object, **_options: object) -> None:
                # What a subshell or a widget's handler prints meanwhile has another request.
                if getattr(stream, "parent_header", None) == request:
                    outputs.withhold() if side.is_under_way() else outputs.write(string)

            self._spy(stream, "write", on_write)

        for stream in {id(each): each for each in (sys.stdout, sys.stderr)}.values():
            if stream is not None:
                self._safely(watch_stream, stream)
        self._safely(self._spy, shell.display_pub, "publish", on_display)
        self._safely(self._spy, shell.display_pub, "clear_output", outputs.clear)
        self._safely(self._spy, shell.displayhook, "write_format_data", on_result)
        self._safely(self._spy, shell, "_showtraceback", on_error)

    def _after_cell(self, _result: object) -> None:
        self._depth -= 1
        if self._depth <= 0:
            self._finish()

    def _finish(self) -> None:
        while self._spies:
            self._safely(self._spies.pop())
        if error := self._unreported:
            self._unreported = None
            self._report(error)
        if cell := self._running:
            cell.is_running = False
            self._safely(self._keep_strings, cell)
        self._running, self._side_statements, self._depth = None, None, 0

    def _keep_strings(self, cell: Cell) -> None:
        named = (
            (name, self._shell.user_ns.get(name))
            for name in set(re.findall(r"\w+", cell.source[:10_000]))
        )
        cell.strings = {name: v for name, v in named if type(v) is str and len(v) < 1000}

    def _spy(self, owner: object, name: str, listener: Callable[..., None]) -> None:
        """For this cell, show `listener` each call. IPython has no event for these."""
        original = getattr(owner, name)
        # Not by `setattr`, which a stream of the user's may pass on to the one that it wraps.
        attributes, cell = vars(owner), self._running
        is_own = name in attributes

        def spy(*args: object, **kwargs: object) -> object:
            # The user's code can keep a reference to this, and call it in a later cell.
            if self._running is not cell or threading.get_ident() in self._muted_threads:
                return original(*args, **kwargs)
            if name == "write":
                result = original(*args, **kwargs)
            else:
                # A terminal prints a traceback or a result from within the call that we spy on.
                with self.muted():
                    result = original(*args, **kwargs)
            self._safely(listener, *args, **kwargs)
            return result

        def restore() -> None:
            if attributes.get(name) is spy:
                attributes.update({name: original}) if is_own else attributes.pop(name)

        attributes[name] = spy
        self._spies.append(restore)


def _without_early_questions(cell: Cell, names: SideNames) -> Cell:
    """A cell may have printed a text that was asked as a side question only later."""
    if names.reads_question(cell.source, cell.known_questions):
        return replace(cell, outputs=cell.outputs.withheld())
    return cell
