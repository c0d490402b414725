"""Putting secrets back into a model's rewrite of a text that it saw masked.

A mask gets a secret only if it is in the same place as before: after the same label, inside the
same calls, and in a statement that names the same hosts.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .spans import MASK, REACH, Span, lazy, line_after, line_before, replaced

_BRACKET = lazy(r"[()]")
_CALLEE = lazy(r"[\w.]*\Z")
_LABEL = lazy(r"\w*\W*\Z")
_FIRST_WORD = lazy(r"\W*(?:export )?(\w*)")
_HOST = lazy(
    r"""://(?:[^\s/'"]{0,200}@)?([^\s/'"]+)
      | (?:\b(?:host|hostname|server|url|endpoint)["']?\ ?[=:]\ ?|\ -h\ ?|\ --host\ )["']?([\w.-]+)
      | \.(?:get|post|put|request)\(\s*(\w+)""",
    re.VERBOSE | re.IGNORECASE,
)
_STARTS_COMMAND = lazy(r"\s*(?!export |ENV |machine |%env )[!%]?(?:[\w./-]+ +[^\s=:]|\w+=\S+ +\w)")
_SAME_QUOTES = str.maketrans("'", '"', " \t\r\n")
_DEEPEST_CALL = 8


class MaskedSecretError(Exception):
    """A change would lose, move or reveal a secret. The message is for the model."""

    def __init__(self, line: str) -> None:
        self.line = line.strip()[:REACH]
        super().__init__(
            f"Nothing was changed. In `{self.line}`, {MASK} stands for a secret that "
            "you cannot see, and this change would overwrite, copy or move it. Leave that line "
            "alone, with the call or command that it is in, and edit around it. If it has to "
            "change, ask the user to change it."
        )


class _Place(NamedTuple):
    label: str
    follower: str
    #: The calls that the mask is inside or, outside any call, the statement's first word.
    owner: tuple[str, ...]
    #: A hash of the hosts that the statement names or, for a shell command, of all its words.
    destination: int


class _Mask(NamedTuple):
    offset: int
    line: int
    place: _Place


def restore_secrets(
    proposed: str, shown: str, secrets: list[str], find: Callable[[str], list[Span]]
) -> str:
    """`shown` is the masked original, and `secrets` has what each of its masks stands for.

    `find` gives the spans that the masker hides in a text, in order.
    """
    old, new = list(_masks_in(shown)), list(_masks_in(proposed))
    secret_of = dict(zip(old, secrets, strict=True))
    sources = _pair(old, new, shown.split("\n"), proposed.split("\n"), secret_of)
    for each in new:
        source = sources.get(each)
        if source is None or _is_requoted(secret_of[source], shown, source, proposed, each):
            raise MaskedSecretError(_line_at(proposed, each.offset))
    spans = [(each.offset, each.offset + len(MASK)) for each in new]
    put_back = [secret_of[sources[each]] for each in new]
    restored = replaced(proposed, spans, put_back)
    # A secret may have been recognised only by something else, such as its column's header.
    hidden = find(restored)
    shift = 0
    for each, secret in zip(new, put_back, strict=True):
        start = each.offset + shift
        nearest = bisect_right(hidden, (start, len(restored))) - 1
        if nearest < 0 or hidden[nearest][1] < start + len(secret):
            raise MaskedSecretError(_line_at(proposed, each.offset))
        shift += len(secret) - len(MASK)
    return restored


def refuse_overwriting(proposed: str, original: str, mask: Callable[[str], str]) -> None:
    """For a text with no secret, some lines of which are masked when they are shown alone."""
    if proposed.count(MASK) <= original.count(MASK):
        return
    kept = set(proposed.split("\n"))
    for line in original.split("\n"):
        if line not in kept and (shown := mask(line)) != line and shown in kept:
            raise MaskedSecretError(shown)


def _pair(
    old: list[_Mask],
    new: list[_Mask],
    old_lines: list[str],
    new_lines: list[str],
    secret_of: dict[_Mask, str],
) -> dict[_Mask, _Mask]:
    """For each new mask whose source is certain, that source. No source is used twice."""
    landmarks = _unique(old_lines) & _unique(new_lines)
    old_above, new_above = _last_of(landmarks, old_lines), _last_of(landmarks, new_lines)
    sources: dict[_Mask, _Mask] = {}
    old_by_place = _grouped(old, lambda each: each.place)
    for place, wanted in _grouped(new, lambda each: each.place).items():
        offered = old_by_place.get(place, [])
        if len(wanted) <= len(offered) and len({secret_of[each] for each in offered}) == 1:
            sources.update(zip(wanted, offered, strict=False))
            continue
        # Different secrets have one label, so the nearest unique line must tell them apart.
        sections = _grouped(offered, lambda each: _section(each, old_above, old_lines))
        new_sections = _grouped(wanted, lambda each: _section(each, new_above, new_lines))
        for section, masks in new_sections.items():
            candidates = sections.get(section, [])
            if len(candidates) != len(masks):
                continue
            was = old_lines[old_above[candidates[-1].line] : candidates[-1].line]
            now = new_lines[new_above[masks[-1].line] : masks[-1].line]
            if was == now or (len(wanted) == len(offered) and len(masks) == 1):
                sources.update(zip(masks, candidates, strict=True))
    return sources


def _grouped(masks: list[_Mask], key: Callable[[_Mask], object]) -> dict[object, list[_Mask]]:
    groups = defaultdict(list)
    for each in masks:
        groups[key(each)].append(each)
    return groups


def _unique(lines: list[str]) -> set[str]:
    return {line for line, count in Counter(lines).items() if count == 1 and line.strip()}


def _last_of(landmarks: set[str], lines: list[str]) -> list[int]:
    """For each line, the number of the nearest landmark at or above it, or else zero."""
    nearest = [0]
    for number, line in enumerate(lines):
        nearest.append(number if line in landmarks else nearest[-1])
    return nearest[1:]


def _section(mask: _Mask, above: list[int], lines: list[str]) -> str:
    return lines[above[mask.line]]


def _masks_in(text: str) -> Iterator[_Mask]:
    offset = number = 0
    for statement in _statements(text):
        counted = 0
        for at, place in _places(statement, text, offset) if MASK in statement else ():
            number, counted = number + statement.count("\n", counted, at), at
            yield _Mask(offset + at, number, place)
        offset += len(statement) + 1
        number += statement.count("\n", counted) + 1


def _statements(text: str) -> Iterator[str]:
    """Lines, joined where a parenthesis is open or a backslash continues them."""
    lines: list[str] = []
    depth = 0
    for line in text.split("\n"):
        lines.append(line)
        code = "" if line.lstrip().startswith("#") else line
        depth = max(0, depth + code.count("(") - code.count(")"))
        if len(lines) >= REACH or not (depth or line.rstrip().endswith("\\")):
            yield "\n".join(lines)
            lines, depth = [], 0
    if lines:
        yield "\n".join(lines)


def _places(statement: str, text: str, offset: int) -> Iterator[tuple[int, _Place]]:
    is_command = "(" not in statement and _STARTS_COMMAND().match(statement)
    destination = hash(tuple(statement.split() if is_command else _HOST().findall(statement)))
    first_word = _FIRST_WORD().match(statement)
    calls: list[str] = []
    at = 0
    while (found := statement.find(MASK, at)) >= 0:
        for bracket in _BRACKET().finditer(statement, at, found):
            if bracket[0] == "(":
                calls.append(_ending(_CALLEE(), statement, bracket.start()))
            elif calls:
                calls.pop()
        at = found + len(MASK)
        owner = tuple(calls[-_DEEPEST_CALL:]) or (first_word[1] if first_word else "",)
        label = _ending(_LABEL(), text, offset + found).translate(_SAME_QUOTES)
        follower = statement[at : at + 1].translate(_SAME_QUOTES)
        yield found, _Place(label, follower, owner, destination)


def _ending(pattern: re.Pattern[str], text: str, end: int) -> str:
    found = pattern.search(text[max(0, end - 80) : end])
    return found[0] if found else ""


def _is_requoted(secret: str, shown: str, old: _Mask, proposed: str, new: _Mask) -> bool:
    """True if the quotes around a secret have changed in a way that could change its meaning."""
    has_changed = shown[old.offset - 1 : old.offset] != proposed[new.offset - 1 : new.offset]
    return has_changed and any(character in secret for character in "'\"\\$`")


def _line_at(text: str, at: int) -> str:
    return line_before(text, at)[-80:] + line_after(text, at)
