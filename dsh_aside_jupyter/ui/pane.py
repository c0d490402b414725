"""One conversation within a surface, and what the browser has been sent of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ..chat.conversation import Conversation
from ..host.wire import Json
from ..transcript.messages import Message
from ..transcript.transcript import Change, Grown, Put
from .protocol import Changes, Operation, PaneState
from .shapes import conversation_shape, message_shape

_PAGE = 30


def changed_keys(sent: Json, state: Mapping[str, object]) -> Changes:
    """The entries of `state` that differ from `sent`, which is brought up to date."""
    changes = {key: value for key, value in state.items() if key not in sent or sent[key] != value}
    sent.update(changes)
    return changes


class Pane:
    def __init__(self, pane_id: str, conversation: Conversation, touch: Callable[[], None]) -> None:
        self.id = pane_id
        self.conversation = conversation
        #: For a `/btw` card, the pane whose composer it sits above.
        self.above: str | None = None
        #: If given, only the turns of these questions are shown.
        self.questions: set[str] | None = None
        self._touch = touch
        self._first_id: str | None = None
        self._is_windowed = False
        self._sent_state: Json = {}
        self._sent: dict[str, Message] = {}
        self._dirty: dict[str, Message] = {}
        self._grown: dict[tuple[str, int], list[str]] = {}
        self._is_stale = self._is_rearranged = True
        self._disconnects = [
            conversation.transcript.changed.connect(self._on_change),
            conversation.changed.connect(lambda _: self.refresh()),
        ]

    @property
    def messages(self) -> list[Message]:
        """Those that are shown: the latest page, and whatever the user has scrolled up to."""
        messages = list(self.conversation.transcript)
        if self.questions is not None:
            turns = {message.turn for message in messages if message.id in self.questions}
            return [message for message in messages if message.turn in turns]
        if not (self._first_id and self.conversation.transcript.get(self._first_id)):
            self._first_id = messages[-_PAGE:][0].id if messages else None
        start = next((at for at, m in enumerate(messages) if m.id == self._first_id), 0)
        self._is_windowed = start > 0
        return messages[start:]

    def refresh(self, *, messages: bool = False) -> None:
        self._is_stale = True
        self._is_rearranged |= messages
        self._touch()

    def include(self, question_id: str) -> None:
        """A question asked from here is shown here, even in an excerpt."""
        if self.questions is not None:
            self.questions.add(question_id)
            self.refresh(messages=True)

    def show_all_turns(self) -> None:
        self.questions = None
        self.refresh(messages=True)

    async def show_older(self) -> None:
        shown = self.messages
        if not self._is_windowed:
            await self.conversation.load_older()
        ids = [message.id for message in self.conversation.transcript]
        if shown and shown[0].id in ids:
            self._first_id = ids[max(0, ids.index(shown[0].id) - _PAGE)]
        self.refresh(messages=True)

    async def reveal(self, message_id: str) -> None:
        conversation = self.conversation
        while not conversation.transcript.get(message_id) and conversation.has_older:
            await conversation.load_older()
        found = conversation.transcript.get(message_id)
        if found and all(message is not found for message in self.messages):
            self.show_all_turns()
            if all(message is not found for message in self.messages):
                self._first_id = conversation.transcript.of_turn(found.turn)[0].id

    def collect(self, *, reset: bool) -> list[Operation]:
        if reset:
            self._sent_state, self._sent = {}, {}
        operations: list[Operation] = []
        if reset or self._is_rearranged:
            shown = {message.id: message for message in self.messages}
            self._dirty |= {key: m for key, m in shown.items() if self._sent.get(key) != m}
            if reset or list(shown) != list(self._sent):
                operations.append(("order", self.id, list(shown)))
            self._sent, self._is_stale = shown, True
        for key in self._dirty.keys() & self._sent.keys():
            operations.insert(0, ("put", self.id, message_shape(self._sent[key])))
        for (key, part), pieces in self._grown.items():
            if key in self._sent and key not in self._dirty:
                operations.append(("grow", self.id, key, part, "".join(pieces)))
        if self._is_stale and (changes := changed_keys(self._sent_state, self._state())):
            operations.insert(0, ("pane", self.id, changes))
        self._dirty, self._grown = {}, {}
        self._is_stale = self._is_rearranged = False
        return operations

    def close(self) -> None:
        for disconnect in self._disconnects:
            disconnect()

    def _state(self) -> PaneState:
        state = conversation_shape(self.conversation)
        if self.questions is not None:
            state["waiting"] = [m for m in state["waiting"] if m["id"] in self.questions]
            is_answered = self.questions.isdisjoint(self.conversation.pending)
            if is_answered and state["status"] in ("running", "waiting"):
                # What the chat is doing now is another cell's turn.
                state |= {"status": "idle", "interactions": []}
        has_older = self._is_windowed or self.conversation.has_older
        return {
            **state,
            "above": self.above,
            "isExcerpt": self.questions is not None,
            "hasOlder": has_older and self.questions is None,
            "withholdsNotebook": self.conversation.withholds_notebook,
        }

    def _on_change(self, change: Change) -> None:
        match change:
            case Grown(message, part, text):
                if message.id not in self._sent:
                    return
                self._grown.setdefault((message.id, part), []).append(text)
            case Put(message):
                self._dirty[message.id] = message
                self._is_rearranged |= self._sent.get(message.id) is not message
            case _:
                self._is_rearranged = True
        self._touch()
