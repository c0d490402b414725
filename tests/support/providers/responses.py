"""The Responses API, at OpenAI and on Azure, serving GPT-5.2."""

import json
import re

from dsh_aside_jupyter.testing import Reasoning, ToolCall

from .refusals import Invalid, Refusal, UnknownField
from .rules import NAME, Turn, check_pairs, check_unique, image_url, parameters, subschemas
from .shapes import check, filled, nullable, require, tagged, text_or
from .stand_in import StandIn, named_event, new_id

_ENCRYPTED = "reasoning.encrypted_content"
_SHORT = re.compile(r".{1,64}")
_STATUS = {"status?": {"in_progress", "completed", "incomplete"}}
_INPUT = tagged(
    "type",
    input_text={"text": str},
    input_image={"image_url": image_url, "detail?": {"auto", "low", "high"}},
)


def _id(prefix):
    return re.compile(rf"(?=.{{1,64}}$){prefix}[a-zA-Z0-9_-]*")


_ASKED = {"type?": str, "content": text_or([_INPUT])}
_SAID = {
    "type?": str,
    "id?": _id("msg"),
    "content": text_or([tagged("type", output_text={"text": str, "annotations?": list})]),
    "phase?": {"commentary", "final_answer"},
    **_STATUS,
}
_MESSAGE = tagged("role", system=_ASKED, developer=_ASKED, user=_ASKED, assistant=_SAID)
_OTHER_ITEM = tagged(
    "type",
    reasoning={
        "id": _id("rs"),
        "summary": [tagged("type", summary_text={"text": str})],
        "encrypted_content?": nullable(str),
    },
    function_call={"id?": _id("fc"), "call_id": _SHORT, "name": NAME, "arguments": str, **_STATUS},
    function_call_output={"call_id": _SHORT, "output": text_or([_INPUT]), **_STATUS},
)


def _item(value, path):
    check(value, dict, path)
    check(value, _MESSAGE if value.get("type", "message") == "message" else _OTHER_ITEM, path)


def _tool(tool, path):
    fields = {"name": NAME, "description?": str, "parameters": parameters, "strict?": bool}
    check(tool, tagged("type", function=fields), path)
    for where, schema in subschemas(tool["parameters"], f"{path}.parameters"):
        require(schema.get("type") != "array" or "items" in schema, where, "Array lacks items")
        if tool.get("strict") and schema.get("type") == "object":
            closed = schema.get("additionalProperties") is False
            whole = set(schema.get("required", [])) == set(schema.get("properties", {}))
            require(closed and whole, where, "A strict object requires all its fields, and no more")


