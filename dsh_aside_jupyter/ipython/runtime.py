"""What one process shares: its notebook, and its connection to the Host."""

from __future__ import annotations

import os
import threading
import warnings
from typing import TYPE_CHECKING

from ..host import loop
from ..host.address import Address
from .settings import DshAside, running_shell

if TYPE_CHECKING:
    from ..api import Client, Session
    from ..chat.session import NotebookSession
    from ..chat.workspace import HostClient
    from ..host.launcher import Launcher
    from ..notebook.notebook import Notebook

_lock = threading.Lock()
_key_checked: set[HostClient] = set()
_sessions: dict[tuple[object, ...], NotebookSession] = {}


def connect(url: str | None = None) -> Client:
    """Connect to the Host at `url` or at `DSH_ASIDE_URL`, or else to the embedded Host."""
    start_host_early(url)
    from ..api import Client

    chosen = notebook_session(url)
    connect_and_check_key(chosen.host)
    return Client(chosen)


def current_session() -> Session:
    """This notebook's main chat. Where there is no notebook, each process has a fresh one."""
    start_host_early()
    from ..api import Session

    chosen = notebook_session()
    chat = chosen.chat
    connect_and_check_key(chat.host)
    loop.run(chat.open())
    return Session(chosen, chat)


def connect_and_check_key(host: HostClient) -> None:
    """For callers that see no chat, which is where a differing key is otherwise offered."""
    loop.run(host.connection.link())
    if host not in _key_checked and loop.run(host.providers.key_conflict()):
        warnings.warn(
            "The Host is using another DeepSeek key than DEEPSEEK_API_KEY. Run %dsh, which offers"
            " to restart the Host or to store this key.",
            stacklevel=3,
        )
    _key_checked.add(host)


def start_host_early(url: str | None = None) -> None:
    """Let an embedded Host boot while we import the rest of the package."""
    source, key = _choose_host(url)
    if not (isinstance(source, Address) or key in _sessions):
        # If it fails, it fails again for whoever connects, and they report it.
        loop.submit(source.address())


def notebook_session(url: str | None = None) -> NotebookSession:
    """This process's notebook session, on the Host that the environment names now."""
    source, key = _choose_host(url)
    with _lock:
        if key not in _sessions:
            from ..chat.session import NotebookSession
            from ..chat.workspace import HostClient
            from ..host.connection import Connection

            for earlier in active_sessions():
                # The base URL has changed. The Host for the old one must let go of our chats.
                old = earlier.host.connection.launcher
                if old and not isinstance(source, Address) and old.host.home == source.host.home:
                    loop.submit(earlier.host.close())
            settings = DshAside.instance()
            host = HostClient(Connection(source, settings.ca_file))
            _sessions[key] = NotebookSession(host, settings, notebook())
        return _sessions[key]


def _choose_host(url: str | None) -> tuple[Address | Launcher, tuple[object, ...]]:
    """The key has the process id, since a forked worker cannot use its parent's sockets."""
    settings = DshAside.instance()
    if url is None:
        url = os.environ.get("DSH_ASIDE_URL", "").strip() or None
    if url is not None:
        address = Address.parse(url)
        return address, (os.getpid(), address, settings.ca_file)
    from ..host.embedded import EmbeddedHost
    from ..host.launcher import Launcher

    host = EmbeddedHost()
    return Launcher(host, settings.idle_minutes * 60), (os.getpid(), host.name)


def active_sessions() -> list[NotebookSession]:
    return [each for key, each in _sessions.items() if key[0] == os.getpid()]


def notebook() -> Notebook | None:
    """The notebook of the running IPython shell, if there is one."""
    if not (shell := running_shell()):
        return None
    from .inspector import notebook_of

    return notebook_of(shell)
