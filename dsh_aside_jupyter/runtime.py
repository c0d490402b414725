"""What one process shares: its notebook, and its connection to the Host."""

from __future__ import annotations

import os
import threading
import warnings
from typing import TYPE_CHECKING

from .config import DshAside, running_shell
from .host import loop
from .host.address import Address

if TYPE_CHECKING:
    from .conversation.api import Client, Session
    from .conversation.hub import Hub
    from .host.launcher import Launcher
    from .notebook.kernel import KernelNotebook

_lock = threading.Lock()
_key_checked: set[Hub] = set()
_hubs: dict[tuple[object, ...], Hub] = {}


def connect(url: str | None = None) -> Client:
    """Connect to the Host at `url` or at `DSH_ASIDE_URL`, or else to the embedded Host."""
    start_host_early(url)
    from .conversation.api import Client

    chosen = hub(url)
    connect_and_check_key(chosen)
    return Client(chosen)


def current_session() -> Session:
    """This notebook's main chat. Where there is no notebook, each process has a fresh one."""
    start_host_early()
    from .conversation.api import Session

    chat = hub().binding.chat
    connect_and_check_key(chat.hub)
    loop.run(chat.open())
    return Session(chat)


def connect_and_check_key(chosen: Hub) -> None:
    """For callers that see no chat, which is where a differing key is otherwise offered."""
    loop.run(chosen.connection.link())
    if chosen not in _key_checked and loop.run(chosen.providers.key_conflict()):
        warnings.warn(
            "The Host is using another DeepSeek key than DEEPSEEK_API_KEY. Run %dsh, which offers"
            " to restart the Host or to store this key.",
            stacklevel=3,
        )
    _key_checked.add(chosen)


def start_host_early(url: str | None = None) -> None:
    """Let an embedded Host boot while we import the rest of the package."""
    source, key = _choose_host(url)
    if not (isinstance(source, Address) or key in _hubs):
        # If it fails, it fails again for whoever connects, and they report it.
        loop.submit(source.address())


def hub(url: str | None = None) -> Hub:
    """The hub for the Host that the environment names now. It connects on first use."""
    source, key = _choose_host(url)
    with _lock:
        if key not in _hubs:
            from .conversation.hub import Hub
            from .host.connection import Connection

            for earlier in active_hubs():
                # The base URL has changed. The Host for the old one must let go of our chats.
                old = earlier.connection.launcher
                if old and not isinstance(source, Address) and old.host.home == source.host.home:
                    loop.submit(earlier.close())
            _hubs[key] = Hub(Connection(source, DshAside.instance().ca_file), notebook())
        return _hubs[key]


def _choose_host(url: str | None) -> tuple[Address | Launcher, tuple[object, ...]]:
    """The key has the process id, since a forked worker cannot use its parent's sockets."""
    settings = DshAside.instance()
    if url is None:
        url = os.environ.get("DSH_ASIDE_URL", "").strip() or None
    if url is not None:
        address = Address.parse(url)
        return address, (os.getpid(), address, settings.ca_file)
    from .host.embedded import EmbeddedHost
    from .host.launcher import Launcher

    host = EmbeddedHost()
    return Launcher(host, settings.idle_minutes * 60), (os.getpid(), host.name)


def active_hubs() -> list[Hub]:
    return [each for key, each in _hubs.items() if key[0] == os.getpid()]


def notebook() -> KernelNotebook | None:
    """The notebook of the running IPython shell, if there is one."""
    if not (shell := running_shell()):
        return None
    from .notebook.kernel import KernelNotebook

    return KernelNotebook.of(shell)
