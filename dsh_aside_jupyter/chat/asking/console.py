"""Answering the agent through `input()`, for a caller that is waiting for a reply."""

from __future__ import annotations

import builtins
import contextlib
import inspect
import sys
from collections.abc import Callable

from ...host import loop
from ...host.wire import Json
from ...probe.cutting import clip
from .interactions import Interaction


def resolve(interaction: Interaction) -> None:
    if interaction.questions:
        loop.run(interaction.answer([_answer(question) for question in interaction.questions]))
        return
    details = interaction.proposal.after if interaction.proposal else interaction.arguments
    typed = _ask(
        f"{interaction.reason}\n{clip(details, 4000)}\nAllow {interaction.tool}? [y/N] ",
        otherwise=f"Refused {interaction.tool}: it needs approval, and nobody can be asked here.",
    )
    loop.run(interaction.decide(allow=typed.lower() in ("y", "yes")))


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
