"""An aside: a durable, read-only child session, anchored to a passage."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Sequence

from ...errors import InputError
from ...host.protocol import Owner
from ...host.wire import Json, Route
from ...notebook.content import Content, Image
from ...probe.cutting import one_line
from ...text import MAX_QUOTE, check_size
from ..anchor import Anchor
from ..asking.question import Pending
from ..conversation import Status
from ..hosted import Hosted
from ..main import ForkPoint, MainChat
from ..prompts import instructions
from ..prompts.policies import allow_list
from ..rail import ANCHOR_EVENT


class AsideChat(Hosted):
    """A draft, of which the Host knows nothing, until its first question."""

    kind = "aside"

    def __init__(
        self, parent: MainChat, aside_id: str, anchor: Anchor, images: Sequence[Image] = ()
    ) -> None:
        super().__init__(parent.workspace, aside_id, own_only=True)
        self.parent = parent
        self.anchor = anchor
        self.images = images
        self._cell_id = anchor.cell_id
        self._fork_point: ForkPoint | None = None

    @classmethod
    def draft(
        cls, parent: MainChat, anchor: Anchor, nonce: str = "", images: Sequence[Image] = ()
    ) -> AsideChat:
        """The same `nonce` gives the same id. It can never give that of another chat's aside."""
        check_size(anchor.exact, "quote", MAX_QUOTE)
        if anchor.cell_id and (notebook := parent.workspace.notebook):
            anchor = anchor.masked(notebook.inspector.masker().mask)
        return cls(parent, f"{parent.rail.id_prefix}{nonce or uuid.uuid4().hex}", anchor, images)

    @classmethod
    def of(cls, parent: MainChat, aside_id: str) -> AsideChat:
        """One of the asides on the parent's rail."""
        record = parent.rail.record_of(aside_id)
        aside = parent.children.get(aside_id)
        if not isinstance(aside, cls):
            aside = parent.children[aside_id] = cls(parent, aside_id, record.anchor)
            aside.withholds_notebook = record.withholds_notebook
        return aside

    @property
    def is_draft(self) -> bool:
        return self.id not in self.parent.rail.records

    @property
    def owner(self) -> Owner | None:
        return self.parent.owner

    @property
    def status(self) -> Status:
        status = super().status
        return "idle" if status == "connecting" and self.is_draft else status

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

    async def fork(
        self, fork_point: ForkPoint, route: Route, title: str, history: Sequence[Json] = ()
    ) -> None:
        """Make the child, with its anchor, its policy and its model, in one step."""
        await self.parent.create()
        events: list[Json] = [
            # So that even a Host without our plugin refuses to write.
            {"type": "sandbox/mode", "data": {"mode": "read-only"}},
            {"type": "approval/policy", "data": {"policy": "never"}},
            {"type": ANCHOR_EVENT, "data": self.anchor.to_wire(), "ignorable": True},
            *history,
            {"type": "model/selection", "data": route.to_wire()},
        ]
        await self.host.plugin.create_aside(
            {
                "id": self.id,
                "parent": self.parent.id,
                "cut": fork_point.cut,
                "route": route.for_plugin(),
                "side": {"allow": allow_list(self.workspace), "system": fork_point.system},
                "events": events,
            }
        )
        self.parent.children[self.id] = self
        await asyncio.gather(
            self.parent.rail.add(
                self.id,
                self.anchor,
                one_line(title, 80),
                withholds_notebook=self.withholds_notebook,
            ),
            super().open(),
        )
        self._draft_route = None

    async def share_notebook(self) -> None:
        if self.withholds_notebook and not self.is_draft:
            await self.parent.rail.share_notebook(self.id)
        await super().share_notebook()

    async def remove(self) -> None:
        await self.parent.rail.remove(self.id)
        await self.stop()

    @property
    def _inherited_route(self) -> Route | None:
        return self.parent.route

    async def _materialise(self) -> None:
        await self.host.connection.require_plugin()
        await self.parent.open()
        await self.parent.send_policy()
        if self.is_draft:
            self._fork_point = self._fork_point or await self.parent.fork_point()
            route = await self.host.models.prepare(self.route)
            first = next(iter(self.pending.values()), None)
            await self.fork(self._fork_point, route, first.question.text if first else "")

    async def _prompt(self, pending: Pending) -> None:
        was_draft = self.is_draft
        await super()._prompt(pending)
        if not was_draft:
            await self.parent.rail.touch(self.id)

    async def _context(self, pending: Pending, route: Route) -> Content:
        is_first = not self.has_older and not any(m.role == "assistant" for m in self.transcript)
        note = instructions.boundary(allow_list(self.workspace))
        quote = instructions.quotation(self.anchor.exact, self.anchor.source)
        notebook = await self._notebook_context(pending, route)
        sections = [
            note if self._sent_context.add_if_changed("boundary", note) else "",
            self._fork_point.digest if self._fork_point and is_first else "",
            notebook.text,
            quote
            if self.anchor.exact and self._sent_context.add_if_changed("quote", quote)
            else "",
        ]
        sees_images = (await self.host.models.facts(route))["seesImages"]
        # Again if the model has changed, since the first may have been unable to see them.
        is_due = self._sent_context.add_if_changed("sees images", str(sees_images))
        images = [*notebook.images, *(self.images if is_due else ())]
        context = Content("\n\n".join(filter(None, sections)), images)
        return context if sees_images else context.without_images()
