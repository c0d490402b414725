"""The one line that stands for a folded tool call."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from ..probe.cutting import one_line
from .messages import ToolPart

_ID_OR_FENCE = re.compile(r" \(id [^)]*\)|^`{3,}\w*", re.MULTILINE)


def gist_of(call: ToolPart) -> str:
    """Its first argument in words or, for the agent's questions, each with its answer."""
    if (
        call.name in ("notebook_read_cell", "notebook_edit_cell", "notebook_run_cell")
        and call.result
    ):
        # Their argument is often a cell's id, which no front end shows.
        return one_line(_ID_OR_FENCE.sub("", call.result[:1000]), 200)
    try:
        arguments = json.loads(call.arguments)
        if call.name == "ask_user_question" and call.state == "done":
            return _answered(arguments["questions"], json.loads(call.result)["answers"])
    except (ValueError, LookupError, TypeError):
        return one_line(call.arguments, 200)
    return one_line(next(_strings(arguments), ""), 200)


def _answered(questions: list[dict[str, str]], answers: list[dict[str, object]]) -> str:
    given = {each["id"]: _strings([each["selected"], each.get("custom")]) for each in answers}
    lines = (f"{each['question']} → {', '.join(given[each['id']]) or '—'}" for each in questions)
    return one_line("; ".join(lines), 400)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
