"""Answering the agent through `input()`, for a caller that is waiting for a reply."""

from __future__ import annotations

import builtins
import contextlib
import inspect
import sys
from collections.abc import Callable

from ...host import loop
from ...host.wire import Json
from ...text import spelt_out
from .interactions import Decision, Interaction


def resolve(interaction: Interaction) -> None:
    if interaction.questions:
        loop.run(interaction.answer([_answer(question) for question in interaction.questions]))
        return
    arguments, diff = interaction.details
    # Never cut: the user is about to allow exactly this.
    lines = [interaction.reason, arguments, *diff]
    for_turn = f"t for {interaction.scope} in this turn, " if interaction.scope else ""
    lines.append(f"Type y for this once, {for_turn}or a reason to reject it.")
    typed = _ask(
        spelt_out("\n".join(filter(None, lines))) + f"\nAllow {interaction.tool}? [y/N] ",
        otherwise=f"Refused {interaction.tool}: it needs approval, and nobody can be asked here.",
    )
    word = typed.lower()
    allows = word in ("y", "yes") or (word == "t" and bool(for_turn))
    reason = "" if allows or word in ("n", "no") else typed
    loop.run(interaction.decide(Decision(allows, for_turn=word == "t", reason=reason)))


def _answer(question: Json) -> Json:
    labels = {str(n): option["label"] for n, option in enumerate(question.get("options", []), 1)}
    lines = [question["question"], question.get("detail", "")]
    lines += [f"  {number}. {label}" for number, label in labels.items()]
    typed = _ask(
        "\n".join(filter(None, lines)) + "\nYour answer: ",
        otherwise=f"Skipped a question, since nobody can be asked here: {question['question']}",
    )
    numbers = typed.replace(",", " ").split()
    if all(number in labels for number in numbers):
        return {"id": question["id"], "selected": [labels[number] for number in numbers]}
    return {"id": question["id"], "selected": [], "custom": typed}


def _ask(prompt: str, otherwise: str) -> str:
    ask: Callable[[str], str] = builtins.input
    # A kernel replaces `input`, and in a batch run its replacement raises NotImplementedError.
    if not inspect.isbuiltin(ask) or (sys.stdin and sys.stdin.isatty()):
        with contextlib.suppress(EOFError, NotImplementedError):
            return ask(prompt).strip()
    print(otherwise, file=sys.stderr)
    return ""
