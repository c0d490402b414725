"""The Chat Completions format, and two providers of it: Groq and OpenRouter."""

import json

from dsh_aside_jupyter.testing import Reasoning, ToolCall

from .refusals import UnknownField
from .rules import NAME, Turn, check_pairs, image_url, json_text, parameters
from .shapes import check, filled, nullable, require, tagged, text_or
from .stand_in import StandIn, event, new_id

TEXT = {"text": str}
TOOL = tagged(
    "type",
    function={
        "function": {"name": NAME, "description?": str, "parameters": parameters, "strict?": bool}
    },
)
FUNCTION_CALL = {"name": NAME, "arguments": json_text}

_PLAIN = {"content": text_or([tagged("type", text=TEXT)])}
_IMAGE = {"image_url": {"url": image_url, "detail?": {"auto", "low", "high"}}}


class Completions(StandIn):
    """A subclass gives `fields()`, and `reasoning(piece)`, the delta that carries reasoning."""

    endpoint = "/chat/completions"
    unanswered = "These tool calls are not followed by their tool messages: {}"
    unasked = "A tool message answers no preceding tool call: {}"

    def check(self, request):
        check(request.body, {"model": {self.model}, "stream?": bool, **self.fields()})
        turns = map(_turn, request.body["messages"])
        check_pairs(turns, unanswered=self.unanswered, unasked=self.unasked)

    def prompt(self, body):
        return [body.get("tools", []), *body["messages"]]

    def stream(self, request, steps):
        head = {"id": new_id("", 32), "object": "chat.completion.chunk", "model": self.model}
        for delta in self.deltas(steps):
            yield event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
        reason = "tool_calls" if isinstance(steps[-1], ToolCall) else "stop"
        read = len(request.raw) // 4
        usage = {"prompt_tokens": read, "completion_tokens": 9, "total_tokens": read + 9}
        ending = {"index": 0, "delta": {}, "finish_reason": reason}
        yield event({**head, "choices": [ending], "usage": usage})
        yield b"data: [DONE]\n\n"

    def deltas(self, steps):
        yield {"role": "assistant", "content": ""}
        for step in steps:
            if isinstance(step, Reasoning):
                yield from map(self.reasoning, step.pieces())
            elif not isinstance(step, ToolCall):
                yield from ({"content": piece} for piece in step.pieces())
        for index, call in enumerate(step for step in steps if isinstance(step, ToolCall)):
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            entry = {"index": index, "id": self.call_id(), "type": "function", "function": function}
            yield {"tool_calls": [entry]}

    def call_id(self):
        return new_id("call_", 24)


class Groq(Completions):
    """Serving Qwen 3.8, which reasons and sees images."""

    name = "groq"
    key = "gsk_standin0123456789abcdef0123456789"
    base = "/openai/v1"
    wrong_key = "Invalid API Key"
    too_fast = (
        "Rate limit reached for model `qwen/qwen3.8-27b` in organization `org_standin` service"
        " tier `on_demand` on tokens per minute (TPM): Limit 6000, Used 5000, Requested 1100."
        " Please try again in 1s."
    )

    def fields(self):
        return {
            **_shared_fields({"reasoning?": nullable(str)}, output_tokens=16_384),
            "reasoning_effort?": {"none", "default", "low", "medium", "high"},
            "reasoning_format?": {"hidden", "raw", "parsed"},
        }

    def reasons(self, body):
        return body.get("reasoning_effort") != "none"

    def reasoning(self, piece):
        return {"reasoning": piece}

    def error(self, refusal):
        error = {"message": refusal.message, "type": "invalid_request_error"}
        if isinstance(refusal, UnknownField):
            error["message"] = f"property '{refusal.path}' is unsupported"
        elif refusal.status == 401:
            error["code"] = "invalid_api_key"
        elif refusal.status == 429:
            error |= {"type": "tokens", "code": "rate_limit_exceeded"}
        return {"error": error}


class OpenRouter(Completions):
    """Serving Gemini 3, whose thought signatures travel in `reasoning_details`."""

    name = "openrouter"
    key = "sk-or-v1-stand-in-0123456789abcdef"
    base = "/api/v1"
    wrong_key = "User not found."
    too_fast = "Rate limit exceeded: limit_rpm. Limited to 20 requests per minute."

    def fields(self):
        common = {"id?": nullable(str), "format?": str, "index?": int}
        details = {
            "reasoning.text": {"text": str, "signature?": nullable(str), **common},
            "reasoning.encrypted": {"data": str, **common},
        }
        said = {"reasoning?": nullable(str), "reasoning_details?": [tagged("type", **details)]}
        return {
            **_shared_fields(said, output_tokens=65_536),
            "reasoning?": {"effort?": {"none", "minimal", "low", "medium", "high", "xhigh"}},
        }

    def check(self, request):
        super().check(request)
        messages = request.body["messages"]
        asked = max((at for at, m in enumerate(messages) if m["role"] == "user"), default=0)
        for at, message in enumerate(messages):
            given = [
                each["data"] for each in message.get("reasoning_details", []) if "data" in each
            ]
            due = [self.sign(call["id"]) for call in message.get("tool_calls", [])[:1]]
            require(given in (due, []), f"messages.{at}", "Corrupted thought signature.")
            missing = "Function call is missing a thought_signature."
            require(given == due or at < asked, f"messages.{at}", missing)

    def reasons(self, body):
        return body.get("reasoning", {}).get("effort") != "none"

    def stream(self, request, steps):
        yield b": OPENROUTER PROCESSING\n\n"
        yield from super().stream(request, steps)

    def deltas(self, steps):
        for delta in super().deltas(steps):
            match delta:
                case {"tool_calls": [{"index": 0, "id": call}]}:
                    detail = {"type": "reasoning.encrypted", "id": call, "data": self.sign(call)}
                    yield delta | _details(detail)
                case _:
                    yield delta

    def reasoning(self, piece):
        return {"reasoning": piece, **_details({"type": "reasoning.text", "text": piece})}

    def error(self, refusal):
        return {"error": {"message": refusal.message, "code": refusal.status}}


def _details(detail):
    return {"reasoning_details": [{**detail, "format": "google-gemini-v1", "index": 0}]}


def _shared_fields(reasoning, output_tokens):
    call = {"id": str, "type": {"function"}, "function": FUNCTION_CALL}
    message = tagged(
        "role",
        system=_PLAIN,
        developer=_PLAIN,
        user={"content": text_or(filled(tagged("type", text=TEXT, image_url=_IMAGE)))},
        assistant={
            "content?": nullable(_PLAIN["content"]),
            "tool_calls?": filled(call),
            **reasoning,
        },
        tool={**_PLAIN, "tool_call_id": str},
    )
    return {
        "messages": filled(message),
        "tools?": [TOOL],
        "tool_choice?": {"auto", "none", "required"},
        "parallel_tool_calls?": bool,
        "max_tokens?": range(1, output_tokens + 1),
        "max_completion_tokens?": range(1, output_tokens + 1),
        "temperature?": object,
        "store?": {False},
        "stream_options?": {"include_usage?": bool},
    }


def _turn(message):
    calls = [call["id"] for call in message.get("tool_calls") or []]
    results = [message["tool_call_id"]] if message["role"] == "tool" else []
    return Turn(message["role"], calls, results)
