"""Finding the names in a text that may label a secret."""

from __future__ import annotations

import string
from collections.abc import Iterator
from typing import NamedTuple

from .names import SUFFIXES, Hint, hint_of
from .spans import lazy

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_LONGEST_NAME = 80
_END_OF_NAME = rf"s?(?:[_-]?\d\d?|[_-](?:{SUFFIXES}))?(?![\w-])"
# Source code is full of keys and tokens, so these two count only where a value or a cell follows.
_BEFORE_VALUE = r"""(?=[\\"'\]]{0,5}\ {0,40}[=:>,;|\t?\r\n%<]|[\ (]["']|\ \ |\ [\w.-]{6}|\Z)"""
# Each search starts with a literal, which lets `re` skip through the text at the speed of `find`.
_KEYWORDS = [
    lazy(keyword + _END_OF_NAME + condition)
    for keyword, condition in [
        (r"p(?:a(?:ss(?:w(?:or)?d|phrase)?|t)|wd?)", ""),
        (r"ke(?:y|n(?<=token))", _BEFORE_VALUE),
        (r"cre(?:t(?<=secret)|dential)", ""),
        (r"auth(?:orization)?", ""),
    ]
]


class Label(NamedTuple):
    name: str
    start: int
    end: int
    hint: Hint


def find_labels(text: str, in_ascii: bytes) -> Iterator[Label]:
    """`in_ascii` is the text with one byte for each character, so that offsets agree."""
    lowered = in_ascii.lower().decode()
    for keyword in _KEYWORDS:
        for found in keyword().finditer(lowered):
            end = found.end()
            before = text[max(0, end - _LONGEST_NAME) : end]
            rest = before.rstrip(_NAME_CHARACTERS)
            # The letter of an escape such as \n is not part of the name.
            name = before[len(rest) + rest.endswith("\\") :]
            if hint := hint_of(name):
                yield Label(name, end - len(name), end, hint)
