"""The pi-messages protocol, in which the Radius gateway takes pi's own transcript.

Its only reference is the set of types in pi's library, so the shapes follow those. The gateway
passes a request on to a model's provider, whose rules for tools and signatures then apply.
"""

import json

from dsh_aside_jupyter.testing import Reasoning, ToolCall

from .rules import NAME, Turn, check_image, check_pairs, parameters
from .shapes import check, filled, require, tagged, text_or
from .stand_in import StandIn, event, new_id

_CODES = {401: "unauthorized", 404: "not_found", 429: "rate_limited"}
_TEXT = {"text": str, "textSignature?": str}


def _shown(value, path):
    check(value, tagged("type", text=_TEXT, image={"data": str, "mimeType": str}), path)
    if value["type"] == "image":
        check_image(value["mimeType"], value["data"], path)


_SAID = tagged(
    "type",
    text=_TEXT,
    thinking={"thinking": str, "thinkingSignature?": str, "redacted?": bool},
    toolCall={"id": str, "name": NAME, "arguments": dict, "thoughtSignature?": str},
)
_MESSAGE = tagged(
    "role",
    system={
        "content": text_or([tagged("type", text=_TEXT)]),
        "toolsAdded?": [{"name": NAME, "description": str, "parameters": parameters}],
        "toolsRemoved?": [{"name": NAME}],
        "timestamp": int,
    },
    user={"content": text_or(filled(_shown)), "timestamp": int},
    assistant={
        "content": [_SAID],
        "api": str,
        "provider": str,
        "model": str,
        "responseId?": str,
        "usage": dict,
        "stopReason": {"stop", "length", "toolUse", "error", "aborted"},
        "timestamp": int,
    },
    toolResult={
        "toolCallId": str,
        "toolName": NAME,
        "content": [_shown],
        "isError": bool,
        "timestamp": int,
    },
)
_OPTIONS = {
    "maxTokens?": range(1, 64_001),
    "temperature?": object,
    "reasoning?": {"minimal", "low", "medium", "high", "xhigh", "max"},
    "cacheRetention?": {"none", "short", "long"},
    "sessionId?": str,
    "toolChoice?": {"auto", "none", "required"},
}


class Radius(StandIn):
    name = "radius"
    key = "radius-stand-in-0123456789abcdef"
    base = "/v1"
    endpoint = "/messages"
    wrong_key = "Invalid API key"
    too_fast = "Too many requests in this minute"

    def check(self, request):
        context = {"messages": filled(_MESSAGE)}
        check(request.body, {"model": {self.model}, "context": context, "options": _OPTIONS})
        messages = self.prompt(request.body)
        check_pairs(
            map(_turn, messages),
            unanswered="These tool calls have no result: {}",
            unasked="A tool result answers no call: {}",
        )
        for at, message in enumerate(messages):
            # The gateway drops the reasoning of other models, so only its own is checked.
            if (message.get("provider"), message.get("model")) == (self.name, self.model):
                for block in message["content"]:
                    if block["type"] == "thinking":
                        signed = block.get("thinkingSignature") == self.sign(block["thinking"])
                        require(signed, f"context.messages.{at}", "Invalid thinking signature")

    def prompt(self, body):
        return body["context"]["messages"]

    def reasons(self, body):
        return "reasoning" in body["options"]

    def stream(self, request, steps):
        yield event({"type": "start"})
        for index, step in enumerate(steps):
            if isinstance(step, ToolCall):
                call = {"id": new_id("toolu_", 24), "name": step.name, "arguments": step.arguments}
                kind, pieces = "toolcall", [json.dumps(step.arguments)]
                start = {"id": call["id"], "toolName": step.name}
                end = {"toolCall": {"type": "toolCall", **call}}
            else:
                kind, pieces, start, end = "text", step.pieces(), {}, {"content": step.text}
            if isinstance(step, Reasoning):
                kind = "thinking"
                end["contentSignature"] = self.sign(step.text)
            yield event({"type": f"{kind}_start", "contentIndex": index, **start})
            for piece in pieces:
                yield event({"type": f"{kind}_delta", "contentIndex": index, "delta": piece})
            yield event({"type": f"{kind}_end", "contentIndex": index, **end})
        read = len(request.raw) // 4
        tokens = {"input": read, "output": 9, "cacheRead": 0, "cacheWrite": 0}
        usage = {**tokens, "totalTokens": read + 9, "cost": dict.fromkeys([*tokens, "total"], 0)}
        reason = "toolUse" if isinstance(steps[-1], ToolCall) else "stop"
        yield event({"type": "done", "reason": reason, "usage": usage})

    def error(self, refusal):
        code = _CODES.get(refusal.status, "invalid_request")
        return {"error": {"message": refusal.message, "code": code}}


def _turn(message):
    if message["role"] == "toolResult":
        return Turn("tool", results=[message["toolCallId"]])
    said = message["content"] if message["role"] == "assistant" else []
    return Turn(message["role"], [block["id"] for block in said if block["type"] == "toolCall"])
