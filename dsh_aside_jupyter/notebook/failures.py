"""Reporting that we could not read a cell or an output, without disturbing the user's code."""

from __future__ import annotations

import logging

_log = logging.getLogger("dsh_aside_jupyter")
_MESSAGE = "A cell or one of its outputs could not be recorded."


def report(error: Exception) -> str:
    """Log the error, and return the note that takes the place of what was lost."""
    # The root logger's handlers, and Python's last resort, would print into the running cell. So
    # it is an error only for the handlers on our own logger, and otherwise a debug message.
    details = type(error), error, error.__traceback__
    record = _log.makeRecord(_log.name, logging.ERROR, __file__, 0, _MESSAGE, (), details)
    for handler in _log.handlers:
        handler.handle(record)
    if not _log.handlers:
        _log.debug(_MESSAGE, exc_info=error)
    return f"[some output could not be recorded: {type(error).__name__}]"
