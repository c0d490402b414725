"""The rules of Claude's models, which hold at Anthropic and on Bedrock alike."""

import itertools
import re

from .rules import check_pairs, check_unique, parameters
from .shapes import check, require, tagged

EFFORTS = {"low", "medium", "high", "xhigh", "max"}
TOOL_USE_ID = re.compile(r"[a-zA-Z0-9_-]+")
WORDS = re.compile(r"(?s)\s*\S.*")

_DISPLAY = {"display?": {"summarized", "omitted"}}
_BINDING = {"block_binding?": {"prefix_mismatch_behavior": {"error", "drop_block"}}}
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_INTERLEAVING_BETA = "interleaved-thinking-2025-05-14"


class Claude:
    """For a stand-in that serves Haiku 4.5 or Sonnet 5.5, which think in different ways.

    Haiku thinks only when it is given a budget. Sonnet always thinks, takes no budget, and
    binds each thinking block to everything that came before it.
    """

    @property
    def is_adaptive(self):
        return "sonnet-5-5" in self.model

    @property
    def output_tokens(self):
        return range(1, (128_000 if self.is_adaptive else 64_000) + 1)

    def thinks(self, fields):
        return self.is_adaptive or fields.get("thinking", {}).get("type") == "enabled"

    def check_thinking(self, fields, max_tokens, betas):
        require(self.is_adaptive or "output_config" not in fields, "output_config", "Unsupported")
        if not (thinking := fields.get("thinking")):
            return
        if self.is_adaptive:
            binding = _BINDING if _BINDING_BETA in betas else {}
            check(thinking, tagged("type", adaptive=_DISPLAY | binding), "thinking")
        else:
            budget = range(1024, 200_000 if _INTERLEAVING_BETA in betas else max_tokens)
            enabled = {"budget_tokens": budget, **_DISPLAY}
            check(thinking, tagged("type", enabled=enabled, disabled={}), "thinking")

    def signature(self, thinking, before):
        return f"{self.sign(thinking)}.{self.sign(before)}"

    def check_signature(self, signature, thinking, before, fields, path):
        own, _, binding = signature.partition(".")
        invalid = "Invalid `signature` in `thinking` block"
        require(own == self.sign(thinking), path, invalid)
        mismatch = fields.get("thinking", {}).get("block_binding", {})
        if self.is_adaptive and mismatch.get("prefix_mismatch_behavior") != "drop_block":
            bound = f"{invalid}. The block is bound to a different conversation."
            require(binding == self.sign(before), path, bound)

    def check_turns(self, turns):
        require(turns and turns[-1].role == "user", "messages", "The last must be the user's")
        check_pairs(
            turns,
            unanswered="`tool_use` ids were found without `tool_result` blocks immediately"
            " after: {}",
            unasked="unexpected `tool_use_id` found in `tool_result` blocks: {}",
        )
        calls = [call for turn in turns for call in turn.calls]
        check_unique(calls, "`tool_use` ids must be unique: {}")


def input_schema(schema, path):
    parameters(schema, path)
    names = list(schema.get("properties", {}))
    check(names, [re.compile(r"[a-zA-Z0-9_.-]{1,64}")], f"{path}.properties")


def merged(messages):
    """The role and the blocks of each turn. Claude joins adjacent messages of one role."""
    return [
        (role, [block for message in group for block in message["content"]])
        for role, group in itertools.groupby(messages, lambda message: message["role"])
    ]


def check_results_lead(are_results):
    """`are_results` says of each block of a turn whether it is a tool's result."""
    leading = are_results == sorted(are_results, reverse=True)
    require(leading, "messages", "`tool_result` blocks must come before any other content")
