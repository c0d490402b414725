"""How a magic shows its answer: live in a page, once in a batch run, or as terminal text."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Protocol

from IPython.display import display

from ...chat.asking.question import Question
from ...chat.asking.reply import Reply
from ...chat.main import MainChat
from ...chat.side.thread import SideThread
from ...errors import DshError
from ...host import loop
from ...text import encodable
from ...transcript.markdown import as_markdown
from ...transcript.messages import Message, plain
from ...ui import saved
from ...ui.surface import Surface
from .. import runtime
from ..bridge import Bridge
from ..output import SurfaceOutputs

_TERMINAL_HISTORY = 20
_STOP_SECONDS = 5
_CONTROLS = {code: None for code in (*range(32), *range(127, 160)) if code not in (9, 10)}


class Presenter(Protocol):
    def show_chat(self, chat: MainChat) -> None: ...

    def ask(
        self, conversation: MainChat | SideThread, question: Question, *, wait: bool
    ) -> None: ...

    def show_side(self, thread: SideThread, question: Question | None, *, wait: bool) -> None: ...


class Interactive:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self.outputs = SurfaceOutputs(bridge)

    def show_chat(self, chat: MainChat) -> None:
        self.outputs.show(
            Surface(runtime.notebook_session(), chat, follows_notebook=True), saved.LIVE_CHAT
        )

    def ask(self, conversation: MainChat | SideThread, question: Question, *, wait: bool) -> None:
        reply = conversation.ask(question)
        surface = Surface(
            runtime.notebook_session(),
            conversation,
            questions={question.id} if conversation.kind == "main" else None,
        )
        output = self.outputs.show(
            surface, f"{as_markdown([_asked(question)])}\n\n*No answer yet.*"
        )
        if wait:
            try:
                _wait(reply)
            finally:
                loop.run(output.save())

    def show_side(self, thread: SideThread, question: Question | None, *, wait: bool) -> None:
        reply = thread.ask(question) if question else None
        if self._bridge.has_extension:
            self.outputs.show_in_sidebar(thread, focus=not question)
        else:
            self.outputs.show(
                Surface(runtime.notebook_session(), thread), saved.SIDE_THREAD, focus=not question
            )
        if reply and wait:
            _wait(reply)


class Batch:
    """Nobody is looking, so each output is displayed once, complete, and as Markdown."""

    def show_chat(self, chat: MainChat) -> None:
        loop.run(chat.open())
        loop.run(chat.host.models.prepare(chat.route))
        display(saved.bundle(saved.LIVE_CHAT), raw=True)

    def ask(self, conversation: MainChat | SideThread, question: Question, *, wait: bool) -> None:
        _wait(conversation.ask(question))
        asked = conversation.transcript.get(question.id)
        turn = conversation.transcript.of_turn(asked.turn) if asked else [_asked(question)]
        display(saved.bundle(as_markdown(turn)), raw=True)

    def show_side(self, thread: SideThread, question: Question | None, *, wait: bool) -> None:
        if question:
            _wait(thread.ask(question))
        display(saved.bundle(saved.SIDE_THREAD), raw=True)


class Terminal:
    def show_chat(self, chat: MainChat) -> None:
        loop.run(chat.open())
        loop.run(chat.host.models.prepare(chat.route))
        said = [m for m in chat.transcript if m.role != "notice" and m.text][-_TERMINAL_HISTORY:]
        lines = [f"{'You' if m.role == 'user' else 'DSH'}: {m.text}" for m in said]
        print(
            _printable("\n\n".join(lines))
            or "This chat is empty. Send a message with %dsh <prompt>."
        )

    def ask(self, conversation: MainChat | SideThread, question: Question, *, wait: bool) -> None:
        reply = conversation.ask(question)
        try:
            with _stopped_by_interrupt(reply):
                for text in reply:
                    print(_printable(text), end="", flush=True)
        finally:
            print()
        for note in reply.result().notes:
            print(_printable(note), file=sys.stderr)

    def show_side(self, thread: SideThread, question: Question | None, *, wait: bool) -> None:
        if question:
            self.ask(thread, question, wait=True)
        if sys.stdin.isatty():
            print("From main thread · read-only · ephemeral. An empty line closes it.")
            with contextlib.suppress(EOFError):
                while text := input("side> ").strip():
                    self.ask(thread, Question(text), wait=True)


def _asked(question: Question) -> Message:
    return Message(question.id, "user", plain(question.text))


def _printable(text: str) -> str:
    """Without the control characters through which a model could drive the terminal."""
    return encodable(text).translate(_CONTROLS)


def _wait(reply: Reply) -> None:
    with _stopped_by_interrupt(reply):
        reply.result()


@contextlib.contextmanager
def _stopped_by_interrupt(reply: Reply) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        reply.cancel()
        with contextlib.suppress(DshError):
            reply.result(_STOP_SECONDS)
        raise DshError(
            "Interrupted. The answer was stopped, and its text so far is kept."
        ) from None
