"""The live notebook document, which only our JupyterLab extension can see."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from ..errors import DshError
from .cells import Cell
from .outputs import Outputs

Request = Callable[[dict[str, Any]], Awaitable[Any]]

_FRESH_SECONDS = 2


class DocumentUnavailable(DshError):
    def __init__(self) -> None:
        super().__init__("This needs the notebook to be open in JupyterLab or Notebook 7.")


class Document:
    def __init__(self, request: Request) -> None:
        self._request = request
        #: False once a page has failed to answer, so that each question does not wait for it.
        self.is_answering = True
        self._offered: tuple[float, list[dict[str, Any]]] = (0.0, [])

    def offer_nearby(self, items: list[dict[str, Any]]) -> None:
        """The page sends these along with a question, which saves asking for them."""
        self._offered = time.monotonic(), items

    async def nearby(self) -> list[Cell]:
        """The cells around the active one, the nearest first."""
        (offered_at, items), self._offered = self._offered, (0.0, [])
        if time.monotonic() - offered_at > _FRESH_SECONDS:
            items = await self._ask(0.5, op="nearby")
        return list(map(_cell, items))

    async def cells(self) -> list[Cell]:
        """Without their outputs."""
        return list(map(_cell, await self._ask(3, op="cells")))

    async def cell(self, cell_id: str) -> Cell:
        return _cell(await self._ask(3, op="cell", id=cell_id))

    async def insert(self, source: str, kind: str, after: str | None) -> str:
        return str(await self._ask(10, op="insert", source=source, kind=kind, after=after))

    async def edit(self, cell: Cell, source: str) -> None:
        """Refused if the cell no longer has the source that `cell` has. So is `run`."""
        await self._ask(10, op="edit", id=cell.id, expected=cell.source, source=source)

    async def run(self, cell: Cell) -> Cell:
        return _cell(await self._ask(None, op="run", id=cell.id, expected=cell.source))

    async def _ask(self, timeout: float | None, **request: object) -> Any:
        try:
            return await asyncio.wait_for(self._request(request), timeout)
        except asyncio.TimeoutError:
            self.is_answering = False
            raise DocumentUnavailable from None


def _cell(item: dict[str, Any]) -> Cell:
    outputs = Outputs.from_nbformat(item.get("outputs", []))
    position = item.get("position", 0)
    return Cell(item["source"], item["id"], item.get("number"), item["kind"], outputs, position)
