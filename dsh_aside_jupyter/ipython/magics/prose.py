"""Keeping IPython from reading a question as Python.

It would take `%btw why is this slow?` as a request for help on `slow`, and strip the `>>>` from
a session that is pasted under `%%btw`.
"""

from __future__ import annotations

import ast
import re
import tokenize
from collections.abc import Callable
from typing import TYPE_CHECKING

from IPython.core.inputtransformer2 import (
    HelpEnd,
    TokenTransformBase,
    TransformerManager,
    leading_empty_lines,
    leading_indent,
)

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_LINE_MAGIC = re.compile(r"%(dsh|btw|side)\s(.*)", re.DOTALL)
_CELL_MAGIC = re.compile(r"%%(dsh|btw|side)\s(.*)", re.DOTALL)
_HELP = ("pinfo", "pinfo2", "psearch")


class ProseLine(TokenTransformBase):
    """Works on tokens, so that a line inside a string is left alone."""

    priority = HelpEnd.priority - 1

    @classmethod
    def find(cls, tokens_by_line: list[list[tokenize.TokenInfo]]) -> ProseLine | None:
        for tokens in tokens_by_line:
            first = next(
                (t for t in tokens if t.type not in (tokenize.INDENT, tokenize.DEDENT)), None
            )
            if first and first.string == "%" and _LINE_MAGIC.match(first.line, first.start[1]):
                return cls(first.start)
        return None

    def transform(self, lines: list[str]) -> list[str]:
        line = lines[self.start_line]
        magic = _LINE_MAGIC.match(line, self.start_col)
        assert magic
        call = f"get_ipython().run_line_magic({magic[1]!r}, {magic[2].strip()!r})\n"
        return [
            *lines[: self.start_line],
            line[: self.start_col] + call,
            *lines[self.start_line + 1 :],
        ]


class _ProseCell:
    # Keeps it out of the terminal's check for a complete cell, which looks for the `%%`.
    has_side_effects = True

    def __call__(self, lines: list[str]) -> list[str]:
        first, *body = leading_indent(leading_empty_lines(lines)) or [""]
        if not (magic := _CELL_MAGIC.match(first)):
            return lines
        return [
            f"get_ipython().run_cell_magic({magic[1]!r}, {magic[2].strip()!r}, {''.join(body)!r})\n"
        ]


_prose_cell = _ProseCell()


def protect(shell: InteractiveShell) -> None:
    manager = shell.input_transformer_manager
    manager.token_transformers.append(ProseLine)
    manager.cleanup_transforms.insert(0, _prose_cell)
    _rescue_running_cell(shell)


def release(shell: InteractiveShell) -> None:
    manager = shell.input_transformer_manager
    manager.token_transformers.remove(ProseLine)
    manager.cleanup_transforms.remove(_prose_cell)


def _help_request(line: str) -> tuple[str, str]:
    """The magic and the argument that IPython makes of the line, or nothing if it wants no help."""
    try:
        call = ast.parse(TransformerManager().transform_cell(line), mode="eval").body
    except SyntaxError:
        # The cell is running, so this line is not code: it stands inside a string.
        return "", ""
    match call:
        case ast.Call(args=[ast.Constant(str(magic)), ast.Constant(str(target))]) if magic in _HELP:
            return magic, target
    return "", ""


def _rescue_running_cell(shell: InteractiveShell) -> None:
    """The cell that loads us was transformed before we could help. Until it ends, turn the
    requests for help that its questions became back into those questions."""
    running = shell.displayhook.exec_result
    mangled: dict[str, list[tuple[str, re.Match[str]]]] = {}
    for line in map(str.strip, running.info.raw_cell.splitlines() if running else []):
        if line.endswith("?") and (question := _LINE_MAGIC.match(line)):
            magic, target = _help_request(line)
            if magic:
                mangled.setdefault(magic, []).append((target, question))
    originals = {magic: shell.find_line_magic(magic) for magic in mangled}
    table = shell.magics_manager.magics["line"]

    def rescuing(magic: str) -> Callable[[str], object]:
        def run(target: str) -> object:
            if not (found := next((each for each in mangled[magic] if each[0] == target), None)):
                return originals[magic](target)
            # To the back, for the next question that ends in the same word, or for a loop.
            mangled[magic].append(mangled[magic].pop(mangled[magic].index(found)))
            return shell.run_line_magic(found[1][1], found[1][2])

        return run

    def restore(_: object) -> None:
        table.update(originals)
        shell.events.unregister("post_run_cell", restore)

    if mangled:
        table.update({magic: rescuing(magic) for magic in mangled})
        shell.events.register("post_run_cell", restore)
