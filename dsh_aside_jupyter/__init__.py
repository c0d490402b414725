"""DeepSeek Harness in Jupyter, with three ways to ask on the side."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import (
    DshError,
    HostError,
    HostUnavailable,
    InputError,
    ModelError,
    NoModelError,
    PluginMissing,
    ReplyTimeout,
)
from .version import __version__ as __version__

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .api import Aside, Client, Session, Thread
    from .chat.anchor import Anchor
    from .chat.asking.reply import Answer, Reply
    from .ipython.runtime import connect, current_session
    from .ipython.settings import DshAside
    from .ipython.widget import Chat
    from .transcript.messages import Message

__all__ = [
    "Anchor",
    "Answer",
    "Aside",
    "Chat",
    "Client",
    "DshAside",
    "DshError",
    "HostError",
    "HostUnavailable",
    "InputError",
    "Message",
    "ModelError",
    "NoModelError",
    "PluginMissing",
    "Reply",
    "ReplyTimeout",
    "Session",
    "Thread",
    "connect",
    "current_session",
]

# Imported on first use, so that loading the extension costs a kernel next to nothing.
_MODULES = {
    "Anchor": "chat.anchor",
    "Answer": "chat.asking.reply",
    "Aside": "api",
    "Chat": "ipython.widget",
    "Client": "api",
    "DshAside": "ipython.settings",
    "Message": "transcript.messages",
    "Reply": "chat.asking.reply",
    "Session": "api",
    "Thread": "api",
    "connect": "ipython.runtime",
    "current_session": "ipython.runtime",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: InteractiveShell) -> None:
    from .ipython.magics import load

    load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from .ipython.magics import unload

    unload(shell)
