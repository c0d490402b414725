"""What every kind of conversation has: a transcript, a model, and questions under way."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial
from typing import Literal

from ..errors import DshError, InputError
from ..host import loop
from ..host.protocol import NO_NOTEBOOK_SUFFIX
from ..host.wire import Json, Route
from ..notebook.content import Content, Image, SentContext
from ..notebook.context import Capture
from ..transcript.fold import Fold, user_message
from ..transcript.messages import ImagePart, Message
from ..transcript.transcript import Change, Dropped, Grown, Put
from .asking.interactions import Interaction
from .asking.question import Pending, Question
from .asking.reply import Answer, Reply, ReplyFeed
from .workspace import Workspace

Kind = Literal["main", "aside", "side", "btw"]
Status = Literal["connecting", "offline", "setup", "idle", "running", "waiting", "closed"]


class Conversation(ABC):
    """Belongs to the background loop. Only the constructor and `ask` are for other threads."""

    kind: Kind
    #: The notebook cell that it is about.
    _cell_id: str | None = None

    def __init__(self, workspace: Workspace, conversation_id: str, fold: Fold) -> None:
        self.workspace = workspace
        self.host = workspace.host
        self.id = conversation_id
        self.fold = fold
        self.transcript = fold.transcript
        #: Something other than the transcript may have changed.
        self.changed = loop.Signal[None]()
        self.has_older = False
        #: Whether a question that does not say otherwise is asked without the notebook.
        self.withholds_notebook = False
        self.pending: dict[str, Pending] = {}
        #: The user's choice of model, until the Host has a log that holds it.
        self._draft_route: Route | None = None
        self._sent_context = SentContext()
        #: Held while the conversation is created, given a model or sent a question, so that these
        #: take effect in the order in which the user did them.
        self._in_order = asyncio.Lock()
        self.transcript.changed.connect(self._feed_replies)

    @property
    def route(self) -> Route | None:
        """The model that the next question goes to."""
        return self._draft_route or self._inherited_route

    @property
    def status(self) -> Status:
        if self.interactions:
            return "waiting"
        busy = any(not pending.is_abandoned for pending in self.pending.values())
        if busy or self.fold.running_since is not None:
            return "running"
        return "setup" if self.host.models.is_loaded and not self.route else "idle"

    @property
    def interactions(self) -> list[Interaction]:
        return []

    @property
    def waiting(self) -> list[Message]:
        """The user's messages that are not in the transcript: queued, on their way, or unsent."""
        messages = {}
        for logged in self.fold.inbox.typed:
            message = user_message(logged)
            messages[message.id] = replace(
                message, state="steering" if self.fold.inbox.steers(logged) else "queued"
            )
        for key, pending in self.pending.items():
            if key not in messages and not self.transcript.get(key):
                # A thread has no inbox on the Host: its follow-ups wait here.
                is_queued = self.kind == "side" and self.fold.running_since is not None
                messages[key] = pending.as_message("queued" if is_queued else "sending")
        return list(messages.values())

    def ask(self, question: Question) -> Reply:
        self.host.connection.check_process()
        notebook, settings = self.workspace.notebook, self.workspace.settings
        if notebook and self.kind != "main":
            notebook.inspector.conceal_calling_cell()
        is_box_clear = notebook is not None and notebook.withholding.is_on
        if (self.withholds_notebook or is_box_clear) and question.context is None:
            question.withhold_notebook()
        wanted = settings.context if question.context is None else question.context
        capture = (
            Capture(notebook, question.text, settings.context_budget, self._cell_id)
            if notebook and wanted and not question.is_repeat
            else None
        )
        reply = Reply(question.id, partial(self._cancel_soon, question.id))
        pending = Pending(question, capture, ReplyFeed(reply))
        loop.on_loop(self._accept, pending)
        if capture and not loop.is_current():
            capture.settle()
        return reply

    async def retry(self, message_id: str) -> Reply:
        """Ask again: a message that was not sent, or the question of a turn that failed."""
        if (unsent := self.pending.get(message_id)) and unsent.is_abandoned:
            # With the same id, so that it is not doubled if the Host did get it.
            reply = self.ask(unsent.question)
            if reply.id != message_id:
                # The notebook has been withheld since, which is marked in the id.
                del self.pending[message_id]
            return reply
        notice = self.transcript.get(message_id)
        turn = self.transcript.of_turn(notice.turn) if notice else []
        asked = next((message for message in turn if message.role == "user"), None)
        if not asked:
            raise InputError("That turn has no question to ask again.")
        images = [await self.image(p.image) for p in asked.parts if isinstance(p, ImagePart)]
        withheld = any(message.id.endswith(NO_NOTEBOOK_SUFFIX) for message in turn)
        context = False if withheld else None
        return self.ask(Question(asked.text, images, context=context, is_repeat=True))

    async def withdraw(self, message_id: str) -> None:
        """Take back one of the `waiting` messages."""
        await self._cancel(message_id)
        self.pending.pop(message_id, None)
        self.changed.emit(None)

    async def choose_model(self, model: str | None, effort: str | None = None) -> None:
        async with self._in_order:
            await self._choose(model, effort)

    async def share_notebook(self) -> None:
        self.withholds_notebook = False
        self.changed.emit(None)

    def forget_context(self) -> None:
        """The model may not have what it was told, so the next question tells it afresh."""
        self._sent_context.clear()

    async def load_older(self) -> None:
        """Extend the transcript backwards. Only a conversation that `has_older` need do so."""
        return

    async def load_all(self) -> None:
        await self.open()
        while self.has_older:
            await self.load_older()

    @abstractmethod
    async def open(self) -> None:
        """Come up to date with the Host."""

    @abstractmethod
    async def stop(self) -> None:
        """End the running turn, and keep its text."""

    @abstractmethod
    async def image(self, reference: Json) -> Image: ...

    @property
    @abstractmethod
    def _inherited_route(self) -> Route | None:
        """The model to use while none has been chosen for this conversation."""

    @abstractmethod
    async def _deliver(self, pending: Pending) -> None: ...

    @abstractmethod
    async def _cancel_sent(self, pending: Pending) -> None: ...

    async def _choose(self, model: str | None, effort: str | None) -> None:
        route = await self.host.models.resolve(model, effort, self.route)
        await asyncio.gather(self._use(route), self.host.models.facts(route))

    async def _use(self, route: Route) -> None:
        self._draft_route = route
        self.changed.emit(None)

    async def _route_for(self, question: Question) -> Route:
        if question.model or question.effort:
            await self._choose(question.model, question.effort)
        await self.host.models.load()
        return await self.host.models.prepare_call(self.route)

    async def _notebook_context(self, pending: Pending, route: Route) -> Content:
        if not pending.capture:
            return Content()
        return await self._render(pending.capture, route, self._sent_context)

    async def _render(self, capture: Capture, route: Route | None, sent: SentContext) -> Content:
        budget = self.workspace.settings.context_budget
        if not route:
            return await capture.render(budget, sent)
        model = await self.host.models.facts(route)
        # The plugin allows a quarter of the window, and output has about two characters a token.
        context = await capture.render(min(budget, model["window"] // 2), sent)
        return context if model["seesImages"] else context.without_images()

    def _accept(self, pending: Pending) -> None:
        earlier = self.pending.get(pending.question.id)
        is_repeat = (
            not earlier.is_abandoned if earlier else self.transcript.get(pending.question.id)
        )
        if is_repeat:
            return
        self.pending[pending.question.id] = pending
        pending.task = loop.spawn(self._send(pending))
        self._review()

    async def _send(self, pending: Pending) -> None:
        try:
            await self._deliver(pending)
        except DshError as error:
            self._fail(pending, error)
        except Exception as error:
            self._fail(pending, DshError(f"The question could not be sent: {error!r}"))
            raise
        self._review()

    def _fail(self, pending: Pending, error: DshError) -> None:
        self.forget_context()
        pending.error = error
        pending.feed.finish(error)
        self.changed.emit(None)

    def _cancel_soon(self, question_id: str) -> None:
        loop.spawn(self._cancel(question_id))

    async def _cancel(self, question_id: str) -> None:
        pending = self.pending.get(question_id)
        if not pending or pending.is_abandoned:
            return
        if pending.sent:
            await self._cancel_sent(pending)
        elif pending.task:
            pending.task.cancel()
            self.forget_context()
            pending.stopped = True
            pending.feed.finish(Answer("", stopped=True))
            self.changed.emit(None)

    def _review(self) -> None:
        """Finish the replies whose turn has ended, and tell the listeners."""
        for key, pending in list(self.pending.items()):
            asked = self.transcript.get(key)
            if asked and (ending := self.fold.endings.get(asked.turn)):
                del self.pending[key]
                pending.conclude(ending, self.transcript.of_turn(asked.turn))
        self.changed.emit(None)

    def _answers(self, turn: int) -> list[Message]:
        return [m for m in self.transcript.of_turn(turn) if m.role == "assistant"]

    def _feed_replies(self, change: Change) -> None:
        for key, pending in self.pending.items():
            if not (asked := self.transcript.get(key)):
                continue
            match change:
                case Grown(message, index, text):
                    if message.turn == asked.turn:
                        pending.write(message, index, text)
                case Put(message):
                    if message.turn == asked.turn and message.role == "assistant":
                        pending.catch_up(message)
                case Dropped(message):
                    pending.forget(message.id)
                case _:
                    for message in self._answers(asked.turn):
                        pending.catch_up(message)
