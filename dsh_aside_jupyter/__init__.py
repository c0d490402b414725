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

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .config import DshAside
    from .conversation.anchor import Anchor
    from .conversation.api import Aside, Client, Session, Thread
    from .conversation.messages import Message
    from .conversation.reply import Answer, Reply
    from .runtime import connect, current_session
    from .widgets.chat import Chat

__version__ = "0.1.0"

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
    "Anchor": "conversation.anchor",
    "Answer": "conversation.reply",
    "Aside": "conversation.api",
    "Chat": "widgets.chat",
    "Client": "conversation.api",
    "DshAside": "config",
    "Message": "conversation.messages",
    "Reply": "conversation.reply",
    "Session": "conversation.api",
    "Thread": "conversation.api",
    "connect": "runtime",
    "current_session": "runtime",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: InteractiveShell) -> None:
    from .magics import load

    load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from .magics import unload

    unload(shell)
