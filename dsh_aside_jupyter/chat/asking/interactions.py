"""Approvals and questions: the points at which the agent waits for the user."""

from __future__ import annotations

import asyncio
import contextlib
import uuid
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from ...host import loop
from ...host.connection import Connection
from ...host.wire import Json
from ...notebook.content import Proposal


@dataclass
class Interaction:
    """A tool call to approve or, if there are `questions`, questions to answer."""

    id: str
    session_id: str
    _respond: Callable[[object], Awaitable[None]]
    tool: str = ""
    call_id: str = ""
    reason: str = ""
    #: The call's arguments, as JSON.
    arguments: str = ""
    proposal: Proposal | None = None
    questions: list[Json] = field(default_factory=list)
    is_open: bool = True
    #: Whether `input()` is asking. Nothing else can end that wait, so nothing else may answer.
    is_prompting: bool = False
    _announce: Callable[[], None] = lambda: None

    @contextlib.contextmanager
    def prompting(self) -> Iterator[None]:
        """From any thread."""
        self.is_prompting = True
        loop.soon(self._announce)
        try:
            yield
        finally:
            self.is_prompting = False
            loop.soon(self._announce)

    async def decide(self, *, allow: bool) -> None:
        await self._respond("allowed-once" if allow else "rejected")

    async def answer(self, answers: list[Json]) -> None:
        """Each answer has an `id`, the `selected` labels and, optionally, `custom` text."""
        await self._respond({"answers": answers})


class Interactions:
    """Those of every session on the Host, since we may open a session after it has asked."""

    def __init__(self, connection: Connection) -> None:
        self.changed = loop.Signal[str]()
        self._connection = connection
        self._open: dict[str, Interaction] = {}
        self._client_id = ""
        connection.notices.connect(self._on_notice)

    def of(self, session_id: str) -> list[Interaction]:
        return [each for each in self._open.values() if each.session_id == session_id]

    async def propose(self, session_id: str, tool: str, proposal: Proposal) -> bool:
        """Ask from the kernel. DSH's own approvals are switched off by the widest preset."""
        decision: asyncio.Future[object] = asyncio.get_running_loop().create_future()

        async def respond(value: object) -> None:
            if not decision.done():
                decision.set_result(value)

        asked = Interaction(
            uuid.uuid4().hex, session_id, respond, tool, reason=proposal.reason, proposal=proposal
        )
        self._add(asked)
        try:
            return await decision == "allowed-once"
        finally:
            self._close(asked.id)

    def _on_notice(self, notice: Json) -> None:
        match notice:
            case {"type": "ready", "clientId": client_id}:
                # The Host now sends again whatever is still open.
                self._client_id = client_id
                for stale in [each for each in self._open.values() if not each.proposal]:
                    self._close(stale.id)
            case {"type": "cancel", "eventId": event_id}:
                self._close(event_id)
            case {"type": "waterfall", "event": "approval/request" | "user-questions/request"}:
                request, event_id = notice["request"], notice["eventId"]
                asked = Interaction(
                    event_id,
                    notice["agentId"],
                    partial(self._respond, event_id),
                    tool=request.get("toolName", ""),
                    call_id=request.get("callId", ""),
                    reason=request.get("displayReason", {}).get("en") or request.get("reason", ""),
                    questions=request.get("questions", []),
                )
                self._add(asked)

    async def _respond(self, event_id: str, value: object) -> None:
        outcome = {"kind": "result", "value": value}
        await self._connection.call(
            "$events/result", clientId=self._client_id, eventId=event_id, outcome=outcome
        )
        self._close(event_id)

    def _add(self, interaction: Interaction) -> None:
        self._open[interaction.id] = interaction
        interaction._announce = partial(self.changed.emit, interaction.session_id)
        interaction._announce()

    def _close(self, interaction_id: str) -> None:
        if interaction := self._open.pop(interaction_id, None):
            interaction.is_open = False
            self.changed.emit(interaction.session_id)
