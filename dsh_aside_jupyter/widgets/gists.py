"""The one line that stands for a folded tool call."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..conversation.messages import ToolPart
from ..text import one_line


def gist_of(call: ToolPart) -> str:
    """Its first argument in words or, for the agent's questions, each with its answer."""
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
