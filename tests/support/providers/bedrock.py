"""Amazon Bedrock's ConverseStream, serving Claude."""

import json
import re

from dsh_aside_jupyter.testing import Reasoning, ToolCall

from . import aws, claude
from .claude import EFFORTS, WORDS, Claude
from .refusals import Refusal
from .rules import NAME, Turn, check_image, check_unique
from .shapes import check, filled, one_of, require, tagged
from .stand_in import StandIn, new_id

_REGION = "us-east-1"
_ACCESS_KEY_ID = "AKIASTANDIN012345678"
_SIGNED = re.compile(
    rf"AWS4-HMAC-SHA256 Credential={_ACCESS_KEY_ID}/(\d{{8}}/{_REGION}/bedrock/aws4_request),"
    r" ?SignedHeaders=([\w;-]+), ?Signature=(\w+)"
)
_ERRORS = {404: "ResourceNotFoundException", 429: "ThrottlingException"}


def _image(value, path):
    check(value, {"format": str, "source": {"bytes": str}}, path)
    check_image(f"image/{value['format']}", value["source"]["bytes"], path)


_CACHE = {"type": {"default"}, "ttl?": {"5m", "1h"}}
_RESULT = {
    "toolUseId": NAME,
    "content": filled(one_of(text=WORDS, json=dict, image=_image)),
    "status?": {"success", "error"},
}
_SAID = one_of(
    text=WORDS,
    toolUse={"toolUseId": NAME, "name": NAME, "input": dict},
    reasoningContent={"reasoningText": {"text": str, "signature": str}},
    cachePoint=_CACHE,
)
_MESSAGE = tagged(
    "role",
    user={
        "content": filled(one_of(text=WORDS, image=_image, toolResult=_RESULT, cachePoint=_CACHE))
    },
    assistant={"content": filled(_SAID)},
)
_TOOL = {
    "name": NAME,
    "description?": WORDS,
    "inputSchema": {"json": claude.input_schema},
    "strict?": bool,
}


