"""Running the notebook tools. They work on the background loop, so also while a cell runs."""

from __future__ import annotations

import asyncio
import contextlib
from collections import Counter
from typing import Annotated, Literal

from pydantic import Field

from ..errors import DshError, InputError
from ..host import loop
from ..probe.cutting import one_line
from ..probe.masking import MaskedSecretError
from . import rendering
from .cells import Cell
from .content import Approve, Content, Proposal
from .document import Document, DocumentUnavailable
from .hiding.lines import HIDDEN
from .notebook import Notebook
from .toolkit import Toolkit

#: All are declared in a chat and in its side conversations alike, so that requests share a prefix.
TOOLS = Toolkit("notebook_")

CellName = Annotated[str, Field(description="A cell's id, or In[n].")]

_RESULT_LIMIT = 30_000
_CHANGING = "inserting and editing any cell"
_RUNNING = "running any cell"
_ONLY_RECORDED = "\n[The document is out of reach: only cells that ran in this kernel are known.]"
_KERNEL_IS_WAITING = (
    "The kernel is waiting for this very answer, so the cell cannot run before you finish."
    " Finish now, and tell the user to run it."
)
_QUESTION_IN_THE_WAY = (
    f"Each {HIDDEN} stands for private text of the user's. Keep it, and the code that asks it,"
    " as they are, and edit around them."
)


