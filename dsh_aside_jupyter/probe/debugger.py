"""Keeping our threads running while the user's are stopped at a breakpoint."""

from __future__ import annotations

import threading


def hide_from_debugger(thread: threading.Thread) -> None:
    """Call it before the thread starts. These are the marks that debugpy gives its own threads."""
    vars(thread).update(pydev_do_not_trace=True, is_pydev_daemon_thread=True)
