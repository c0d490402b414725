"""The small JSON documents that our plugin keeps for us under the Host's home."""

from __future__ import annotations

from typing import ClassVar, Generic, TypeVar

from ..errors import HostError
from .connection import Connection
from .wire import Json, Wire


class Stored(Wire):
    """A document in a versioned format. Every later release must read every earlier one."""

    VERSION: ClassVar[int] = 1

    version: int = VERSION


S = TypeVar("S", bound=Stored)


class Records(Generic[S]):
    def __init__(self, connection: Connection, kind: type[S], *collection: str) -> None:
        self._connection = connection
        self._kind = kind
        self._collection = list(collection)

    async def read(self, key: str) -> S | None:
        value = await self._connection.plugin("records/read", collection=self._collection, key=key)
        return self._parse(value) if value else None

    async def read_all(self) -> dict[str, S]:
        values = await self._connection.plugin("records/list", collection=self._collection)
        return {key: self._parse(value) for key, value in values.items()}

    async def write(self, key: str, record: S) -> None:
        await self._connection.plugin(
            "records/write", collection=self._collection, key=key, value=record.to_wire()
        )

    def written(self, notice: Json) -> tuple[str, S] | None:
        """The key and record, if `notice` says that some kernel wrote to this collection."""
        ours = notice["type"] == "record" and notice["collection"] == self._collection
        return (notice["key"], self._parse(notice["value"])) if ours else None

    def _parse(self, value: Json) -> S:
        if value["version"] > self._kind.VERSION:
            raise HostError(
                f"This chat was stored in format {value['version']} by a newer dsh-aside-jupyter,"
                f" and this one reads format {self._kind.VERSION}. Upgrade the package."
            )
        return self._kind.model_validate(value)
