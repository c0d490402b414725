"""Output as the text that a reader sees."""

from __future__ import annotations

import re
from collections.abc import Callable

#: Marks a cut that may run through a secret. `masked` makes it safe, and marks it as `CUT`.
ROUGH_CUT = "\n[…cut…]\n"
CUT = " […cut…] "

# All but the codes that erase a line, which `_draw` obeys.
_ANSI = re.compile(r"\x1b(?:\[(?![02]?K)[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_UNFINISHED_ANSI = re.compile(r"\x1b(?:\[[0-?]{0,40})?\Z")
_MOVE = re.compile(r"(\r|\x08+|\x1b\[[02]?K)")
_UNSEEN = re.compile(r"<(style|script)\b", re.IGNORECASE)
_PART_OF_WORD = re.compile(r"\A\S{0,100}\s")
_LONGEST_HTML = 50_000
# What is dropped on each side of a rough cut, after masking.
_MARGIN = 2000


def from_terminal(text: str) -> str:
    """What the screen shows: no colours, and only the last state of a progress bar."""
    text = _ANSI.sub("", text)
    if not _MOVE.search(text):
        return text
    return "\n".join(_draw(line)[0] for line in text.split("\n"))


def split_terminal(text: str) -> tuple[str, str]:
    """The finished lines as they show, and a short input that draws the last line as it is."""
    finished, newline, last = text.rpartition("\n")
    unfinished = found[0] if (found := _UNFINISHED_ANSI.search(last[-50:])) else ""
    line, cursor = _draw(_ANSI.sub("", last.removesuffix(unfinished)))
    move = f"\r{line[:cursor]}" if cursor < len(line) else ""
    return from_terminal(finished) + newline, line + move + unfinished


def _draw(text: str) -> tuple[str, int]:
    """One line, and where the cursor is left. A backspace deletes, as it does in Jupyter."""
    line, cursor = "", 0
    for piece in _MOVE.split(text):
        if piece == "\r":
            cursor = 0
        elif piece.startswith("\b"):
            start = max(0, cursor - len(piece))
            line, cursor = line[:start] + line[cursor:], start
        elif piece in ("\x1b[K", "\x1b[0K"):
            line = line[:cursor]
        elif piece == "\x1b[2K":
            line = " " * cursor
        elif piece:
            line, cursor = line[:cursor] + piece + line[cursor + len(piece) :], cursor + len(piece)
    return line, cursor


def join_at_words(head: str, tail: str, mark: str) -> str:
    """Without the broken word on each side, unless it is long: part of a number misleads."""
    head = head[:-200] + _PART_OF_WORD.sub("", head[:-201:-1])[::-1]
    return head + mark + _PART_OF_WORD.sub("", tail)


def masked(text: str, mask: Callable[[str], str]) -> str:
    """Without the text beside each rough cut, where masking would miss a part of a secret."""
    first, *rest = text.split(ROUGH_CUT)
    if not rest:
        return text
    joined = mask(first)
    for section in rest:
        joined = join_at_words(joined[:-_MARGIN], mask(section)[_MARGIN:], CUT)
    return joined


def bounded_html(source: str) -> tuple[str, ...]:
    """The HTML that is worth parsing: all of it, or its start and its end. This is quick."""
    seen, position = [], 0
    while opening := _UNSEEN.search(source, position):
        seen.append(source[position : opening.start()])
        closing = re.compile(f"</{opening[1]}>", re.IGNORECASE).search(source, opening.end())
        position = closing.end() if closing else len(source)
    html = "".join([*seen, source[position:]])
    if len(html) <= _LONGEST_HTML:
        return (html,)
    # A cut at a tag runs through no secret, and so needs no margin.
    if (tag := html.rfind("<", _LONGEST_HTML // 2, _LONGEST_HTML)) >= 0:
        return html[:tag], ""
    return html[: _LONGEST_HTML // 2], html[-_LONGEST_HTML // 2 :]


def from_html(ends: tuple[str, ...]) -> str:
    """The text of what `bounded_html` has kept."""
    # Imported late, so that loading the extension does not wait for the parser.
    from .html_text import html_text

    texts = [html_text(html) for html in ends]
    return (ROUGH_CUT if ends[-1] else CUT).join(texts).rstrip()
