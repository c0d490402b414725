"""An aside: a durable, read-only child session, anchored to a passage."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..errors import InputError
from ..host.wire import Json, Route
from ..text import one_line
from . import instructions
from .anchor import Anchor
from .base import Status
from .hosted import Hosted
from .policies import allow_list
from .question import Pending
from .surroundings import Content, Image

if TYPE_CHECKING:
    from .chat import Basis, MainChat

#: The plugin knows an aside by this, and guards it whatever else is lost.
ID_PREFIX = "jupyter-aside-"
ANCHOR_EVENT = "plugin:dsh-aside-jupyter/anchor"


class AsideChat(Hosted):
    """A draft, of which the Host knows nothing, until its first question."""

    kind = "aside"

    def __init__(
        self, parent: MainChat, aside_id: str, anchor: Anchor, images: Sequence[Image] = ()
    ) -> None:
        super().__init__(parent.hub, aside_id, own_only=True)
        self.parent = parent
        self.anchor = anchor
        self.images = images
        self._cell_id = anchor.cell_id
        self._basis: Basis | None = None
        self._creating = asyncio.Lock()

    @property
    def is_draft(self) -> bool:
        return self.id not in self.parent.rail.records

    @property
    def owner(self) -> Json | None:
        return self.parent.owner

    @property
    def route(self) -> Route | None:
        return self._choice or self.fold.facts.route or self.parent.route

    @property
    def status(self) -> Status:
        status = super().status
        return "idle" if status == "connecting" and self.is_draft else status

    @property
    def context_tokens(self) -> int:
        return super().context_tokens or self.parent.context_tokens

    async def open(self) -> None:
        await (self.parent.open() if self.is_draft else super().open())

    async def command(self, line: str) -> str:
        name = line.split()[0]
        if name != "/compact":
            raise InputError(
                f"{name} does not run in an aside, which is read-only and leaves the main chat"
                " alone. Here you can use /model, /compact and /export."
            )
        if self.is_draft:
            raise InputError("There is nothing to compact yet.")
        return await super().command(line)

    async def create(
        self, basis: Basis, route: Route, title: str, history: Sequence[Json] = ()
    ) -> None:
        """Make the child, with its anchor, its policy and its model, in one step."""
        await self.parent.create()
        events = [
            # So that even a Host without our plugin refuses to write.
            {"type": "sandbox/mode", "data": {"mode": "read-only"}},
            {"type": "approval/policy", "data": {"policy": "never"}},
            {"type": ANCHOR_EVENT, "data": self.anchor.to_wire(), "ignorable": True},
            *history,
            {"type": "model/selection", "data": route.to_wire()},
        ]
        await self.hub.connection.plugin(
            "asides/create",
            id=self.id,
            parent=self.parent.id,
            cut=basis.cut,
            route=route.to_wire(),
            side={"allow": allow_list(self.hub.notebook), "system": basis.system},
            events=events,
        )
        self._choice = None
        await asyncio.gather(self.parent.rail.add(self, one_line(title, 80)), super().open())

    async def _materialise(self) -> None:
        await self.hub.connection.require_plugin()
        await self.parent.open()
        await self.parent.govern()
        async with self._creating:
            if self.is_draft:
                self._basis = self._basis or await self.parent.basis()
                route = await self.hub.models.prepare(self.route)
                first = next(iter(self.pending.values()), None)
                await self.create(self._basis, route, first.question.text if first else "")

    async def _deliver(self, pending: Pending) -> None:
        was_draft = self.is_draft
        await super()._deliver(pending)
        if not was_draft:
            await self.parent.rail.touch(self.id)

    async def _context(self, pending: Pending, route: Route) -> Content:
        is_first = not self.has_older and not any(m.role == "assistant" for m in self.transcript)
        note = instructions.boundary(allow_list(self.hub.notebook))
        quote = instructions.quotation(self.anchor.exact, self.anchor.source)
        notebook = await self._notebook_context(pending, route)
        sections = [
            note if self._known.is_news("boundary", note) else "",
            self._basis.digest if self._basis and is_first else "",
            notebook.text,
            quote if self.anchor.exact and self._known.is_news("quote", quote) else "",
        ]
        sees_images = (await self.hub.models.info(route)).sees_images
        # Again if the model has changed, since the first may have been unable to see them.
        is_due = self._known.is_news("sees images", str(sees_images))
        images = [*notebook.images, *(self.images if is_due else ())]
        context = Content("\n\n".join(filter(None, sections)), images)
        return context if sees_images else context.without_images()
