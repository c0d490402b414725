"""Stretches of a text, and the small tools that every search for secrets shares."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cache
from itertools import accumulate, repeat

MASK = "[masked]"
#: How far a rule may look around a keyword. The bound keeps masking linear on one huge line.
REACH = 200

#: The offsets of the first character and of the one after the last.
Span = tuple[int, int]


def lazy(pattern: str, flags: int = 0) -> Callable[[], re.Pattern[str]]:
    """A pattern that is compiled on first use, since most texts need few of them."""
    return cache(lambda: re.compile(pattern, flags | re.ASCII))


def line_before(text: str, at: int) -> str:
    return text[max(0, at - REACH) : at].rpartition("\n")[2]


def line_after(text: str, at: int) -> str:
    return text[at : at + REACH].partition("\n")[0].rstrip("\r")


def line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    return len(text) if end < 0 else end


_LINE_CONTENT = lazy(r"\S(?:[^\r\n]*\S)?")


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap joined."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def tidied(text: str, spans: Iterable[Span]) -> list[Span]:
    """Merged, and split so that no span holds a line break."""
    return [line.span() for span in merged(spans) for line in _LINE_CONTENT().finditer(text, *span)]


def masked(text: str, spans: Iterable[Span]) -> str:
    return replaced(text, spans, repeat(MASK))


def before_masking(later: list[Span], spans: list[Span]) -> list[Span]:
    """Where `later`, which were found once `spans` had been masked, lie in the original text."""
    shifts = [0, *accumulate(end - start - len(MASK) for start, end in spans)]
    mask_ends = [end - shift for (_, end), shift in zip(spans, shifts[1:], strict=True)]

    def original(offset: int) -> int:
        return offset + shifts[bisect_right(mask_ends, offset)]

    return [(original(start), original(end)) for start, end in later]


def replaced(text: str, spans: Iterable[Span], replacements: Iterable[str]) -> str:
    pieces, done = [], 0
    for (start, end), replacement in zip(spans, replacements, strict=False):
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])
