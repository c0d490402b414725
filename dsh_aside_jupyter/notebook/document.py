"""The live notebook document, which only our JupyterLab extension can see."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from ..errors import DshError
from .cells import Cell, Outputs

Request = Callable[[dict[str, Any]], Awaitable[Any]]


class DocumentUnavailable(DshError):
    def __init__(self) -> None:
        super().__init__("This needs the notebook to be open in JupyterLab or Notebook 7.")


class Document:
    def __init__(self, request: Request) -> None:
        self._request = request
        #: False once a page has failed to answer, so that each question does not wait for it.
        self.is_answering = True

    async def cells(self, *, around: int | None = None, timeout: float = 3) -> list[Cell]:
        """Every cell, or those within `around` of the active one. Without outputs."""
        return list(map(_cell, await self._ask(timeout, op="cells", around=around)))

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
    return Cell(item["source"], item["id"], item.get("number"), item["kind"], outputs)
