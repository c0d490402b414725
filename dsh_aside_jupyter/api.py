"""The blocking Python API: a thin layer over the conversations on the background loop."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Generic, TypeVar

from .chat.anchor import Anchor
from .chat.asking.question import Question
from .chat.asking.reply import Reply
from .chat.conversation import Conversation, Status
from .chat.export import export
from .chat.main import MainChat
from .chat.session import NotebookSession
from .chat.side.aside import AsideChat
from .chat.side.thread import SideThread
from .errors import InputError
from .host import loop
from .host.protocol import ASIDE_PREFIX
from .host.wire import SessionSummary
from .models.servers import provider_at
from .transcript.messages import Message, Usage

C = TypeVar("C", bound=Conversation)


class _Handle(Generic[C]):
    def __init__(self, conversation: C) -> None:
        self._conversation = conversation

    @property
    def id(self) -> str:
        return self._conversation.id

    @property
    def messages(self) -> list[Message]:
        """Every message of the user's and every answer, oldest first."""
        if not loop.is_current():
            loop.run(self._conversation.load_all())
        return [message for message in self._conversation.transcript if message.role != "notice"]

    @property
    def model(self) -> str | None:
        """The model that the next question goes to."""
        route = self._opened().route
        return route.model if route else None

    @property
    def status(self) -> Status:
        return self._opened().status

    @property
    def usage(self) -> Usage:
        return self._opened().fold.facts.usage

    def ask(
        self,
        question: str,
        *,
        model: str | None = None,
        effort: str | None = None,
        context: bool | None = None,
    ) -> Reply:
        """Ask, and return at once. A `model` or an `effort` holds for later questions too."""
        return self._conversation.ask(
            Question(question, model=model, effort=effort, context=context)
        )

    def set_model(self, model: str, *, effort: str | None = None) -> None:
        """Choose the model of this conversation alone."""
        loop.run(self._opened().choose_model(model, effort))

    def export(self) -> str:
        """The conversation as Markdown. A session comes with its asides."""
        return loop.run(export(self._conversation))

    def _opened(self) -> C:
        if not loop.is_current():
            loop.run(self._conversation.open())
        return self._conversation

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Handle) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"


class Aside(_Handle[AsideChat]):
    """A durable, read-only side conversation. It is a draft until its first `ask`."""

    @property
    def anchor(self) -> Anchor:
        return self._conversation.anchor

    @property
    def title(self) -> str:
        record = self._conversation.parent.rail.records.get(self.id)
        return record.title if record else ""

    def command(self, line: str) -> str:
        """Run `/compact`, the one command of the Host's that an aside takes."""
        return loop.run(self._conversation.command(_slash_command(line)))

    def rename(self, title: str) -> None:
        loop.run(self._conversation.parent.rail.rename(self.id, title))

    def remove(self) -> None:
        """Take it off the rail and the text. DSH keeps its log."""
        loop.run(self._conversation.remove())


class Thread(_Handle[SideThread]):
    """A throwaway, read-only side conversation. Closing it destroys it."""

    def keep(self) -> Aside:
        """Make it a durable aside, with no new model call. The thread closes."""
        return Aside(loop.run(self._conversation.keep()))

    def close(self) -> None:
        loop.run(self._conversation.close())

    def __enter__(self) -> Thread:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Session(_Handle[MainChat]):
    """A main chat."""

    def __init__(
        self,
        notebook_session: NotebookSession,
        chat: MainChat,
        summary: SessionSummary | None = None,
    ) -> None:
        super().__init__(chat)
        self._notebook_session = notebook_session
        self._summary = summary

    @property
    def title(self) -> str:
        # From the listing, so that going through `client.sessions()` does not open them all.
        if self._summary and not self._conversation.mirror.is_current:
            return self._summary.title
        return self._opened().fold.facts.title

    @property
    def permission(self) -> str:
        return self._opened().permission

    def btw(
        self,
        question: str,
        *,
        tools: bool = False,
        model: str | None = None,
        effort: str | None = None,
        context: bool | None = None,
    ) -> Reply:
        """One throwaway answer. With `tools` it may read and search."""
        thread = Thread(SideThread(self._conversation, "btw", tools=tools))
        return thread.ask(question, model=model, effort=effort, context=context)

    def side(self) -> Thread:
        return Thread(SideThread(self._conversation, "side", tools=True))

    def aside(self, quote: str = "") -> Aside:
        """A draft, anchored to `quote` in the latest answer that has it."""
        chat = self._conversation
        return Aside(AsideChat.draft(chat, loop.run(chat.anchor_for(quote))))

    def asides(self) -> list[Aside]:
        """Oldest first."""
        chat = self._conversation
        loop.run(chat.load_asides())
        return [Aside(AsideChat.of(chat, aside_id)) for aside_id in chat.rail.listed]

    def command(self, line: str) -> str:
        """Run one of the Host's slash commands, wait for it, and return what it says."""
        return loop.run(self._conversation.command(_slash_command(line)))

    def set_model(self, model: str, *, effort: str | None = None, default: bool = False) -> None:
        """Choose this chat's model and, with `default`, that of new chats."""
        super().set_model(model, effort=effort)
        if default and (route := self._conversation.route):
            loop.run(self._conversation.host.models.make_default(route))

    def set_permission(self, preset: str) -> None:
        loop.run(self._conversation.choose_permission(preset))

    def rename(self, title: str) -> None:
        loop.run(self._conversation.rename(title))


