"""Output as the text that a reader sees."""

from __future__ import annotations

import html
import re

_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
# Patterns and not a parser, which would add tens of milliseconds to a cell that shows a table.
_LONGEST_HTML = 100_000
_HTML_RULES = [
    (re.compile(r"<(style|script)\b.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE), ""),
    (re.compile(r"\s+"), " "),
    (re.compile(r"</(?:tr|p|div|li|h\d|caption)>|<br ?/?>", re.IGNORECASE), "\n"),
    (re.compile(r"</t[dh]>", re.IGNORECASE), " |"),
    (re.compile(r"<[^<>]*(?:>|\Z)"), ""),
    (re.compile(r" *\n[ \n]*"), "\n"),
]


def from_terminal(text: str) -> str:
    """No colours, and only the last state of a progress bar."""
    lines = _ANSI.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def from_html(source: str) -> str:
    is_cut = len(source) > _LONGEST_HTML
    # At a tag, so that no half of a secret is left where masking would miss it.
    text = source[: source.rfind("<", 0, _LONGEST_HTML) + 1] if is_cut else source
    for pattern, replacement in _HTML_RULES:
        text = pattern.sub(replacement, text)
    return html.unescape(text).strip() + " […cut…]" * is_cut