class OpenAI(StandIn):
    name = "openai"
    key = "sk-proj-stand-in-0123456789abcdef"
    base = "/v1"
    endpoint = "/responses"
    wrong_key = "Incorrect API key provided"
    too_fast = (
        "Rate limit reached for gpt-5.2 in organization org-standin on tokens per min (TPM): Limit"
        " 30000, Used 29000, Requested 1500. Please try again in 1s."
    )

    def __init__(self, model):
        super().__init__(model)
        # For each reasoning item that was given out, the id of the item that came next.
        self._followers = {}

    def check(self, request):
        fields = {
            "model": {self.model},
            "input": filled(_item),
            "instructions?": str,
            "tools?": [_tool],
            "tool_choice?": {"auto", "none", "required"},
            "parallel_tool_calls?": bool,
            "max_output_tokens?": range(16, 128_001),
            "reasoning?": {
                # Only the first GPT-5 models take `minimal`.
                "effort?": {"none", "low", "medium", "high", "xhigh"},
                "summary?": {"auto", "concise", "detailed"},
            },
            "include?": [{_ENCRYPTED}],
            "prompt_cache_key?": _SHORT,
            "prompt_cache_retention?": {"in_memory", "24h"},
            "store?": bool,
            "stream?": bool,
        }
        check(request.body, fields)
        items = request.body["input"]
        check_unique([item["id"] for item in items if "id" in item], "Duplicate item with id {}")
        self._check_reasoning(items)
        check_pairs(
            map(_turn, items),
            unanswered="No tool output found for function call {}.",
            unasked="No tool call found for function call output with call_id {}.",
        )

    def _check_reasoning(self, items):
        ids = [item.get("id") for item in items]
        for at, item in enumerate(items):
            if item.get("type") != "reasoning":
                continue
            if not item.get("encrypted_content"):
                raise Refusal(404, f"Item with id '{ids[at]}' not found. It was not stored.")
            verified = item["encrypted_content"] == self.sign(ids[at])
            require(verified, f"input.{at}", "The encrypted content could not be verified.")
            followed = ids[at + 1 : at + 2] == [self._followers[ids[at]]]
            require(followed, f"input.{at}", "It was provided without its required following item.")
        for reasoning, follower in self._followers.items():
            alone = follower in ids and reasoning not in ids
            require(not alone, "input", f"'{follower}' was provided without its reasoning item.")

    def prompt(self, body):
        return [body.get("tools", []), body.get("instructions"), *body["input"]]

    def reasons(self, body):
        return body.get("reasoning", {}).get("effort", "none") != "none"

    def stream(self, request, steps):
        response = {"id": new_id("resp_", 50), "object": "response", "model": self.model}
        yield named_event("response.created", response={**response, "status": "in_progress"})
        output = [self._output(request.body, step) for step in steps]
        for at, (step, item) in enumerate(zip(steps, output, strict=True)):
            if isinstance(step, ToolCall):
                empty, kind = {"arguments": ""}, "function_call_arguments"
            elif isinstance(step, Reasoning):
                empty, kind = {"summary": [], "encrypted_content": None}, "reasoning_summary_text"
                self._followers[item["id"]] = output[at + 1]["id"]
            else:
                empty, kind = {"content": []}, "output_text"
            yield named_event("response.output_item.added", output_index=at, item=item | empty)
            for piece in [item["arguments"]] if isinstance(step, ToolCall) else step.pieces():
                place = {"output_index": at, "item_id": item["id"]}
                yield named_event(f"response.{kind}.delta", delta=piece, **place)
            yield named_event("response.output_item.done", output_index=at, item=item)
        read = len(request.raw) // 4
        usage = {"input_tokens": read, "output_tokens": 9, "total_tokens": read + 9}
        response |= {"status": "completed", "output": output, "usage": usage}
        yield named_event("response.completed", response=response)

    def _output(self, body, step):
        if isinstance(step, ToolCall):
            call = {"type": "function_call", "id": new_id("fc_", 50), "name": step.name}
            return call | {"call_id": new_id("call_", 24), "arguments": json.dumps(step.arguments)}
        if isinstance(step, Reasoning):
            item = {"type": "reasoning", "id": new_id("rs_", 50)}
            encrypted = self.sign(item["id"]) if self._encrypts(body) else None
            summary = [{"type": "summary_text", "text": step.text}]
            return item | {"summary": summary, "encrypted_content": encrypted}
        content = [{"type": "output_text", "text": step.text, "annotations": []}]
        return {
            "type": "message",
            "id": new_id("msg_", 50),
            "role": "assistant",
            "content": content,
        }

    def _encrypts(self, body):
        return True

    def error(self, refusal):
        error = {"message": refusal.message, "type": "invalid_request_error", "param": None}
        error["code"] = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(refusal.status)
        if refusal.status == 429:
            error["type"] = "tokens"
        if isinstance(refusal, Invalid):
            error["param"] = refusal.path or None
        if isinstance(refusal, UnknownField):
            error |= {
                "message": f"Unknown parameter: '{refusal.path}'.",
                "code": "unknown_parameter",
            }
        return {"error": error}


class Azure(OpenAI):
    name = "azure"
    key = "5tand1n0123456789abcdef0123456789abcdef"
    base = "/openai/v1"
    wrong_key = "Access denied due to invalid subscription key or wrong API endpoint."
    too_fast = (
        "Requests to the Responses_Create Operation have exceeded token rate limit of your current"
        " OpenAI S0 pricing tier. Please retry after 1 second. Please go here:"
        " https://aka.ms/oai/quotaincrease if you would like to further increase the default rate"
        " limit."
    )

    def credentials(self, key):
        return {"api-key": key}

    def check(self, request):
        check(request.query, {"api-version?": {"v1", "preview"}}, "query")
        super().check(request)

    def _encrypts(self, body):
        return _ENCRYPTED in body.get("include", [])

    def error(self, refusal):
        # Azure's gateway answers these two itself, before the model's service sees the request.
        if refusal.status in (401, 429):
            return {"error": {"code": str(refusal.status), "message": refusal.message}}
        return super().error(refusal)


def _turn(item):
    # Calls and results are all items of their own here, so neither ends a round.
    match item.get("type"):
        case "function_call":
            return Turn("tool", calls=[item["call_id"]])
        case "function_call_output":
            return Turn("tool", results=[item["call_id"]])
    return Turn("message")
