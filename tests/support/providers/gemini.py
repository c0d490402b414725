"""Google's `streamGenerateContent`, in the Gemini API and on Vertex AI, serving Gemini 3 Flash."""

import re

from dsh_aside_jupyter.testing import Reasoning, ToolCall

from .refusals import UnknownField
from .rules import Turn, check_image, check_pairs, check_unique, parameters, subschemas
from .shapes import check, filled, one_of, require
from .stand_in import StandIn, event, new_id

_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}")
_STATUSES = {401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
_RPC = "type.googleapis.com/google.rpc"
# The field `parameters` takes this subset of OpenAPI. Only `parametersJsonSchema` takes the rest.
_OPENAPI = re.compile(
    r"type|format|title|description|nullable|enum|items|properties|required|propertyOrdering"
    r"|anyOf|default|example|pattern|minimum|maximum|(min|max)(Items|Length|Properties)"
)


def _blob(value, path):
    check(value, {"mimeType": str, "data": str}, path)
    check_image(value["mimeType"], value["data"], path, {"image/png", "image/jpeg", "image/webp"})


def _openapi(value, path):
    for where, schema in subschemas(value, path):
        check(list(schema), [_OPENAPI], where)


_PART = one_of(
    {"thought?": bool, "thoughtSignature?": str},
    text=str,
    inlineData=_blob,
    functionCall={"name": _NAME, "args?": dict, "id?": str},
    functionResponse={
        "name": _NAME,
        "response": dict,
        "id?": str,
        "parts?": [{"inlineData": _blob}],
    },
)
_DECLARATION = {
    "name": _NAME,
    "description?": str,
    "parameters?": _openapi,
    "parametersJsonSchema?": parameters,
}
_BODY = {
    "contents": filled({"role": {"user", "model"}, "parts": filled(_PART)}),
    "systemInstruction?": {"role?": str, "parts": filled({"text": str})},
    "tools?": [{"functionDeclarations": filled(_DECLARATION, most=512)}],
    "toolConfig?": {"functionCallingConfig": {"mode": {"AUTO", "ANY", "NONE", "VALIDATED"}}},
    "generationConfig?": {
        "maxOutputTokens?": range(1, 65_537),
        "temperature?": object,
        "thinkingConfig?": one_of(
            {"includeThoughts?": bool},
            thinkingLevel={"MINIMAL", "LOW", "MEDIUM", "HIGH"},
            thinkingBudget=range(-1, 32_769),
        ),
    },
}


class Gemini(StandIn):
    name = "google"
    key = "AIzaStandIn0123456789abcdefghijklmnopqr"
    base = "/v1beta"
    wrong_key = "API key not valid. Please pass a valid API key."
    wrong_key_status = 400
    # A limit per minute has the same first sentence as an account that has run out of quota.
    too_fast = (
        "You exceeded your current quota, please check your plan and billing details.\n* Quota"
        " exceeded for metric: generativelanguage.googleapis.com/"
        "generate_content_free_tier_requests, limit: 5, model: gemini-3-flash\nPlease retry in 1s."
    )

    @property
    def endpoint(self):
        return f"/models/{self.model}:streamGenerateContent"

    def credentials(self, key):
        return {"x-goog-api-key": key}

    def check(self, request):
        # Without this the answer would be one JSON array, and no stream of events.
        check(request.query, {"alt": {"sse"}}, "query")
        check(request.body, _BODY)
        tools, _, *contents = self.prompt(request.body)
        names = [each["name"] for tool in tools for each in tool["functionDeclarations"]]
        check_unique(names, "Duplicate function declaration found: {}")
        require(contents[-1]["role"] == "user", "contents", "The last turn must be the user's.")
        require(
            not _turn(contents[0]).calls, "contents", "A function call must follow a user turn."
        )
        check_pairs(
            map(_turn, contents),
            unanswered="Please ensure that the number of function response parts is equal to the"
            " number of function call parts of the function call turn.",
            unasked="Please ensure that function response turn comes immediately after a function"
            " call turn.",
        )
        self._check_signatures(contents)

    def _check_signatures(self, contents):
        """In the current turn, the first call of each step must bring its signature back."""
        questions = [
            at
            for at, each in enumerate(contents)
            if each["role"] == "user" and not _turn(each).results
        ]
        for at, content in enumerate(contents):
            calls = [part for part in content["parts"] if "functionCall" in part]
            if calls and at > max(questions, default=0):
                missing = "Function call is missing a thought_signature in functionCall parts."
                require("thoughtSignature" in calls[0], f"contents.{at}", missing)
            for part in content["parts"]:
                empty = part.get("text") == "" and "thoughtSignature" not in part
                require(not empty, f"contents.{at}", "It must have a text parameter.")
                valid = {self._signature(part), "skip_thought_signature_validator", None}
                corrupted = "Corrupted thought signature."
                require(part.get("thoughtSignature") in valid, f"contents.{at}", corrupted)

    def _signature(self, part):
        return self.sign(part.get("functionCall", {}).get("name"))

    def prompt(self, body):
        return [body.get("tools", []), body.get("systemInstruction"), *body["contents"]]

    def reasons(self, body):
        return body.get("generationConfig", {}).get("thinkingConfig", {}).get("includeThoughts")

    def stream(self, request, steps):
        head = {"modelVersion": self.model, "responseId": new_id("", 22)}
        for step in steps:
            if not isinstance(step, ToolCall):
                thought = {"thought": True} if isinstance(step, Reasoning) else {}
                for piece in step.pieces():
                    content = {"role": "model", "parts": [{"text": piece, **thought}]}
                    yield event({**head, "candidates": [{"content": content}]})
        # The first of parallel calls has the signature. With no call, a last empty text has it.
        parts = [
            {"functionCall": {"id": new_id("", 8), "name": step.name, "args": step.arguments}}
            for step in steps
            if isinstance(step, ToolCall)
        ] or [{"text": ""}]
        parts[0]["thoughtSignature"] = self._signature(parts[0])
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        read = len(request.raw) // 4
        usage = {"promptTokenCount": read, "candidatesTokenCount": 9, "totalTokenCount": read + 9}
        yield event({**head, "candidates": [candidate], "usageMetadata": usage})

    def error_headers(self, refusal):
        """Google gives the delay in the body."""
        return {}

    def error(self, refusal):
        status = _STATUSES.get(refusal.status, "INVALID_ARGUMENT")
        error = {"code": refusal.status, "message": refusal.message, "status": status}
        if isinstance(refusal, UnknownField):
            error["message"] = f'Invalid JSON payload received. Unknown name "{refusal.path}".'
        return {"error": error | self._details(refusal)}

    def _details(self, refusal):
        if refusal.status == 429:
            violation = {"quotaId": "GenerateRequestsPerMinutePerProjectPerModel-FreeTier"}
            quota = {"@type": f"{_RPC}.QuotaFailure", "violations": [violation]}
            return {"details": [quota, {"@type": f"{_RPC}.RetryInfo", "retryDelay": "1s"}]}
        if refusal.message.startswith(self.wrong_key):
            return {"details": [{"@type": f"{_RPC}.ErrorInfo", "reason": "API_KEY_INVALID"}]}
        return {}


class Vertex(Gemini):
    """In express mode, which takes an API key and has no project in its paths."""

    name = "google-vertex"
    key = "AQ.StandIn0123456789abcdefghijklmnopqrstuvwxyz"
    base = "/v1"
    wrong_key = "Request had invalid authentication credentials."
    wrong_key_status = 401
    too_fast = (
        "Quota exceeded for aiplatform.googleapis.com/"
        "generate_content_requests_per_minute_per_project_per_base_model with base model:"
        " gemini-3-flash. Please submit a quota increase request."
    )
    retry_after = 0

    @property
    def endpoint(self):
        return f"/publishers/google{super().endpoint}"

    def _details(self, refusal):
        return {}


def _turn(content):
    calls, results = (
        [
            f"{part[kind]['name']} {part[kind].get('id')}"
            for part in content["parts"]
            if kind in part
        ]
        for kind in ("functionCall", "functionResponse")
    )
    return Turn(content["role"], calls, results)
