"""What each magic does, whatever the front end."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ...chat.asking.question import Question
from ...chat.conversation import Conversation
from ...chat.export import export
from ...chat.main import MainChat
from ...errors import InputError
from ...host import loop
from ...notebook.context import Capture
from ...ui.flagged import choose_model, thread_for
from ...ui.flags import Line
from .. import runtime
from ..bridge import Bridge
from ..inspector import inspector_of, notebook_of
from ..settings import DshAside
from .presenters import Batch, Interactive, Presenter, Terminal

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_EXPORT_MARK = "[//]: # (Exported by dsh-aside-jupyter)\n\n"


class Runner:
    def __init__(self, shell: InteractiveShell) -> None:
        self._notebook = notebook_of(shell)
        self._inspector = inspector_of(shell)
        self._bridge = Bridge.of(shell)
        self._interactive = Interactive(self._bridge) if self._bridge else None

    def run(self, magic: str, line: Line) -> None:
        if magic != "dsh":
            self._inspector.conceal_calling_cell()
        with self._inspector.history.muted():
            {"dsh": self._dsh, "btw": self._btw, "side": self._side}[magic](line)

    def close_outputs(self, cell_id: str | None) -> None:
        if self._interactive:
            self._interactive.outputs.close_cell(cell_id)

    def close(self) -> None:
        if self._interactive:
            self._interactive.outputs.close_all()

    @property
    def _presenter(self) -> Presenter:
        if self._bridge and self._interactive and not self._bridge.is_batch:
            return self._interactive
        runtime.connect_and_check_key(runtime.notebook_session().host)
        return Batch() if self._bridge else Terminal()

    def _dsh(self, line: Line) -> None:
        if "--new" in line and "--resume" in line:
            raise InputError("Give --new or --resume, not both.")
        if "--export" in line and line.prose:
            raise InputError(
                "--export takes one file name and no prompt. Put a name with spaces in quotes."
            )
        if "--context" in line:
            self._preview(line)
            return
        question = _question(line) if line.prose else None
        session = runtime.notebook_session()
        if "--new" in line:
            loop.run(session.start_new())
        if "--resume" in line:
            loop.run(session.resume(line.flags["--resume"]))
        _choose_model(session.chat, line)
        if "--export" in line:
            _export(session.chat, Path(line.flags["--export"]).expanduser())
        elif question:
            self._presenter.ask(session.chat, question, wait="--wait" in line)
        else:
            self._presenter.show_chat(session.chat)

    def _btw(self, line: Line) -> None:
        if not line.prose:
            raise InputError("The question is empty. Try: %btw why did that fail?")
        question = _question(line)
        thread = thread_for(runtime.notebook_session().chat, "btw", line)
        _choose_model(thread, line)
        self._presenter.ask(thread, question, wait="--wait" in line)

    def _side(self, line: Line) -> None:
        question = _question(line) if line.prose else None
        thread = thread_for(runtime.notebook_session().chat, "side", line)
        _choose_model(thread, line)
        self._presenter.show_side(thread, question, wait="--wait" in line)

    def _preview(self, line: Line) -> None:
        is_box_clear = self._notebook.withholding.is_on
        if "--no-context" in line or is_box_clear or not DshAside.instance().context:
            print("Notebook context is off: nothing would be attached.")
            return
        chat = runtime.notebook_session().chat
        context = loop.run(
            chat.preview(Capture(self._notebook, line.prose, DshAside.instance().context_budget))
        )
        print(context.text or "Nothing would be attached: there is nothing new for this chat.")
        if context.images:
            print(f"[and {len(context.images)} image(s)]")


def _question(line: Line) -> Question:
    return Question(line.prose, context=False if "--no-context" in line else None)


def _choose_model(conversation: Conversation, line: Line) -> None:
    if line.names_model:
        loop.run(choose_model(conversation, line))


def _export(chat: MainChat, path: Path) -> None:
    markdown = _EXPORT_MARK + loop.run(export(chat))
    try:
        if path.exists() and not path.read_bytes().startswith(_EXPORT_MARK.strip().encode()):
            raise InputError(f"{path} exists and is not an earlier export. Choose another name.")
        path.write_text(markdown, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    print(f"Saved the chat and its asides to {path}.")
