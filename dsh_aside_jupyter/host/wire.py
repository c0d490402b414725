"""What the Host sends. Unknown fields are ignored, and so are unknown kinds of event."""

from __future__ import annotations

from typing import Any, cast

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from . import protocol
from .protocol import Json as Json


class Wire(BaseModel):
    # Built on first use: a kernel that asks one question needs few of these.
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, frozen=True, defer_build=True
    )

    def to_wire(self) -> Json:
        return self.model_dump(by_alias=True, exclude_none=True)


class Route(Wire):
    """A choice of provider, model and reasoning effort."""

    provider: str
    model: str
    reasoning_effort: str | None = None

    def for_plugin(self) -> protocol.Route:
        return cast("protocol.Route", self.to_wire())

    @property
    def key(self) -> str:
        return f"{self.provider}/{self.model}"


class Failure(Wire):
    message: str = ""
    code: str = ""
    status: int | None = None
    provider_retry_after_ms: float | None = None


class Ending(Wire):
    """Why a turn ended: `completed`, `aborted`, `error`, `blocked`, `max-tokens` and more."""

    kind: str
    error: Failure | None = None


class TokenUsage(Wire):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class Source(Wire):
    kind: str
    rpc_id: str | None = None
    model: str | None = None


class LoggedMessage(Wire):
    id: str
    source: Source
    content: list[Json]
    tool_call_id: str = ""
    is_error: bool = False


class Event(Wire):
    """One entry of a session's log. The shape of `data` depends on `type`."""

    type: str
    seq: int = -1
    time: float = 0
    data: Any = None
    surface_op: Any = None


class Record(Wire):
    event: Event | None = None


class Page(Wire):
    records: list[Record]
    has_more: bool

    @property
    def events(self) -> list[Event]:
        return [record.event for record in self.records if record.event]


class Projections(Wire):
    values: Json = {}


class Header(Wire):
    cwd: str = ""


class Snapshot(Page):
    header: Header
    cursor: int
    projections: Projections
    assistant_stream: Json = {}


class SessionSummary(Wire):
    session_id: str
    updated_at: float
    cwd: str = ""
    blank: bool = False
    origin: str | None = None
    projections: Projections | None = None

    @property
    def title(self) -> str:
        return (self.projections and self.projections.values.get("title")) or ""


class Named(Wire):
    id: str
    name: str


class Reasoning(Wire):
    efforts: list[Named]
    default_effort: str | None = None


class CatalogModel(Named):
    reasoning: Reasoning | None = None


class CatalogGroup(Named):
    models: list[CatalogModel]


class Catalog(Wire):
    default: Route
    groups: list[CatalogGroup]
