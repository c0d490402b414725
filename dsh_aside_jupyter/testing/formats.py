"""The two streaming formats that DSH's providers speak, as server-sent events."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from .script import Reasoning, ToolCall


@dataclass(frozen=True)
class Tokens:
    fresh: int
    cached: int
    output: int


class Messages:
    """The Anthropic Messages format, which the DeepSeek route uses."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._index = -1
        self._open: str | None = None

    def start(self) -> str:
        message = {"id": "msg", "role": "assistant", "model": self._model, "usage": {}}
        return self._event("message_start", message=message)

    def text(self, kind: type, piece: str) -> str:
        name = "thinking" if kind is Reasoning else "text"
        opening = "" if self._open == name else self._begin({"type": name, name: ""})
        return opening + self._delta({"type": f"{name}_delta", name: piece})

    def tool_call(self, call: ToolCall) -> str:
        opening = self._begin({"type": "tool_use", "id": call.id, "name": call.name, "input": {}})
        arguments = json.dumps(call.arguments)
        return opening + self._delta({"type": "input_json_delta", "partial_json": arguments})

    def finish(self, tokens: Tokens, *, called_tool: bool) -> str:
        usage = {
            "input_tokens": tokens.fresh,
            "cache_read_input_tokens": tokens.cached,
            "output_tokens": tokens.output,
        }
        delta = {"stop_reason": "tool_use" if called_tool else "end_turn"}
        ending = self._event("message_delta", delta=delta, usage=usage)
        return self._end() + ending + self._event("message_stop")

    def _begin(self, block: dict[str, Any]) -> str:
        closing = self._end()
        self._index += 1
        self._open = block["type"]
        return closing + self._event("content_block_start", index=self._index, content_block=block)

    def _delta(self, delta: dict[str, str]) -> str:
        return self._event("content_block_delta", index=self._index, delta=delta)

    def _end(self) -> str:
        return self._event("content_block_stop", index=self._index) if self._open else ""

    @staticmethod
    def _event(name: str, **fields: object) -> str:
        return f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n"


class ChatCompletions:
    """The OpenAI format, which local servers use."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._calls = 0

    def start(self) -> str:
        return self._chunk({"role": "assistant", "content": ""})

    def text(self, kind: type, piece: str) -> str:
        return self._chunk({"reasoning_content" if kind is Reasoning else "content": piece})

    def tool_call(self, call: ToolCall) -> str:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        entry = {"index": self._calls, "id": call.id, "type": "function", "function": function}
        self._calls += 1
        return self._chunk({"tool_calls": [entry]})

    def finish(self, tokens: Tokens, *, called_tool: bool) -> str:
        usage = {
            "prompt_tokens": tokens.fresh + tokens.cached,
            "prompt_tokens_details": {"cached_tokens": tokens.cached},
            "completion_tokens": tokens.output,
            "total_tokens": tokens.fresh + tokens.cached + tokens.output,
        }
        reason = "tool_calls" if called_tool else "stop"
        return self._chunk({}, reason, usage=usage) + "data: [DONE]\n\n"

    def whole(self, text: str) -> dict[str, Any]:
        """The answer to a request that did not ask for a stream."""
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": "stop",
        }
        return {
            "id": "chatcmpl",
            "object": "chat.completion",
            "created": 0,
            "model": self._model,
            "choices": [choice],
        }

    def _chunk(self, delta: dict[str, Any], reason: str | None = None, **fields: object) -> str:
        chunk = {
            "id": "chatcmpl",
            "object": "chat.completion.chunk",
            "created": 0,
            "model": self._model,
            "choices": [{"index": 0, "delta": delta, "finish_reason": reason}],
            **fields,
        }
        return f"data: {json.dumps(chunk)}\n\n"
