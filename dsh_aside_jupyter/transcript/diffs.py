"""Edits as diffs: lines that begin with `+`, `-` or a space."""

from __future__ import annotations

import difflib
import json

from ..host.wire import Json

#: The arguments that hold the old text and the new.
_CHANGED_TEXT = {
    "write": ("", "content"),
    "edit": ("old_string", "new_string"),
    "notebook_insert_cell": ("", "source"),
    "notebook_edit_cell": ("old_text", "new_text"),
}
_CONTEXT_LINES = 3
# Matching lines takes time that grows faster than their number.
_MATCHED_LINES = 2000


def diff(before: str, after: str) -> list[str]:
    old, new = before.splitlines(), after.splitlines()
    if old == new:
        return [f" {line}" for line in new]
    # A small edit of a long file leaves little to match.
    same = max(0, _same_at_start(old, new) - _CONTEXT_LINES)
    old, new = old[same:], new[same:]
    same = max(0, _same_at_start(old[::-1], new[::-1]) - _CONTEXT_LINES)
    old, new = old[: len(old) - same], new[: len(new) - same]
    if len(old) + len(new) > _MATCHED_LINES:
        return [f"-{line}" for line in old] + [f"+{line}" for line in new]
    _, _, _, *lines = difflib.unified_diff(old, new, n=_CONTEXT_LINES, lineterm="")
    return [" ⋯" if line.startswith("@@") else line for line in lines]


def _same_at_start(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def change_of(tool: str, arguments: str, hunks: list[Json]) -> list[str]:
    """What a tool call changed, as DSH reports it, or else what it set out to change."""
    if hunks:
        return [line for hunk in hunks for line in diff(hunk.get("oldText") or "", hunk["newText"])]
    if tool not in _CHANGED_TEXT:
        return []
    given = _parsed(arguments) or {}
    old, new = (given.get(name, "") for name in _CHANGED_TEXT[tool])
    return diff(old, new) if isinstance(old, str) and isinstance(new, str) else []


def argument_lines(tool: str, arguments: str, *, beside_diff: bool) -> list[str]:
    """Each argument by its name, but for those whose text a diff shows."""
    if (given := _parsed(arguments)) is None:
        return [arguments] if arguments else []
    in_diff = _CHANGED_TEXT.get(tool, ()) if beside_diff else ()
    return [
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in given.items()
        if not (name and name in in_diff)
    ]


def _parsed(arguments: str) -> Json | None:
    """None if the model did not write a JSON object, or has not finished."""
    try:
        given = json.loads(arguments)
    except ValueError:
        return None
    return given if isinstance(given, dict) else None
