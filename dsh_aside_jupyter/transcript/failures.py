"""Saying why a model call failed, and what to do about it."""

from __future__ import annotations

import re

from ..errors import DISK_FULL
from ..host.deepseek import kernel_key
from ..host.wire import Ending, Failure
from ..probe.cutting import one_line

# A provider's words are left out of these, since they often repeat the key.
_WHOLE = {
    "AUTH": "The provider rejected the API key. Enter a valid one under Providers in %dsh, or"
    " correct DEEPSEEK_API_KEY and run `dsh-aside stop`.",
    "MISSING_CREDENTIAL": "This model's provider has no API key. Enter one under Providers in"
    " %dsh, or choose another model.",
    "INVALID_CREDENTIAL": "The API key holds characters that no key has. Enter it again under"
    " Providers in %dsh.",
}
_ADVICE = {
    "QUOTA": "Add credit to the account, or choose another model.",
    "RATE_LIMIT": "Wait a little, then retry.",
    "CONTEXT_WINDOW_EXCEEDED": "Run /compact, or choose a model with a larger context window.",
    "TRANSPORT": "Check that the model's server can be reached, then retry.",
}
_ENDINGS = {
    "blocked": "DSH blocked this turn, as it does in an archived chat.",
    "interrupted": "The Host ended before this answer was complete.",
}


def explain(failure: Failure) -> str:
    if failure.code in _WHOLE:
        return _WHOLE[failure.code]
    if failure.message.startswith("ENOSPC"):
        return DISK_FULL
    if failure.code == "HOST":
        return failure.message
    said = (
        failure.message.replace(key, "[key]") if len(key := kernel_key()) > 5 else failure.message
    )
    said = one_line(re.sub(r"\bsk-[\w*-]+", "[key]", said), 300).rstrip(".")
    status = f" ({failure.status})" if failure.status else ""
    return f"The model call failed{status}: {said}. {_ADVICE.get(failure.code, '')}".rstrip()


def explain_ending(ending: Ending) -> str | None:
    """What went wrong in a turn, if anything did."""
    return explain(ending.error) if ending.error else _ENDINGS.get(ending.kind)
