"""Edits as diffs: lines that begin with `+`, `-` or a space."""

from __future__ import annotations

import difflib
import json

from ..host.wire import Json

_CONTEXT_LINES = 3
# Matching lines takes time that grows faster than their number.
_MATCHED_LINES = 2000


def diff(before: str, after: str) -> list[str]:
    old, new = before.splitlines(), after.splitlines()
    if old == new:
        return [f" {line}" for line in new]
    if len(old) + len(new) > _MATCHED_LINES:
        return [f"-{line}" for line in old] + [f"+{line}" for line in new]
    _, _, _, *lines = difflib.unified_diff(old, new, n=_CONTEXT_LINES, lineterm="")
    return [" ⋯" if line.startswith("@@") else line for line in lines]


def change_of(tool: str, arguments: str, hunks: list[Json]) -> list[str]:
    """What a tool call changed, as DSH reports it, or else what it set out to change."""
    if hunks:
        return [line for hunk in hunks for line in diff(hunk.get("oldText") or "", hunk["newText"])]
    if not tool.endswith(("write", "edit", "_cell")):
        return []
    try:
        given = json.loads(arguments)
    except ValueError:
        return []
    match given:
        case {"old_string": str(old), "new_string": str(new)} | {
            "old_text": str(old),
            "new_text": str(new),
        }:
            return diff(old, new)
        case {"content": str(new)} | {"source": str(new)}:
            return diff("", new)
    return []
