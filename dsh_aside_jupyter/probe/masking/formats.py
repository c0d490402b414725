"""Secrets that are known by their own shape: issued keys, and the bodies of private keys."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator

from .spans import MASK, REACH, Span, lazy, line_after, line_before
from .values import is_random

# These are the prefixes that the issuers document.
_ISSUED = lazy(
    r"""(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-F]))(?:
        sk-(?!ecdsa-)[\w-]{16,}                         # DeepSeek, OpenAI, Anthropic
      | (?:[sr]k_(?:live|test)|whsec)_\w{16,}           # Stripe
      | (?:gh[pousr]|github_pat)_\w{20,}                # GitHub
      | (?:hf|npm|gsk|r8|shpat|dop_v1)_[A-Za-z0-9]{20,} # Hugging Face, npm, Groq and others
      | (?:glpat|pypi|xox[abeprs]|xapp|xai|pplx)-[\w-]{16,}  # GitLab, PyPI, Slack and others
      | (?:AKIA|ASIA)[A-Z0-9]{16}                       # AWS
      | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{20,}  # Google
      | dapi[0-9a-f]{32}                                # Databricks
      | SG\.[\w-]{16,80}\.[\w-]{16,}                    # SendGrid
      | AGE-SECRET-KEY-1[A-Z0-9]{50,}                   # age
      | eyJ[\w-]{8,400}\.eyJ[\w-]{8,}(?:\.[\w-]*)?      # JSON Web Token
    )""",
    re.VERBOSE,
)
_ISSUED_PREFIX = lazy(r"k[-_]|c_|gh._|t_|hf_|m_|r8_|v1_|t-|[ipx]-|xox|IA|AIz|ya2|X-|dapi|SG|Y-|eyJ")
_DIGIT_OR_CAPITAL = lazy(r"[A-Z\d]")
_KEY_CHARACTERS = (string.ascii_letters + string.digits + "_-.+/").encode()
_SHAPES = bytes(ord("k") if code in _KEY_CHARACTERS else ord(" ") for code in range(256))
_SHORTEST_KEY = b"k" * 19

_BOUNDARY = lazy(r"-----(BEGIN|END) ([A-Z\d ]{1,40})-----")
_KIND = lazy(r" ([A-Z\d ]{1,40})-----")
# Between two lines of a key there may be escapes, quotes, comment marks and a listing's prefix.
_GAP = r"""(?:(?<=\n)(?:[^\s:]{1,200}?[:-])?\ {0,8}\d{1,7}[:\t|→-]|\\{1,4}[nr]|\b[bru](?=["'])
    |[\s"',\#>\\]|\+(?=\s)){1,300}"""
_NEXT_LINE = lazy(
    rf"""(?=(?P<gap>{_GAP}))(?P=gap)
    (?:(?:Proc-Type|DEK-Info|Version|Comment):(?:(?!-----)[^\n\\]){{0,100}}
      |(?P<body>[A-Za-z\d+/=]+|\[masked\]))""",
    re.VERBOSE,
)
_THEN_END = lazy(rf"(?=(?P<gap>{_GAP}))(?P=gap)-----END\ ", re.VERBOSE)
_BASE64 = lazy(r"[A-Za-z\d+/]+={0,2}")
_LISTING_PREFIX = lazy(r"(?:.*[:\t|→]|.*-\d+-)?\s*")
_SHORTEST_FULL_LINE = 16
#: OpenSSL and OpenSSH wrap their keys at these widths.
_LINE_WIDTHS = (64, 70)


def find_by_shape(text: str, in_ascii: bytes) -> Iterator[Span]:
    """`in_ascii` is the text with one byte for each character."""
    bare_lines = []
    for start, end in _long_words(in_ascii):
        if _ISSUED_PREFIX().search(text, start, end):
            for key in _ISSUED().finditer(text, start, end):
                # A name such as "sk-learn-compatible-models" has neither.
                if _DIGIT_OR_CAPITAL().search(key[0], 3):
                    yield key.span()
        if end - start >= min(_LINE_WIDTHS) and (line := _bare_line(text, start, end)):
            bare_lines.append(line)
    for boundary in _BOUNDARY().finditer(text):
        if "PRIVATE KEY" not in boundary[2]:
            continue
        if boundary[1] == "BEGIN":
            yield from _lines_after(text, boundary.end())
        else:
            yield from _lines_before(text, boundary.start())
    yield from _unless_public(text, bare_lines)


def _long_words(in_ascii: bytes) -> Iterator[Span]:
    shapes = in_ascii.translate(_SHAPES) + b" "
    end = 0
    while (start := shapes.find(_SHORTEST_KEY, end)) >= 0:
        end = shapes.find(b" ", start)
        yield start, end


def _lines_after(text: str, at: int) -> Iterator[Span]:
    """The body that follows. A header that is only a literal in code has none."""
    has_begun = False
    # Short words belong to the key only if its footer follows them.
    doubtful: list[Span] = []
    while line := _NEXT_LINE().match(text, at):
        at, body = line.end(), line["body"]
        if body is None or body == MASK:
            continue
        is_full = len(body) >= 40 or (len(body) >= _SHORTEST_FULL_LINE and is_random(body))
        if not doubtful and (is_full or (has_begun and body.endswith("="))):
            has_begun = True
            yield line.span("body")
        elif has_begun or not {"'", '"'} & set(line["gap"]):
            doubtful.append(line.span("body"))
        else:
            return
    if _THEN_END().match(text, at):
        yield from doubtful


def _lines_before(text: str, at: int) -> Iterator[Span]:
    """The body above a footer, for a window of a file that starts inside the key."""
    end = at - len(line_before(text, at)) - 1
    is_last = True
    while end > 0 and text[end] == "\n":
        line = line_before(text, end)
        start = end - len(line)
        prefix = _LISTING_PREFIX().match(line)
        body = _BASE64().fullmatch(line.rstrip(), prefix.end() if prefix else 0)
        if not body or "-----" in line:
            return
        if not (is_random(body[0]) or (is_last and len(body[0]) % 4 == 0)):
            return
        yield start + body.start(), start + body.end()
        end, is_last = start - 1, False


def _bare_line(text: str, start: int, end: int) -> Span | None:
    """A line that could be from the middle of a key, as a search or a window shows it."""
    start = max(start, text.rfind("-", start, end) + 1)
    if end - start not in _LINE_WIDTHS or line_after(text, end).strip():
        return None
    line = text[start:end]
    has_both_cases = not line.islower() and not line.isupper()
    is_alone = _LISTING_PREFIX().fullmatch(line_before(text, start))
    is_like_one = has_both_cases and is_alone and _BASE64().fullmatch(line) and is_random(line)
    return (start, end) if is_like_one else None


def _unless_public(text: str, lines: list[Span]) -> Iterator[Span]:
    """Leaves out each block of lines that is next to the header or footer of a certificate."""
    blocks: list[list[Span]] = []
    for line in lines:
        if blocks and text.count("\n", blocks[-1][-1][1], line[0]) == 1:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    for block in blocks:
        start, end = block[0][0], block[-1][1]
        above = text[max(0, start - REACH) : start].split("\n")[-2:]
        below = text[end : end + REACH].split("\n")[:3]
        kinds = _KIND().findall("\n".join(above + below))
        if not kinds or any("PRIVATE KEY" in kind for kind in kinds):
            yield from block
            last = _NEXT_LINE().match(text, end)
            if last and last["body"] and last["body"].endswith("=") and len(last["body"]) % 4 == 0:
                yield last.span("body")
