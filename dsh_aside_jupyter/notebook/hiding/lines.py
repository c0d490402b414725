"""Side questions that can be told from their line alone: the magics, and quotations of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

#: Stands for a side question in a source or an output.
HIDDEN = "[hidden side question]"

#: The start and the end of a piece of text.
Span = tuple[int, int]

_CELL_MAGIC = re.compile(r"^[ \t]*(?:\d+: )?(%%(?:btw|side)\b.*)", re.MULTILINE | re.DOTALL)
_TO_LINE_END = r"(?:[^\n]*\\\n)*[^\n]*"
_LINE_MAGIC = re.compile(rf"%%?(?:btw|side)(?:[ \t]+\S{_TO_LINE_END}|[ \t]*$)", re.MULTILINE)
# After an operand, the percent sign is Python's operator, as in `n %side + 1`.
_ENDS_IN_OPERAND = re.compile(r"[ \t]*[^%#\s][^#]*(?<=[\w)\]])[ \t]*")
_COMMENTED_CALL = re.compile(r"#[^\n]*?(?:\.btw|(?:side|thread)[\w()]*\.ask)\(([^\n]+)")
# IPython takes a cell of one line for a magic even without the percent sign.
_AUTOMAGIC = re.compile(
    r"\s*((?:btw|side) +(?!(?:is|in|if|and|or|not)\b[^?]*\Z)(?:\w|--[a-z])[^\n]*)\s*"
)
# Tracebacks and `%history` quote a magic as it was typed, or as the call that IPython made of it.
_QUOTED_MAGIC = re.compile(
    r"""(?<![\w)\]])%%?(?:btw|side)[ \t]+\S[^\n]*|(?<=_magic\()['"](?:btw|side)['"],[^\n]*"""
)
_LINE_NUMBER = re.compile(r"[ \t]*(?:-*>[ \t]*)?\d+:?[ \t]+")
_OUR_MAGIC = re.compile(r"""%(?:dsh|btw|side)\b|_magic\(\s*['"](?:dsh|btw|side)\b""")


def has_our_magic(source: str) -> bool:
    return bool(_OUR_MAGIC.search(source) or _AUTOMAGIC.fullmatch(source))


def magic_spans(source: str) -> list[Span]:
    """Also in strings and comments, since a question that is commented out is still private."""
    # A marker in the source counts as hidden text, so that markers and hidden texts pair up.
    spans = [found.span() for found in re.finditer(re.escape(HIDDEN), source)]
    if not ("btw" in source or "side" in source or "thread" in source):
        return spans
    whole = filter(None, [_CELL_MAGIC.search(source), _AUTOMAGIC.fullmatch(source)])
    spans += [found.span(1) for found in (*whole, *_COMMENTED_CALL.finditer(source))]
    for found in _LINE_MAGIC.finditer(source):
        line_start = source.rfind("\n", 0, found.start()) + 1
        if not _ENDS_IN_OPERAND.fullmatch(source, line_start, found.start()):
            spans.append(found.span())
    return spans


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def hide(source: str, spans: list[Span]) -> str:
    for start, end in reversed(spans):
        source = source[:start] + HIDDEN + source[end:]
    return source


def quotable_lines(source: str, spans: Iterable[Span]) -> dict[str, bool]:
    """Each line with a part of a question, and whether a question begins in it."""
    lines: dict[str, bool] = {}
    for start, end in spans:
        line_end = source.find("\n", end)
        whole = source[source.rfind("\n", 0, start) + 1 : line_end if line_end >= 0 else None]
        first, *rest = map(str.strip, whole.split("\n"))
        lines = dict.fromkeys(filter(None, rest), False) | lines | {first: True}
    return lines


def without_quotations(output: str, quotable: Mapping[str, bool]) -> str:
    """An output or a traceback, without the lines of source that hold a side question."""
    if "btw" in output or "side" in output:
        if found := _CELL_MAGIC.search(output):
            # Nothing in a listing of the history shows where that cell ends.
            output = output[: found.start(1)] + HIDDEN
        output = _QUOTED_MAGIC.sub(HIDDEN, output)
    if not quotable:
        return output
    lines, is_in_question = output.split("\n"), False
    for index, line in enumerate(lines):
        number = found[0] if (found := _LINE_NUMBER.match(line)) else ""
        begins = quotable.get(line[len(number) :].strip(), quotable.get(line.strip()))
        # The later lines of a question are often pasted output, which may also stand by itself.
        if begins is not None and (begins or number or is_in_question):
            lines[index], is_in_question = number + HIDDEN, True
        elif line.strip():
            is_in_question = False
    return "\n".join(lines)