class Client:
    """A connection to a Host. Get one from `connect()`."""

    def __init__(self, notebook_session: NotebookSession) -> None:
        self._notebook_session = notebook_session
        self._host = notebook_session.host

    def create_session(
        self,
        cwd: str | os.PathLike[str] = ".",
        *,
        permission: str | None = None,
        agent_preset: str | None = None,
    ) -> Session:
        """`permission` is `read-only` (the default), `workspace-write` or `danger-full-access`.

        `agent_preset` is `notebook` (the default), or `standard` for all of DSH's tools.
        """
        folder = Path(cwd).expanduser().resolve()
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder.")
        chat = loop.run(self._notebook_session.create_chat(folder, permission, agent_preset))
        return Session(self._notebook_session, chat)

    def session(self, session_id: str) -> Session:
        if session_id.startswith(ASIDE_PREFIX):
            raise InputError("That is the id of an aside. Get it from its session's asides().")
        chat = self._notebook_session.chat_with_id(session_id)
        loop.run(chat.open())
        if not (chat.exists or chat.is_current):
            raise InputError(f"The Host has no session {session_id!r}. See client.sessions().")
        return Session(self._notebook_session, chat)

    def sessions(self) -> list[Session]:
        """The Host's main chats, the most recently used first."""
        summaries = loop.run(self._host.list_chats())
        return [
            Session(
                self._notebook_session,
                self._notebook_session.chat_with_id(summary.session_id),
                summary,
            )
            for summary in summaries
        ]

    def models(self) -> list[str]:
        """The models that the Host can reach, each as `provider/model`."""
        loop.run(self._host.models.load())
        return [each.route.key for each in self._host.models.listed]

    def add_provider(
        self,
        name: str,
        key: str = "",
        base_url: str = "",
        *,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        """Add a provider of DSH's catalogue, such as `"anthropic"`, or replace its key.

        With no `key`, the one in the provider's usual environment variable is taken. The Host
        stores it. `settings` are named as environment variables are, such as `AWS_REGION`.
        """
        adding = self._host.providers.add(
            name,
            key=key or "",
            base_url=base_url or "",
            settings=settings or {},
            from_environment=True,
        )
        loop.run(adding)

    def remove_provider(self, name: str) -> None:
        """Have the Host forget a provider, and its key. Chats that used it are kept."""
        loop.run(self._host.providers.remove(name))

    def add_server(
        self,
        url: str,
        model: str,
        *,
        context_window: int | None = None,
        sees_images: bool | None = None,
        key: str = "",
    ) -> None:
        """Add a model of an OpenAI-compatible server. What is not given is asked of the server."""
        loop.run(
            self._host.providers.add_server(
                url, model, window=context_window, sees_images=sees_images, key=key or ""
            )
        )

    def remove_server(self, url: str) -> None:
        """Have the Host forget a server's models, and its key. Chats that used it are kept."""
        loop.run(self._host.providers.remove(provider_at(url)))

    def close(self) -> None:
        """Disconnect. Running turns go on in the Host, and a later call connects again."""
        loop.run(self._host.close())

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _slash_command(line: str) -> str:
    if not line.strip("/ \n"):
        raise InputError("The command is empty. Try /compact.")
    return "/" + line.strip().removeprefix("/")
