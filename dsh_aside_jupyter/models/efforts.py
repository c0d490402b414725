"""Where DSH's catalogue and a provider disagree about reasoning efforts."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..host.wire import Json

_REASONS_UNASKED = re.compile(r"claude-[a-z]+-5")


def needed_effort(provider: str, model: str) -> str | None:
    """The effort to send when the user has chosen none.

    These models bind their reasoning to the conversation before it. DSH's library tells Bedrock to
    drop what a compaction has made stale only in a request that names an effort.
    """
    return "high" if provider == "amazon-bedrock" and _REASONS_UNASKED.search(model) else None


def azure_overrides(efforts_by_model: Mapping[str, list[str]]) -> Json:
    """GPT-5.1 and later refuse `minimal`, which the catalogue offers and DSH uses for titles."""
    return {
        model: {
            "reasoningEfforts": {each: each for each in efforts if each not in ("off", "minimal")}
        }
        for model, efforts in efforts_by_model.items()
        if "minimal" in efforts and re.match(r"gpt-(?:5\.|[6-9])", model)
    }