class NotebookTools:
    def __init__(self, notebook: Notebook, approve: Approve) -> None:
        self._notebook = notebook
        self._inspector = notebook.inspector
        self._approve = approve
        self._masker = notebook.inspector.masker()
        #: As the document last gave them, with their side questions.
        self._document_cells: list[Cell] = []

    async def run(self, name: str, arguments: object) -> Content:
        if name not in TOOLS:
            raise InputError(f"This notebook has no tool {name}.")
        return await TOOLS[name].run(self, arguments)

    @TOOLS.add(read_only=True)
    async def list_cells(self, containing: str = "") -> Content:
        """List the notebook's cells, or those whose source has some text."""
        cells, caveat = await self._cells()
        # Searching the masked text, or a search could spell out a secret letter by letter.
        lines = [
            f"{cell.label}: {one_line(self._masker.clip(cell.source, 400), 80)}"
            for cell in cells
            if containing in cell.source
            and (not containing or containing in self._masker.mask(cell.source))
        ]
        listing = self._masker.clip("\n".join(lines), _RESULT_LIMIT) or "No cells."
        return Content(listing + caveat)

    @TOOLS.add(read_only=True)
    async def read_cell(self, cell: CellName) -> Content:
        """Read a cell, with its outputs and plots."""
        found = self._find(cell, *await self._cells())
        if found.id and (document := self._notebook.live_document):
            found = self._as_shown(await document.cell(found.id))
        return rendering.in_full(found, self._masker, _RESULT_LIMIT)

    @TOOLS.add(read_only=True)
    async def list_variables(self, containing: str = "") -> Content:
        """List the kernel's variables, or those whose name has some text."""
        chosen = {name for name in self._inspector.variable_names() if containing in name}
        lines = list(self._inspector.summarise(chosen, "", _RESULT_LIMIT).values())
        if cut := len(chosen) - len(lines):
            lines.append(f"[…{cut} more cut; narrow the list with `containing`…]")
        return Content(self._masker.mask("\n".join(lines)) or "No variables.")

    @TOOLS.add(read_only=True)
    async def describe(self, expression: str) -> Content:
        """Show the values of a variable, or of a part such as df['price']. No calls."""
        return await Content.described(self._inspector.describe(expression, self._masker))

    @TOOLS.add(read_only=False)
    async def insert_cell(
        self, source: str, kind: Literal["code", "markdown"] = "code", after: CellName = ""
    ) -> Content:
        """Insert a cell without running it, by default at the end."""
        document, cells = await self._live_cells()
        previous = self._find(after, cells) if after else None
        place = f"after {previous.label}" if previous else "at the end"
        await self._approve(Proposal(f"Insert a {kind} cell {place}.", "", source, _CHANGING))
        cell_id = await document.insert(source, kind, previous.id if previous else None)
        return Content(f"Inserted the cell with id {cell_id}.")

    @TOOLS.add(read_only=False)
    async def edit_cell(self, cell: CellName, old_text: str, new_text: str) -> Content:
        """Replace text that occurs exactly once in a cell."""
        document, cells = await self._live_cells()
        found = self._find(cell, cells)
        shown = self._masker.mask(found.source)
        if shown.count(old_text) != 1:
            raise InputError(
                "old_text must occur exactly once. The cell may have changed: read it again."
            )
        try:
            source = self._masker.restore(shown.replace(old_text, new_text), found.source)
        except MaskedSecretError as error:
            raise InputError(str(error)) from None
        before, after = found.with_questions(), self._keeping_questions(found, source, cells)
        await self._approve(
            Proposal(f"Edit {found.label}.", before.source, after.source, _CHANGING)
        )
        await document.edit(before, after.source)
        return Content(f"Edited {found.label}, and did not run it.")

    @TOOLS.add(read_only=False)
    async def run_cell(self, cell: CellName) -> Content:
        """Run a cell and return its outputs."""
        document, cells = await self._live_cells()
        found = self._find(cell, cells)
        if self._inspector.is_waiting_for_answer:
            raise DshError(_KERNEL_IS_WAITING)
        whole = found.with_questions()
        await self._approve(Proposal(f"Run {found.label}.", whole.source, whole.source, _RUNNING))
        running = loop.spawn(document.run(whole))
        # A cell that is ahead of ours in the kernel's queue may yet start to wait for us.
        blocked = loop.spawn(self._inspector.until_waiting_for_answer())
        try:
            await asyncio.wait([running, blocked], return_when=asyncio.FIRST_COMPLETED)
            if not running.done():
                raise DshError(
                    "The cell is queued behind one that waits for your answer. Finish now."
                )
            ran = self._as_shown(running.result())
            # The run may have made a secret.
            result = rendering.in_full(ran, self._inspector.masker(), _RESULT_LIMIT)
            if ran.outputs.error:
                raise DshError(result.text)
            return result
        finally:
            running.cancel()
            blocked.cancel()

    async def _live_cells(self) -> tuple[Document, list[Cell]]:
        if not (document := self._notebook.document):
            raise DocumentUnavailable
        self._document_cells = await document.cells()
        return document, self._inspector.history.visible(self._document_cells)

    def _visible_with(self, changed: Cell) -> list[Cell]:
        """Among the document's other cells, which tell what in this one is a side question."""
        cells = [changed if cell.id == changed.id else cell for cell in self._document_cells]
        is_listed = any(cell is changed for cell in cells)
        return self._inspector.history.visible(cells if is_listed else [*cells, changed])

    def _as_shown(self, cell: Cell) -> Cell:
        return self._find(cell.id or "", self._visible_with(cell))

    def _keeping_questions(self, cell: Cell, source: str, cells: list[Cell]) -> Cell:
        """The cell with a new source, unless that would delete or uncover a side question."""
        if source.count(HIDDEN) == cell.source.count(HIDDEN):
            edited = cell.with_questions(source)
            if not _questions_in(cells) - _questions_in(self._visible_with(edited)):
                return edited
        raise InputError(_QUESTION_IN_THE_WAY)

    async def _cells(self) -> tuple[list[Cell], str]:
        """For reading, the recorded cells can stand in for the live ones, with a caveat."""
        if self._notebook.live_document:
            with contextlib.suppress(DocumentUnavailable):
                return (await self._live_cells())[1], ""
        return self._inspector.history.cells(), _ONLY_RECORDED

    def _find(self, name: str, cells: list[Cell], caveat: str = "") -> Cell:
        by_name = {str(cell.number): cell for cell in cells if cell.number}
        by_name |= {cell.id: cell for cell in cells if cell.id}
        name = name.strip().removeprefix("In[").removesuffix("]")
        # A count goes on naming its cell after that has been run again.
        if name not in by_name and name.isdecimal():
            earlier = self._inspector.history.numbered(int(name))
            name = (earlier and earlier.id) or name
        if name not in by_name:
            raise InputError(
                f"There is no cell {name}. A count on the user's screen may be an earlier kernel's."
                f" notebook_list_cells gives each cell's id.{caveat}"
            )
        return by_name[name]


def _questions_in(cells: list[Cell]) -> Counter[str]:
    return Counter(question for cell in cells for question in cell.hidden)
