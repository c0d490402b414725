"""Mistral's chat API, a stricter relative of Chat Completions, serving Mistral Small."""

import itertools
import re

from .completions import FUNCTION_CALL, TEXT, TOOL, Completions
from .refusals import Invalid, UnknownField
from .rules import NAME, check_unique, image_url
from .shapes import filled, nullable, require, tagged, text_or
from .stand_in import new_id

_CALL_ID = re.compile(r"[a-zA-Z0-9]{9}")
_IMAGE = {"image_url": text_or({"url": image_url, "detail?": str}, image_url)}
_SHOWN = text_or(filled(tagged("type", text=TEXT, image_url=_IMAGE)))
_THINKING = {"thinking": [tagged("type", text=TEXT)], "closed?": bool, "signature?": nullable(str)}
_CALL = {"id": _CALL_ID, "type?": {"function"}, "index?": int, "function": FUNCTION_CALL}
_MESSAGE = tagged(
    "role",
    system={"content": text_or([tagged("type", text=TEXT)])},
    user={"content": _SHOWN},
    assistant={
        "content?": nullable(text_or([tagged("type", text=TEXT, thinking=_THINKING)])),
        "tool_calls?": nullable([_CALL]),
        "prefix?": {False},
    },
    tool={"content": _SHOWN, "tool_call_id": _CALL_ID, "name?": NAME},
)
# These are the orders that Mistral's own validator, in `mistral-common`, allows.
_MAY_FOLLOW = {
    "system": {"system", "user", "assistant"},
    "user": {"system", "user", "assistant"},
    "assistant": {"user", "assistant", "tool"},
    "tool": {"user", "assistant", "tool"},
}


class Mistral(Completions):
    name = "mistral"
    key = "5tand1nAbCdEfGhIjKlMnOpQrStUvWxY"
    endpoint = "/v1/chat/completions"
    wrong_key = "Unauthorized"
    too_fast = "Rate limit exceeded"
    unanswered = "Not the same number of function calls and responses"
    unasked = "Unexpected tool call id {} in tool results"

    def fields(self):
        return {
            "messages": filled(_MESSAGE),
            "tools?": nullable([TOOL]),
            "tool_choice?": {"auto", "none", "any", "required"},
            "parallel_tool_calls?": bool,
            "max_tokens?": range(1, 262_145),
            "temperature?": object,
            "reasoning_effort?": {"none", "high"},
            "prompt_cache_key?": str,
        }

    def check(self, request):
        super().check(request)
        messages = request.body["messages"]
        roles = [message["role"] for message in messages]
        for first, then in itertools.pairwise(roles):
            require(
                then in _MAY_FOLLOW[first], "", f"Unexpected role '{then}' after role '{first}'"
            )
        require(roles[-1] in ("user", "tool"), "", "Expected last role User or Tool")
        for message in messages:
            calls = [call["id"] for call in message.get("tool_calls") or []]
            check_unique(calls, "Duplicate tool call id {} in assistant message")
            empty = message["role"] == "assistant" and not (calls or message.get("content"))
            require(not empty, "", "Assistant message must have either content or tool_calls")

    def reasons(self, body):
        return body.get("reasoning_effort") == "high"

    def reasoning(self, piece):
        return {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": piece}]}]}

    def call_id(self):
        return new_id("", 9)

    def status(self, refusal):
        return 422 if isinstance(refusal, Invalid) and refusal.path else refusal.status

    def error(self, refusal):
        if refusal.status == 401:
            return {"detail": refusal.message}
        message = refusal.message
        if self.status(refusal) == 422:
            kind = "extra_forbidden" if isinstance(refusal, UnknownField) else "value_error"
            place = ["body", *refusal.path.split(".")]
            message = {"detail": [{"type": kind, "loc": place, "msg": refusal.problem}]}
        kind = "rate_limited" if refusal.status == 429 else "invalid_request_error"
        return {"object": "error", "message": message, "type": kind, "param": None, "code": None}
