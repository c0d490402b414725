"""The notebook context that goes with a question."""

from __future__ import annotations

import contextlib
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..config import DshAside
from ..conversation.surroundings import Content, Image, Known
from ..errors import DshError
from ..text import clip
from . import rendering, variables
from .cells import Cell
from .describe import Description
from .expressions import resolve
from .mentions import CELL, find_mentions

if TYPE_CHECKING:
    from .kernel import KernelNotebook

_RECENT_CELLS = 20
_SOURCE_LIMIT = 3000
_OUTPUT_LIMIT = 1200
_TRACEBACK_LIMIT = 5000
_OPENING = "<notebook-context>\nThe user's Jupyter notebook, attached for reference. {scope}\n\n"
_CLOSING = "\n</notebook-context>"
_CUT_NOTE = "[…{count} more {things} cut; the notebook tools can show them…]"


class NotebookCapture:
    """Reads the namespace at once, and leaves the rest to the background loop."""

    def __init__(self, notebook: KernelNotebook, question: str) -> None:
        self._notebook = notebook
        self._masker = notebook.masker()
        ran = [cell for cell in notebook.recorder.cells() if not cell.is_noise]
        self._recent = ran[-_RECENT_CELLS:]
        self._failed = next((cell for cell in reversed(ran) if cell.outputs.error), None)
        namespace = notebook.variables()
        self._names = set(namespace)
        code = " ".join(
            [question[:5000], *(cell.source[:2000] for cell in reversed(self._recent[-5:]))]
        )
        self._variables = variables.listing(
            namespace, code, DshAside.instance().context_budget // 4
        )
        folder = notebook.path.parent if notebook.path else Path()
        self._mentions = {
            mention: self._look_up(mention, namespace)
            for mention in find_mentions(question, namespace, folder)
        }

    def settle(self) -> None:
        for attached in self._mentions.values():
            if isinstance(attached, Description):
                attached.wait()

    async def render(self, budget: int, known: Known) -> Content:
        is_update = "notebook" in known
        scope = "Only what has changed since it was last attached." if is_update else self._name
        opening = _OPENING.format(scope=scope)
        room = _Room(budget - len(opening) - len(_CLOSING), known)
        mentions, images = await self._render_mentions(room, budget // 2)
        error = self._render_error(room, min(_TRACEBACK_LIMIT, budget // 4))
        listed = self._render_variables(room, budget // 4)
        ran = self._render_cells(room, self._recent[::-1], "Cells, as they ran")
        others = self._render_cells(room, (await self._other_cells())[::-1], "Other cells nearby")
        body = "\n\n".join(filter(None, [others, ran, error, listed, mentions]))
        if not body:
            return Content()
        known["notebook"] = ""
        return Content(
            opening + clip(body, budget - len(opening) - len(_CLOSING)) + _CLOSING, images
        )

    @property
    def _name(self) -> str:
        path = self._notebook.path
        return f"Its file is {path.name}." if path else "It has no file."

    def _look_up(self, mention: str, namespace: dict[str, object]) -> Content | Description:
        if not (named := CELL.fullmatch(mention)):
            return Description(partial(resolve, mention, namespace, self._masker), self._masker)
        cell = self._notebook.recorder.numbered(int(named[2]))
        if not cell:
            return Content("[no such cell is available]")
        return rendering.in_full(cell, self._masker, DshAside.instance().context_budget // 2)

    async def _render_mentions(self, room: _Room, share: int) -> tuple[str, list[Image]]:
        sections = []
        images: list[Image] = []
        for mention, attached in self._mentions.items():
            content = await attached.content() if isinstance(attached, Description) else attached
            sections.append(
                room.take(f"## @{mention}\n{clip(content.text, share // len(self._mentions))}")
            )
            images += content.images
        return "\n\n".join(sections), images

    def _render_error(self, room: _Room, limit: int) -> str:
        if not (cell := self._failed):
            return ""
        traceback = rendering.traceback_of(cell, self._masker, limit)
        text = f"## The last error, in {cell.label}\n{traceback}"
        return room.take(text) if room.known.is_news("error", text) else ""

    def _render_variables(self, room: _Room, share: int) -> str:
        lines = [
            line
            for name, line in self._variables.items()
            if room.known.is_news(f"variable {name}", line)
        ]
        for topic in [topic for topic in room.known if topic.startswith("variable ")]:
            if (name := topic.removeprefix("variable ")) not in self._names:
                del room.known[topic]
                lines.append(f"{name}: deleted")
        if not lines:
            return ""
        text = self._masker.clip("\n".join(lines), share)
        if unlisted := len(self._names) - len(self._variables):
            text += "\n" + _CUT_NOTE.format(count=unlisted, things="variables")
        return room.take(f"## Variables\n{text}")

    def _render_cells(self, room: _Room, by_priority: list[Cell], title: str) -> str:
        blocks, left_out = [], 0
        room.left -= len(title) + len(_CUT_NOTE) + 16
        for cell in by_priority:
            # A cell that is cut counts as told, or each later turn would bring older cells.
            if not room.known.is_news(
                f"cell {cell.key}", f"{cell.label}{hash((cell.source, cell.outputs.text))}"
            ):
                continue
            limits = min(_SOURCE_LIMIT, room.left // 2), min(_OUTPUT_LIMIT, room.left // 4)
            if min(limits) < 60:
                left_out += 1
            else:
                blocks.append(room.take(rendering.source_and_output(cell, self._masker, *limits)))
        if left_out:
            blocks.append(_CUT_NOTE.format(count=left_out, things="cells"))
        return "\n\n".join([f"## {title}", *reversed(blocks)]) if blocks else ""

    async def _other_cells(self) -> list[Cell]:
        """What only the live document has: Markdown, and code that is unrun or edited since."""
        notebook, nearby = self._notebook, []
        if document := notebook.live_document:
            with contextlib.suppress(DshError):
                nearby = await document.nearby()
        shown = {cell.source for cell in self._recent}
        visible = notebook.recorder.without_private(nearby)
        return [cell for cell in visible if not (cell.source in shown or cell.is_noise)]


class _Room:
    """What is left of the budget, and what the model has already been told."""

    def __init__(self, left: int, known: Known) -> None:
        self.left = left
        self.known = known

    def take(self, text: str) -> str:
        self.left -= len(text) + 2
        return text
