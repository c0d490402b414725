"""A conversation that is a session on the Host: a main chat or an aside."""

from __future__ import annotations

import asyncio
import contextlib
from abc import abstractmethod
from collections.abc import Callable

from ..errors import DshError, HostError, InputError
from ..host import loop
from ..host.protocol import Owner, Prompt
from ..host.wire import Event, Json, LoggedMessage, Route
from ..notebook.content import Content, Image
from ..transcript.fold import user_message
from ..transcript.messages import ToolPart
from .asking.interactions import Interaction
from .asking.question import Pending
from .asking.reply import Answer
from .conversation import Conversation, Status
from .mirror import Mirror
from .workspace import Workspace

# An event follows its call's answer within milliseconds. This only bounds the unforeseen.
_ECHO_SECONDS = 2
# DSH logs both halves of a move in one step.
_MOVE_SECONDS = 0.25


class Hosted(Conversation):
    def __init__(self, workspace: Workspace, session_id: str, *, own_only: bool) -> None:
        self.mirror = Mirror(workspace.host.connection, lambda: self.id, own_only=own_only)
        super().__init__(workspace, session_id, self.mirror.fold)
        #: Why the Host cannot be reached, after an attempt that failed.
        self.outage: DshError | None = None
        self._is_listening = False
        self.mirror.advanced.connect(self._on_advance)
        self.fold.withdrawn.connect(lambda key: loop.spawn(self._drop_unless_steered(key)))

    @property
    @abstractmethod
    def owner(self) -> Owner | None:
        """If the notebook tools are ours to serve: for which chat, and in which kernel.

        It goes with each prompt, since another kernel may have had the same notebook meanwhile.
        """

    @property
    def route(self) -> Route | None:
        """Once the session exists, its log on the Host is the one owner of its model."""
        return self._draft_route or self.fold.facts.route or self._inherited_route

    @property
    def exists(self) -> bool:
        return self.mirror.exists

    @property
    def status(self) -> Status:
        if self.outage:
            return "offline"
        status = super().status
        return status if self.mirror.is_current or status == "running" else "connecting"

    @property
    def interactions(self) -> list[Interaction]:
        interactions = self.host.interactions.of(self.id)
        if interactions:
            parts = (part for m in self.transcript.of_turn(self.fold.turn) for part in m.parts)
            calls = {part.call_id: part.arguments for part in parts if isinstance(part, ToolPart)}
            # DSH's own approvals name only the call.
            for interaction in (each for each in interactions if each.call_id):
                interaction.arguments = calls.get(interaction.call_id, "")
        return interactions

    async def open(self) -> None:
        self._listen()
        try:
            await self._open()
        except DshError as error:
            self.outage = error
            raise
        else:
            self.outage = None
        finally:
            self.changed.emit(None)

    async def load_older(self) -> None:
        await self.mirror.load_older()

    async def stop(self) -> None:
        if self.fold.running_since is not None:
            await self._call("session/cancel")
        else:
            await asyncio.gather(*map(self._cancel, list(self.pending)))

    async def withdraw(self, message_id: str) -> None:
        if queued := self._queued(message_id):
            await self._call("session/updateQueue", itemId=queued.id, action={"kind": "remove"})
            self._drop(message_id)
        elif self.transcript.get(message_id):
            raise InputError("That message has already started.")
        else:
            await super().withdraw(message_id)

    async def steer(self, message_id: str) -> None:
        """Run a queued message now: within the running turn, if there is one."""
        if not (queued := self._queued(message_id)):
            return
        if self.fold.running_since is None:
            await self.host.plugin.wake(self.id)
        else:
            await self._call("session/updateQueue", itemId=queued.id, action={"kind": "steer"})

    async def create(self) -> None:
        async with self._in_order:
            await self._materialise()

    async def command(self, line: str) -> str:
        """Run one of the Host's slash commands, and return what it says."""
        await self.create()
        return await self._execute(line)

    async def image(self, reference: Json) -> Image:
        stored = await self._call("session/attachment", attachmentId=reference["attachmentId"])
        return Image(stored["attachment"]["mediaType"], stored["data"])

    @abstractmethod
    async def _materialise(self) -> None:
        """Make the session exist and be ready for a turn. The caller holds `_in_order`."""

    @property
    def _is_in_use(self) -> bool:
        return bool(self.pending or self.changed)

    def _listen(self) -> None:
        if not self._is_listening:
            self._is_listening = True
            self.host.connection.opened.connect(lambda _: self._on_new_link())
            self.host.connection.failed.connect(self._lose_host)
            self.host.interactions.changed.connect(self._offer_interactions)

    def _on_new_link(self) -> None:
        self.forget_context()
        # Following wakes a session in the Host. One that is not in use catches up when it is.
        if self._is_in_use:
            loop.spawn(self._resume())

    async def _resume(self) -> None:
        """After a new link: catch up, and see to the questions that the old one left open."""
        await self.open()
        for pending in list(self.pending.values()):
            key = pending.question.id
            in_flight = pending.task and not pending.task.done()
            if not (in_flight or pending.is_abandoned or self._has_arrived(key)):
                # The Host accepted it and died before writing it down.
                pending.task = loop.spawn(self._send(pending))
        await self._wake_for_own_questions()

    def _lose_host(self, error: DshError) -> None:
        self.outage = error
        for pending in self.pending.values():
            if not pending.is_abandoned:
                self._fail(pending, error)
        self.changed.emit(None)

    def _offer_interactions(self, session_id: str) -> None:
        if session_id != self.id:
            return
        for pending in self.pending.values():
            pending.feed.offer(self.interactions)
        self.changed.emit(None)

    async def _open(self) -> None:
        await asyncio.gather(self.mirror.sync(), self.host.models.load())

    async def _context(self, pending: Pending, route: Route) -> Content:
        return await self._notebook_context(pending, route)

    async def _deliver(self, pending: Pending) -> None:
        async with self._in_order:
            await self._prompt(pending)

    async def _prompt(self, pending: Pending) -> None:
        question, connection = pending.question, self.host.connection
        await self.open()
        route = await self._route_for(question)
        await self._materialise()
        request: Prompt = {
            "sessionId": self.id,
            "requestId": question.id,
            "mode": "queue",
            "content": question.content.to_blocks(),
        }
        if connection.has_plugin:
            context = await self._context(pending, route)
            pending.sent = True
            await self.host.plugin.prompt(request, context.to_blocks(), self.owner)
        else:
            pending.sent = True
            await connection.call("session/prompt", request=request)
        pending.feed.offer(self.interactions)
        await self._echo(lambda: self._has_arrived(question.id) or question.id not in self.pending)

    async def _cancel_sent(self, pending: Pending) -> None:
        key = pending.question.id
        if pending.task:
            await asyncio.wait([pending.task])
        # Behind a turn or a command, where cancelling would stop that and start this.
        if self._queued(key) and (self.fold.running_since is not None or self.fold.runs_command):
            with contextlib.suppress(HostError):
                await self.withdraw(key)
                return
        if key in self.pending and not pending.is_abandoned:
            await self._call("session/cancel")

    async def _use(self, route: Route) -> None:
        if self.exists:
            await self.host.plugin.select_model(self.id, route)
            await self._echo(lambda: self.fold.facts.route == route)
            self._draft_route = None
            self.changed.emit(None)
        else:
            await super()._use(route)

    async def _execute(self, line: str) -> str:
        if line.startswith("/permission ") and self.host.connection.has_plugin and self.fold.turn:
            await self.host.plugin.close_shells(self.id)
        before = self.fold.cursor
        done = await self.host.connection.call(
            "commands/execute",
            repeatable=False,
            agentId=self.id,
            line=line,
            submittedAttachments=[],
        )
        if not done:
            raise InputError(f"There is no command {line.split()[0]}. Type / to see the commands.")
        await self._echo(lambda: self.fold.cursor > before and not self.fold.runs_command)
        said = str(done["result"].get("text", ""))
        if done["result"]["kind"] != "success":
            raise HostError(said)
        return said

    async def _echo(self, condition: Callable[[], object]) -> None:
        """Wait for the mirror to show what a call did, so that the next step can count on it."""
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self.changed.until(condition), _ECHO_SECONDS)

    async def _call(self, endpoint: str, **request: object) -> Json:
        value: Json = await self.host.connection.call(
            endpoint, request={"sessionId": self.id, **request}
        )
        return value

    def _queued(self, message_id: str) -> LoggedMessage | None:
        return next((m for m in self.fold.inbox.typed if user_message(m).id == message_id), None)

    def _has_arrived(self, message_id: str) -> bool:
        return bool(self.transcript.get(message_id) or self._queued(message_id))

    async def _wake_for_own_questions(self) -> None:
        """DSH leaves its queue waiting after a turn that did not complete."""
        waited_for = any(self._queued(key) for key in self.pending)
        if waited_for and self.fold.running_since is None and self.host.connection.has_plugin:
            await self.host.plugin.wake(self.id)

    def _on_advance(self, event: Event | None) -> None:
        self.fold, self.has_older = self.mirror.fold, self.mirror.has_older
        if event and event.type == "compaction/summary":
            self.forget_context()
        ending = self.fold.endings.get(self.fold.turn)
        if event and event.type == "turn/end" and ending and ending.kind != "completed":
            # The turn may have ended before the model was given its context.
            if not any(m.role == "assistant" for m in self.transcript.of_turn(self.fold.turn)):
                self.forget_context()
            loop.spawn(self._wake_for_own_questions())
        self._review()

    async def _drop_unless_steered(self, message_id: str) -> None:
        """Steering or editing a queued message is logged as a withdrawal, and then an arrival."""
        await asyncio.sleep(_MOVE_SECONDS)
        if message_id in self.pending and not self._has_arrived(message_id):
            self._drop(message_id)

    def _drop(self, message_id: str) -> None:
        self.forget_context()
        if pending := self.pending.pop(message_id, None):
            pending.feed.finish(Answer("", stopped=True))
            if self.host.connection.has_plugin:
                loop.spawn(self.host.plugin.drop_context(message_id))
        self.changed.emit(None)
