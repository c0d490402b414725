"""Approvals and questions: the points at which the agent waits for the user."""

from __future__ import annotations

import asyncio
import contextlib
import json
import uuid
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from ...host import loop
from ...host.connection import Connection
from ...host.protocol import ALLOW_FOR_TURN, ALLOW_ONCE, REJECT, Approval
from ...host.wire import Json
from ...notebook.content import Proposal
from ...text import spelt_out
from ...transcript.diffs import argument_lines, change_of, diff


@dataclass(frozen=True)
class Decision:
    allows: bool
    #: Whether it also allows the like of this call, for the rest of the turn.
    for_turn: bool = False
    #: Why it was rejected, for the model.
    reason: str = ""


@dataclass
class Interaction:
    """A tool call to approve or, if there are `questions`, questions to answer."""

    id: str
    session_id: str
    _respond: Callable[[Decision | list[Json]], Awaitable[None]]
    tool: str = ""
    call_id: str = ""
    reason: str = ""
    #: What can be allowed for the rest of the turn. Empty if nothing can.
    scope: str = ""
    #: The call's arguments, as JSON.
    arguments: str = ""
    proposal: Proposal | None = None
    questions: list[Json] = field(default_factory=list)
    is_open: bool = True
    #: Whether `input()` is asking. Nothing else can end that wait, so nothing else may answer.
    is_prompting: bool = False
    _announce: Callable[[], None] = lambda: None

    @property
    def details(self) -> tuple[str, list[str]]:
        """All that the call will do: its arguments, and a diff in place of those that are text."""
        lines = self._diff if self.proposal else change_of(self.tool, self.arguments, [])
        arguments = argument_lines(self.tool, self.arguments, beside_diff=bool(lines))
        return spelt_out("\n".join(arguments)), [spelt_out(line) for line in lines]

    @cached_property
    def _diff(self) -> list[str]:
        return diff(self.proposal.before, self.proposal.after) if self.proposal else []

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

    async def decide(self, decision: Decision) -> None:
        await self._respond(decision)

    async def answer(self, answers: list[Json]) -> None:
        """Each answer has an `id`, the `selected` labels and, optionally, `custom` text."""
        await self._respond(answers)


class Interactions:
    """Those of every session on the Host, since we may open a session after it has asked."""

    def __init__(self, connection: Connection) -> None:
        self.changed = loop.Signal[str]()
        self._connection = connection
        self._open: dict[str, Interaction] = {}
        self._client_id = ""
        #: For each session: a turn, and the scopes of notebook changes that are allowed in it.
        self._granted: dict[str, tuple[int, set[str]]] = {}
        #: The ids of those that the Host has asked.
        self._from_host: set[str] = set()
        connection.notices.connect(self._on_notice)

    def of(self, session_id: str) -> list[Interaction]:
        return [each for each in self._open.values() if each.session_id == session_id]

    async def propose(self, session_id: str, turn: int, tool: str, proposal: Proposal) -> Decision:
        """Ask about a change to the notebook, which only this client can make."""
        granted_in, scopes = self._granted.get(session_id, (turn, set()))
        scopes = scopes if granted_in == turn else set()
        if proposal.scope in scopes:
            return Decision(allows=True)
        decided: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()

        async def respond(response: Decision | list[Json]) -> None:
            if isinstance(response, Decision) and not decided.done():
                decided.set_result(response)

        asked = Interaction(uuid.uuid4().hex, session_id, respond, tool, proposal=proposal)
        asked.reason, asked.scope = proposal.reason, proposal.scope
        self._add(asked)
        try:
            decision = await decided
        finally:
            self._close(asked.id)
        if decision.allows and decision.for_turn and proposal.scope:
            self._granted[session_id] = turn, {*scopes, proposal.scope}
        return decision

    def _on_notice(self, notice: Json) -> None:
        match notice:
            case {"type": "ready", "clientId": client_id}:
                # The Host now sends again whatever is still open.
                self._client_id = client_id
                for stale in list(self._from_host):
                    self._close(stale)
            case {"type": "cancel", "eventId": event_id}:
                self._close(event_id)
            case {"type": "waterfall", "event": "approval/request" | "user-questions/request"}:
                asked = Interaction(
                    notice["eventId"], notice["agentId"], partial(self._send, notice)
                )
                _describe(asked, notice["request"])
                self._from_host.add(asked.id)
                self._add(asked)

    async def _send(self, notice: Json, response: Decision | list[Json]) -> None:
        outcome = {"kind": "result", "value": _on_the_wire(notice["request"], response)}
        await self._connection.call(
            "$events/result", clientId=self._client_id, eventId=notice["eventId"], outcome=outcome
        )
        self._close(notice["eventId"])

    def _add(self, interaction: Interaction) -> None:
        self._open[interaction.id] = interaction
        interaction._announce = partial(self.changed.emit, interaction.session_id)
        interaction._announce()

    def _close(self, interaction_id: str) -> None:
        self._from_host.discard(interaction_id)
        if interaction := self._open.pop(interaction_id, None):
            interaction.is_open = False
            self.changed.emit(interaction.session_id)


def _describe(asked: Interaction, request: Json) -> None:
    """A request is our guard's approval, the agent's questions, or an approval of DSH's own."""
    if "approval" in request:
        approval: Approval = request["approval"]
        asked.tool, asked.reason, asked.scope = (
            approval["tool"],
            approval["reason"],
            approval["scope"],
        )
        asked.arguments = json.dumps(approval["arguments"], ensure_ascii=False)
        if approval["after"] is not None:
            asked.proposal = Proposal(asked.reason, approval["before"] or "", approval["after"])
    elif "questions" in request:
        asked.questions = request["questions"]
    else:
        asked.tool, asked.call_id = request["toolName"], request.get("callId", "")
        asked.reason = request.get("displayReason", {}).get("en") or request.get("reason", "")


def _on_the_wire(request: Json, response: Decision | list[Json]) -> object:
    if not isinstance(response, Decision):
        return {"answers": response}
    if "approval" not in request:
        return "allowed-once" if response.allows else "rejected"
    allowing = ALLOW_FOR_TURN if response.for_turn and request["approval"]["scope"] else ALLOW_ONCE
    answer = {
        "id": request["questions"][0]["id"],
        "selected": [allowing if response.allows else REJECT],
    }
    return {"answers": [answer | ({"custom": response.reason} if response.reason else {})]}
