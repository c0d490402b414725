"""Anthropic's Messages API."""

import json
import re

from dsh_aside_jupyter.testing import Reasoning, ToolCall

from . import claude
from .claude import EFFORTS, TOOL_USE_ID, WORDS, Claude
from .rules import Turn, check_image, check_unique
from .shapes import check, filled, require, tagged, text_or
from .stand_in import StandIn, named_event, new_id

_EFFORT_BETA = "mid-conversation-output-config-2026-07-01"
_BETAS = {
    _EFFORT_BETA,
    "fine-grained-tool-streaming-2025-05-14",
    "inline-tools-2026-09-15",
    "interleaved-thinking-2025-05-14",
    "thinking-binding-controls-2026-08-01",
}
_ERRORS = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}


def _source(value, path):
    check(value, {"type": {"base64"}, "media_type": str, "data": str}, path)
    check_image(value["media_type"], value["data"], path)


_CACHE = {"cache_control?": {"type": {"ephemeral"}, "ttl?": {"5m", "1h"}}}
_TEXT = {"text": WORDS, **_CACHE}
_IMAGE = {"source": _source, **_CACHE}
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_RESULT = {
    "tool_use_id": TOOL_USE_ID,
    "content?": text_or([tagged("type", text=_TEXT, image=_IMAGE)]),
    "is_error?": bool,
    **_CACHE,
}
_SAID = tagged(
    "type",
    text=_TEXT,
    thinking={"thinking": str, "signature": str},
    tool_use={"id": TOOL_USE_ID, "name": _NAME, "input": dict, **_CACHE},
)
_ASKED = tagged("type", text=_TEXT, image=_IMAGE, tool_result=_RESULT)
_MESSAGE = tagged(
    "role",
    user={"content": text_or(filled(_ASKED), WORDS)},
    assistant={"content": text_or(filled(_SAID), WORDS)},
    system={
        "content": text_or([tagged("type", text=_TEXT)], WORDS),
        "output_config?": {"effort": EFFORTS},
    },
)
_TOOL = {
    "name": _NAME,
    "description?": str,
    "input_schema": claude.input_schema,
    "defer_loading?": bool,
    "eager_input_streaming?": bool,
    "strict?": bool,
    **_CACHE,
}


class Anthropic(Claude, StandIn):
    name = "anthropic"
    key = "sk-ant-api03-stand-in-0123456789abcdef"
    endpoint = "/v1/messages"
    wrong_key = "invalid x-api-key"
    too_fast = (
        "This request would exceed the rate limit for your organization of 30,000 input tokens"
        " per minute."
    )

    def credentials(self, key):
        return {"x-api-key": key}

    def check(self, request):
        body = request.body
        check(request.headers.get("anthropic-version"), {"2023-06-01"}, "anthropic-version")
        betas = re.findall(r"[^, ]+", request.headers.get("anthropic-beta", ""))
        check(betas, [_BETAS], "anthropic-beta")
        fields = {
            "model": {self.model},
            "max_tokens": self.output_tokens,
            "messages": filled(_MESSAGE),
            "system?": text_or([tagged("type", text=_TEXT)]),
            "tools?": [_TOOL],
            "tool_choice?": tagged("type", auto={}, none={}),
            "thinking?": dict,
            "output_config?": {"effort": EFFORTS},
            "metadata?": {"user_id?": str},
            "stream?": bool,
        }
        check(body, fields)
        self.check_thinking(body, body["max_tokens"], betas)
        check_unique([tool["name"] for tool in body.get("tools", [])], "Tool names repeat: {}")
        marks = json.dumps(body).count('"cache_control": {')
        require(marks <= 4, "", "A maximum of 4 blocks with cache_control may be provided")
        self._check_messages(body, betas)

    def _check_messages(self, body, betas):
        tools, system, *messages = self.prompt(body)
        for at, message in enumerate(messages):
            if message["role"] == "system":
                require(self.is_adaptive, f"messages.{at}", 'Unexpected role "system"')
                allowed = "output_config" not in message or _EFFORT_BETA in betas
                require(allowed, f"messages.{at}.output_config", "Extra inputs are not permitted")
            for block in _of_type("thinking", message["content"]):
                before = [tools, system, *messages[:at]]
                path = f"messages.{at}"
                self.check_signature(block["signature"], block["thinking"], before, body, path)
        turns = []
        for role, blocks in claude.merged(m for m in messages if m["role"] != "system"):
            claude.check_results_lead([block["type"] == "tool_result" for block in blocks])
            calls = [block["id"] for block in _of_type("tool_use", blocks)]
            results = [block["tool_use_id"] for block in _of_type("tool_result", blocks)]
            turns.append(Turn(role, calls, results))
        self.check_turns(turns)

    def prompt(self, body):
        messages = [{**m, "content": _blocks(m["content"])} for m in body["messages"]]
        return [_blocks(body.get("tools", [])), _blocks(body.get("system", [])), *messages]

    def reasons(self, body):
        return self.thinks(body)

    def stream(self, request, steps):
        message = {"id": new_id("msg_", 24), "type": "message", "role": "assistant", "content": []}
        usage = {"input_tokens": len(request.raw) // 4, "output_tokens": 1}
        yield named_event("message_start", message={**message, "model": self.model, "usage": usage})
        yield named_event("ping")
        for index, step in enumerate(steps):
            block, deltas = self._block(request, step)
            yield named_event("content_block_start", index=index, content_block=block)
            for delta in deltas:
                yield named_event("content_block_delta", index=index, delta=delta)
            yield named_event("content_block_stop", index=index)
        reason = "tool_use" if isinstance(steps[-1], ToolCall) else "end_turn"
        yield named_event(
            "message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 9}
        )
        yield named_event("message_stop")

    def _block(self, request, step):
        if isinstance(step, ToolCall):
            block = {"type": "tool_use", "id": new_id("toolu_", 24), "name": step.name, "input": {}}
            return block, [{"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}]
        kind = "thinking" if isinstance(step, Reasoning) else "text"
        deltas = [{"type": f"{kind}_delta", kind: piece} for piece in step.pieces()]
        if kind == "thinking":
            signature = self.signature(step.text, self.prompt(request.body))
            deltas.append({"type": "signature_delta", "signature": signature})
        return {"type": kind, kind: ""}, deltas

    def error(self, refusal):
        kind = _ERRORS.get(refusal.status, "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": refusal.message}}


def _blocks(content):
    """Content in its long form, without the cache marks, which move from request to request."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [{k: v for k, v in block.items() if k != "cache_control"} for block in content]


def _of_type(kind, blocks):
    return [block for block in blocks if block["type"] == kind]
