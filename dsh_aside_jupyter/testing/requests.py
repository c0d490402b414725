"""A request as the scripted model received it, in either provider format."""

from __future__ import annotations

import json
import threading
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Request:
    path: str
    body: dict[str, Any] = field(repr=False)
    key: str = field(repr=False)
    query: str = ""
    #: Set when the Host hangs up before the answer is complete.
    abandoned: threading.Event = field(default_factory=threading.Event, repr=False)

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.body["messages"])

    @property
    def tools(self) -> list[str]:
        """The names of the declared tools."""
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def text(self) -> str:
        """The text of the system prompt and of every message, tool results included."""
        return _text([self.body.get("system"), self.messages])

    @property
    def tail(self) -> str:
        """The text that follows the last assistant message: what the model is to answer."""
        messages = self.messages
        roles = [message["role"] for message in messages]
        start = max((at + 1 for at, role in enumerate(roles) if role == "assistant"), default=0)
        return _text([message for message in messages[start:] if message["role"] != "system"])

    @property
    def is_title(self) -> bool:
        """Whether DSH is asking for a session title rather than an answer."""
        return "Generate the session title" in self.tail

    def __contains__(self, text: str) -> bool:
        """Whether `text` occurs anywhere in the body."""
        return json.dumps(text)[1:-1] in json.dumps(self.body)


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text(content.get("text") or content.get("content"))
    return content if isinstance(content, str) else ""
