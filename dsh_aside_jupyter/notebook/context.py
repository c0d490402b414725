"""The notebook context that goes with a question."""

from __future__ import annotations

import contextlib
from concurrent.futures import Future
from operator import itemgetter
from pathlib import Path

from ..errors import DshError
from ..probe.cutting import clip
from ..probe.describe import Description
from . import rendering
from .cells import Cell
from .content import Content, Image, SentContext
from .mentions import CELL, find_mentions
from .notebook import Notebook

_RECENT_CELLS = 20
_SOURCE_LIMIT = 3000
_OUTPUT_LIMIT = 4000
_TRACEBACK_LIMIT = 5000
# The most that DSH takes in one message.
_IMAGES = 20
_OPENING = "<notebook-context>\n{scope}\n\n"
_AFRESH = "This replaces any earlier context."
_UPDATE = "Only what has changed."
_NOT_FILES = "The question's @ mentions below are of the notebook, and are not files to read."
_CLOSING = "\n</notebook-context>"
_CUT_NOTE = "[…{count} more {things} cut; the notebook tools can show them…]"


class Capture:
    """The notebook as it was when a question was asked.

    It reads the variables at once, and leaves the rest to the background loop. `about` is the id
    of the cell that an aside is on.
    """

    def __init__(
        self, notebook: Notebook, question: str, budget: int, about: str | None = None
    ) -> None:
        inspector = notebook.inspector
        self._notebook = notebook
        self._history = inspector.history
        self._about = about if notebook.live_document else None
        self._masker = inspector.masker()
        ran = [cell for cell in self._history.cells() if not cell.is_noise]
        self._recent = ran[-_RECENT_CELLS:]
        self._failed = next((cell for cell in reversed(ran) if cell.outputs.error), None)
        self._names = set(inspector.variable_names())
        error = self._failed.outputs.error[-500:] if self._failed else ""
        code = " ".join(
            [question[:5000], error, *(cell.source[:2000] for cell in reversed(self._recent[-5:]))]
        )
        self._variables = inspector.summarise(self._names, code, budget // 4)
        folder = notebook.path.parent if notebook.path else Path()
        self._mentions = {
            mention: self._look_up(mention, budget // 2)
            for mention in find_mentions(question, self._names, folder)
        }

    def settle(self) -> None:
        """Wait, briefly, until later code can no longer change what was captured."""
        for attached in self._mentions.values():
            if isinstance(attached, Future):
                attached.result()

    async def render(self, budget: int, sent: SentContext) -> Content:
        """What is not yet in `sent`, which is brought up to date."""
        is_update = "notebook" in sent
        has_new_name = sent.add_if_changed("notebook", self._name)
        scope = [self._name if has_new_name else "", _UPDATE if is_update else _AFRESH]
        opening = _OPENING.format(scope=" ".join(filter(None, scope)))
        budget -= len(opening) + len(_CLOSING)
        room = _Room(budget, sent)
        mentions, images = await self._render_mentions(room, budget // 2)
        subject = await self._render_subject(room, room.left // 2)
        error = self._render_error(room, min(_TRACEBACK_LIMIT, budget // 4))
        listed = self._render_variables(room, budget // 4)
        nearby = await self._nearby_cells()
        room.forget_undone_edits(nearby)
        ran = self._render_cells(room, self._recent[::-1], "Cells, as they ran")
        shown = {cell.source for cell in self._recent}
        unshown = [cell for cell in nearby if cell.source not in shown]
        others = self._render_cells(room, unshown, "Other cells nearby, without their output")
        body = "\n\n".join(filter(None, [others, ran, error, listed, subject, mentions]))
        if not (body or has_new_name):
            return Content()
        return Content(opening + clip(body, budget) + _CLOSING, images)

    @property
    def _name(self) -> str:
        path = self._notebook.path
        return f"The notebook is {path.name}." if path else "The notebook has no file."

    def _look_up(self, mention: str, limit: int) -> Content | Future[Description]:
        if not (named := CELL.fullmatch(mention)):
            return self._notebook.inspector.describe(mention, self._masker)
        if not (cell := self._history.numbered(int(named[2]))):
            return Content("[no such cell is available]")
        return rendering.in_full(cell, self._masker, limit)

    async def _render_mentions(self, room: _Room, share: int) -> tuple[str, list[Image]]:
        sections = [room.take(_NOT_FILES)] if self._mentions else []
        images: list[Image] = []
        for mention, attached in self._mentions.items():
            content = (
                await Content.described(attached) if isinstance(attached, Future) else attached
            )
            sections.append(
                room.take(f"## @{mention}\n{clip(content.text, share // len(self._mentions))}")
            )
            images += content.images
        if len(images) > _IMAGES:
            sections.append(_CUT_NOTE.format(count=len(images) - _IMAGES, things="images"))
        return "\n\n".join(sections), images[:_IMAGES]

    async def _render_subject(self, room: _Room, limit: int) -> str:
        """The cell that an aside is on. A quoted row means little without its table's header."""
        document, cells = self._notebook.live_document, []
        if self._about and document:
            with contextlib.suppress(DshError):
                cells = self._history.visible([await document.cell(self._about)])
        if not (cells and room.add_if_changed(cells[0])):
            return ""
        text = rendering.source_and_output(cells[0], self._masker, limit // 3, limit // 2)
        return room.take(f"## The cell that the question is about\n{text}")

    def _render_error(self, room: _Room, limit: int) -> str:
        if not (cell := self._failed):
            return ""
        traceback = rendering.traceback_of(cell, self._masker, limit)
        text = f"## The last error, in {cell.label}\n{traceback}"
        return room.take(text) if room.sent.add_if_changed("error", text) else ""

    def _render_variables(self, room: _Room, share: int) -> str:
        lines = [
            line
            for name, line in self._variables.items()
            if room.sent.add_if_changed(f"variable {name}", line)
        ]
        for topic in [topic for topic in room.sent if topic.startswith("variable ")]:
            if (name := topic.removeprefix("variable ")) not in self._names:
                del room.sent[topic]
                lines.append(f"{name}: deleted")
        if room.sent.add_if_changed("has variables", str(bool(self._names))) and not self._names:
            lines.append("There are none.")
        if not lines:
            return ""
        text = self._masker.clip("\n".join(lines), share)
        if unlisted := len(self._names) - len(self._variables):
            text += "\n" + _CUT_NOTE.format(count=unlisted, things="variables")
        return room.take(f"## Variables\n{text}")

    def _render_cells(self, room: _Room, by_priority: list[Cell], title: str) -> str:
        told: list[tuple[int, str]] = []
        left_out = 0
        room.left -= len(title) + len(_CUT_NOTE) + 16
        for cell in (each for each in by_priority if not self._about or each.id != self._about):
            # A cell that is cut counts as told, or each later turn would bring older cells.
            if not room.add_if_changed(cell):
                continue
            limits = min(_SOURCE_LIMIT, room.left // 2), min(_OUTPUT_LIMIT, room.left // 4)
            if min(limits) < 60:
                left_out += 1
            else:
                text = rendering.source_and_output(cell, self._masker, *limits)
                told.insert(0, (cell.position, room.take(text)))
        blocks = [_CUT_NOTE.format(count=left_out, things="cells")] if left_out else []
        blocks += [text for _, text in sorted(told, key=itemgetter(0))]
        return "\n\n".join([f"## {title}", *blocks]) if blocks else ""

    async def _nearby_cells(self) -> list[Cell]:
        """Only the live document has Markdown, and code that is unrun or edited since."""
        nearby = []
        if document := self._notebook.live_document:
            with contextlib.suppress(DshError):
                nearby = await document.nearby()
        return [cell for cell in self._history.visible(nearby) if not cell.is_noise]


class _Room:
    """What is left of the budget, and what the model has already been told."""

    def __init__(self, left: int, sent: SentContext) -> None:
        self.left = left
        self.sent = sent

    def add_if_changed(self, cell: Cell) -> bool:
        state = hash((cell.label, cell.source, cell.outputs.text))
        return self.sent.add_if_changed(
            f"{'edit' if cell.is_edited else 'cell'} {cell.key}", str(state)
        )

    def forget_undone_edits(self, cells: list[Cell]) -> None:
        """The model's latest copy of such a cell is the edit, so it must be told the cell again."""
        for cell in cells:
            if not cell.is_edited and f"edit {cell.key}" in self.sent:
                del self.sent[f"edit {cell.key}"]
                self.sent.pop(f"cell {cell.key}", None)

    def take(self, text: str) -> str:
        self.left -= len(text) + 2
        return text