class Bedrock(Claude, StandIn):
    """With a Bedrock API key, which is sent as a bearer token."""

    name = "amazon-bedrock"
    key = "ABSKc3RhbmQtaW4tMDEyMzQ1Njc4OWFiY2RlZg"
    wrong_key = "Authentication failed: Please make sure your API Key is valid."
    wrong_key_status = 403
    too_fast = "Too many tokens, please wait before trying again."
    retry_after = 0
    content_type = "application/vnd.amazon.eventstream"
    _forbidden = "AccessDeniedException"

    @property
    def endpoint(self):
        return f"/model/{self.model}/converse-stream"

    def options(self, key):
        # Python's server speaks no HTTP/2, which the AWS SDK would otherwise use.
        settings = {"AWS_REGION": _REGION, "AWS_BEDROCK_FORCE_HTTP1": "1"}
        return {**super().options(key), "settings": settings}

    def check(self, request):
        body = request.body
        fields = {
            "messages": filled(_MESSAGE),
            "system?": [one_of(text=WORDS, cachePoint=_CACHE)],
            "inferenceConfig?": {"maxTokens?": self.output_tokens, "stopSequences?": [WORDS]},
            "toolConfig?": {
                "tools": filled(one_of(toolSpec=_TOOL, cachePoint=_CACHE)),
                "toolChoice?": one_of(auto={}, any={}, tool={"name": NAME}),
            },
            "additionalModelRequestFields?": {
                "thinking?": dict,
                "output_config?": {"effort": EFFORTS},
                "anthropic_beta?": [str],
            },
        }
        check(body, fields)
        own = _model_fields(body)
        max_tokens = body.get("inferenceConfig", {}).get("maxTokens", self.output_tokens[-1])
        self.check_thinking(own, max_tokens, own.get("anthropic_beta", []))
        tools, system, *messages = self.prompt(body)
        check_unique([tool["toolSpec"]["name"] for tool in tools], "The tool {} is already defined")
        first = messages[0]["role"]
        require(first == "user", "", "A conversation must start with a user message.")
        turns = []
        for role, blocks in claude.merged(messages):
            claude.check_results_lead(["toolResult" in block for block in blocks])
            calls = [each["toolUseId"] for each in _members("toolUse", blocks)]
            results = [each["toolUseId"] for each in _members("toolResult", blocks)]
            turns.append(Turn(role, calls, results))
        require(
            tools or not any(turn.calls or turn.results for turn in turns),
            "",
            "The toolConfig field must be defined when using toolUse and toolResult content"
            " blocks.",
        )
        self.check_turns(turns)
        for at, message in enumerate(messages):
            for reasoning in _members("reasoningContent", message["content"]):
                text, signature = (reasoning["reasoningText"][k] for k in ("text", "signature"))
                before = [tools, system, *messages[:at]]
                self.check_signature(signature, text, before, own, f"messages.{at}")

    def prompt(self, body):
        tools = body.get("toolConfig", {}).get("tools", [])
        messages = [{**m, "content": _unmarked(m["content"])} for m in body["messages"]]
        return [_unmarked(tools), _unmarked(body.get("system", [])), *messages]

    def reasons(self, body):
        return self.thinks(_model_fields(body))

    def stream(self, request, steps):
        yield aws.frame("messageStart", role="assistant")
        for index, step in enumerate(steps):
            if isinstance(step, ToolCall):
                start = {"toolUse": {"toolUseId": new_id("tooluse_", 22), "name": step.name}}
                yield aws.frame("contentBlockStart", contentBlockIndex=index, start=start)
                deltas = [{"toolUse": {"input": json.dumps(step.arguments)}}]
            else:
                deltas = [{"text": piece} for piece in step.pieces()]
            if isinstance(step, Reasoning):
                deltas.append({"signature": self.signature(step.text, self.prompt(request.body))})
                deltas = [{"reasoningContent": delta} for delta in deltas]
            for delta in deltas:
                yield aws.frame("contentBlockDelta", contentBlockIndex=index, delta=delta)
            yield aws.frame("contentBlockStop", contentBlockIndex=index)
        reason = "tool_use" if isinstance(steps[-1], ToolCall) else "end_turn"
        yield aws.frame("messageStop", stopReason=reason)
        read = len(request.raw) // 4
        usage = {"inputTokens": read, "outputTokens": 9, "totalTokens": read + 9}
        yield aws.frame("metadata", usage=usage, metrics={"latencyMs": 1})

    def error(self, refusal):
        return {"message": refusal.message}

    def error_headers(self, refusal):
        kind = {**_ERRORS, 403: self._forbidden}.get(refusal.status, "ValidationException")
        return {**super().error_headers(refusal), "x-amzn-errortype": kind}


class SignedBedrock(Bedrock):
    """With a pair of access keys. `key` is the secret one, which signs and is never sent."""

    key = "c3RhbmQtaW4gc2VjcmV0/0123456789+abcdefgh"
    wrong_key = "The request signature we calculated does not match the signature you provided."
    _forbidden = "InvalidSignatureException"

    def options(self, key):
        keys = {"AWS_ACCESS_KEY_ID": _ACCESS_KEY_ID, "AWS_SECRET_ACCESS_KEY": key}
        return {"base_url": self.url, "settings": super().options(key)["settings"] | keys}

    def authenticate(self, request):
        signed = _SIGNED.fullmatch(request.headers.get("authorization", ""))
        # These are long-term keys, so no session token belongs to them.
        if not signed or "x-amz-security-token" in request.headers:
            raise Refusal(403, "The security token included in the request is invalid.")
        scope, names, given = signed.groups()
        if given != aws.signature(request, names.split(";"), scope, self.key):
            raise self.key_refusal(given)


def _model_fields(body):
    return body.get("additionalModelRequestFields", {})


def _members(name, blocks):
    return [block[name] for block in blocks if name in block]


def _unmarked(blocks):
    """Without the cache points, which move from request to request."""
    return [block for block in blocks if "cachePoint" not in block]
