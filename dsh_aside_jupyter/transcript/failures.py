"""Saying why a model call failed, and what to do about it."""

from __future__ import annotations

import re

from ..errors import DISK_FULL
from ..host.wire import Ending, Failure
from ..probe.cutting import one_line

_ADVICE = {
    "AUTH": "Replace its key under Providers in %dsh.",
    "FORBIDDEN": "Check that its key may use this model, or replace the key under"
    " Providers in %dsh.",
    "MISSING_CREDENTIAL": "Enter its key under Providers in %dsh, or choose another model.",
    "INVALID_CREDENTIAL": "Enter its key again under Providers in %dsh.",
    "NOT_FOUND": "Check the model's name and the provider's address, or choose another model.",
    "QUOTA": "Add credit to the account, or choose another model.",
    "RATE_LIMIT": "Wait a little, then retry.",
    "CONTEXT_WINDOW_EXCEEDED": "Run /compact, or choose a model with a larger context window.",
    "CERTIFICATE": "Name the file of its certificate authority in SSL_CERT_FILE, then retry.",
    "TRANSPORT": "Check that the model's server can be reached, then retry.",
}
_ENDINGS = {
    "blocked": "DSH blocked this turn, as it does in an archived chat.",
    "interrupted": "The Host ended before this answer was complete.",
}


def explain(failure: Failure) -> str:
    """Our plugin has put the provider's name before its words, and has hidden the key."""
    if failure.message.startswith("ENOSPC"):
        return DISK_FULL
    if failure.code == "HOST":
        return failure.message
    # A log that was written without our plugin holds the words as they came.
    said = one_line(re.sub(r"\bsk-[\w*-]+", "[key]", failure.message), 700).rstrip(".")
    return f"{said}. {_ADVICE.get(failure.code, 'Retry, or choose another model.')}"


def explain_ending(ending: Ending) -> str | None:
    """What went wrong in a turn, if anything did."""
    return explain(ending.error) if ending.error else _ENDINGS.get(ending.kind)
