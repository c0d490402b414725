"""What the core needs of a notebook's kernel."""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import Future
from typing import Protocol

from ..probe.describe import Description
from ..probe.masking import Masker
from .cells import Cell


class History(Protocol):
    """The cells that have run in the kernel."""

    def cells(self) -> list[Cell]:
        """The latest run of each cell that a model may see, in the order in which they ran."""

    def numbered(self, number: int) -> Cell | None: ...

    def visible(self, live: list[Cell]) -> list[Cell]:
        """The document's cells that a model may see, without the counts of an earlier kernel."""


class Inspector(Protocol):
    @property
    def history(self) -> History: ...

    @property
    def is_waiting_for_answer(self) -> bool:
        """Whether the running cell waits for a reply, so that no other cell can run before it."""

    async def until_waiting_for_answer(self) -> None: ...

    def variable_names(self) -> list[str]: ...

    def summarise(self, names: Collection[str], code: str, budget: int) -> dict[str, str]:
        """A line for as many of the variables as fit: those that `code` names, then the newest."""

    def describe(self, expression: str, masker: Masker) -> Future[Description]: ...

    def masker(self) -> Masker:
        """A masker that knows the secrets which the kernel holds or has held."""

    def conceal_calling_cell(self) -> None:
        """The caller is asking on the side, so its question and answer must be hidden."""
