"""Finding the names that some code uses, or has misspelt."""

from __future__ import annotations

import heapq
import re
from collections.abc import Collection
from functools import cached_property

_QUOTED = re.compile(r"""(?<!\w)(['"`])([^'"`\n]{1,80})\1""")
_COMPARED_TEXTS = 12
_MATCHES_PER_TEXT = 3
_MATCHES = 12
_LEAST_SIMILARITY = 0.5


class NearNames:
    def __init__(self, code: str) -> None:
        self._code = code

    def among(self, names: Collection[str]) -> list[str]:
        """First those like a quoted text, as an error quotes its key, then those that are words."""
        pairs = {name: _letter_pairs(name) for name in names} if self._quoted else {}
        found = []
        for text in self._quoted:
            found += [text] if text in names else _most_similar(_letter_pairs(text), pairs)
        # A number in a traceback is a line's, and no column's.
        found += [name for name in names if name in self._words and not name.isdecimal()]
        return list(dict.fromkeys(found))[:_MATCHES]

    @cached_property
    def _quoted(self) -> list[str]:
        texts = dict.fromkeys(text for _, text in _QUOTED.findall(self._code))
        return list(texts)[:_COMPARED_TEXTS]

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self._code))


def _letter_pairs(text: str) -> set[str]:
    """Comparing these is many times quicker than `difflib`, which matters for a wide table."""
    padded = f" {' '.join(text[:80].casefold().replace('_', ' ').split())} "
    return {padded[at : at + 2] for at in range(len(padded) - 1)}


def _most_similar(wanted: set[str], pairs: dict[str, set[str]]) -> list[str]:
    scores = {name: 2 * len(wanted & own) / (len(wanted) + len(own)) for name, own in pairs.items()}
    best = heapq.nlargest(_MATCHES_PER_TEXT, scores, key=scores.__getitem__)
    return [name for name in best if scores[name] >= _LEAST_SIMILARITY]
