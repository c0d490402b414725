"""The value that a label is given: in code, settings, markup, a command line or a log."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .labels import Label
from .names import Hint, is_environment_name
from .spans import REACH, Span, lazy, line_before
from .unquoted import unquoted_value
from .values import has_letter_and_digit, is_secret

_LONGEST_BLOCK = 10_000
_ASSIGNMENT = lazy(
    r"""(?:\\{0,7}["'])?\]?
    (?::\ ?[A-Za-z][\w.\[\]|\ ]{0,40}?(?=\ =\ |=[bru]?["']))?   # A type annotation.
    (?P<operator>[\ \t]{0,40}(?:[=!]==?|=>|[:?]?=|:(?!:))[\ \t]{0,40}|%3[Dd])""",
    re.VERBOSE,
)
_OPENING_QUOTE = lazy(
    r"""(?:(?:Secret(?:Str|Bytes)?|Field)?\(\s{0,40}(?:default=)?)?
    (?P<prefix>[bBrRuUfF]{0,2})(?P<quote>"{3}|'{3}|\\{0,7}["']|`|&quot;)""",
    re.VERBOSE,
)
_BEFORE_FALLBACK = lazy(
    r"""(?:[\w.]{0,40}(?:env|environ\.get|config)\(["'][\w.-]{1,80}["'],\ ?(?:default=)?
        |[\w.]{1,60}(?:[(\[]["'][\w.-]{1,80}["'][)\]])?\ (?:or|\|\||\?\?)\ )(?=["'])""",
    re.VERBOSE,
)
_CUT_SHORT = lazy(r"""[\w+/=.-]{4,}(?=["'…\r\n]|\Z)""")
_START_OF_KEY = lazy(r"[\w+/%-]{8}")
_LIST_START = lazy(r"""\[\s{0,40}(?=\\?["'])""")
_LIST_GAP = lazy(r"""\\{0,7}["'],\s{0,40}""")
_CODE_AFTER_STRING = lazy(r"[\s+,;)%\]}:]|\.\w+\(|$")
_BLOCK_START = lazy(r"[|>][+-]?[ \t]*\r?(?=\n( +))")
_AFTER_NAME_AS_ARGUMENT = lazy(
    r"""\\?["'](?:,\s{0,40}(?P<default>default(?:_value)?=)?|(?P<fallback>\)\ (?:or|\|\|)\ ))
    (?=[bru]?\\?["'])""",
    re.VERBOSE,
)
_SETTER = lazy(
    r"""(?:option|conf(?:ig)?|env|environ\.get|set(?:default)?|put|header|Property)\(\s*\\?["']\Z""",
    re.I,
)
_GETTER = lazy(r"""(?:get|pop)\(\s*\\?["']\Z""")
_START_OF_PAIR = lazy(r"""(?<![\w\]])\(\\?["']\Z|["']--\Z""")
_ELEMENT_TEXT = lazy(r"(?: [^<>\n]{0,100})?>(?:<!\[CDATA\[)?([^<\n]+?)(?:\]\]>)?</")
_VALUE_FIELD = lazy(
    r"""["']?(?:</\w+>\s{0,80}<value>(?P<text>[^<\n]+)<|,?\s{1,80}["']?value["']?\ ?[=:]\ ?)""",
    re.VERBOSE | re.IGNORECASE,
)
_SPACES = lazy(r"[ \t]{1,40}(?:is:? )?")
_DIRECTIVE = lazy(r"(?:\bENV|env|\bsetx?|\blogin\s+\S+|\bmachine\s+\S+)\s+\Z")
_USAGE = lazy(r"-|[A-Z_]+\b|(?:options?|flags?|arguments?|requires|and|can|for|must|the|was)\s")
_SQL_STATEMENT = lazy(r"\b(?:user|role|login|with)\b", re.IGNORECASE)
_TUPLE_OF_TWO = lazy(r"""\(?(?:"[^"\n]{0,100}"|'[^'\n]{0,100}'), ?""")
_FIRST_OF_TWO_TARGETS = lazy(r"\s*\w+, ?")


def find_assigned(text: str, label: Label) -> Iterator[Span]:
    if assignment := _ASSIGNMENT().match(text, label.end):
        yield from _assigned(text, label, assignment.end(), assignment["operator"])
    elif field := _VALUE_FIELD().match(text, label.end):
        if field["text"] is None:
            yield from _assigned(text, label, field.end(), ": ")
        elif is_secret(label.name, field["text"]):
            yield field.span("text")
    elif argument := _AFTER_NAME_AS_ARGUMENT().match(text, label.end):
        yield from _next_argument(text, label, argument)
    elif text.endswith(("<", ":"), 0, label.start):
        element = _ELEMENT_TEXT().match(text, label.end, label.end + 10 * REACH)
        if element and is_secret(label.name, element[1]):
            yield element.span(1)
    elif label.hint is Hint.STRONG and text.startswith("(", label.end):
        if label.name.rpartition(".")[2].startswith(("set", "with")):
            yield from _quoted(text, label, label.end)
    elif spaces := _SPACES().match(text, label.end):
        yield from _after_spaces(text, label, spaces)


def _assigned(text: str, label: Label, at: int, operator: str) -> Iterator[Span]:
    first = _TUPLE_OF_TWO().match(text, at) if operator == " = " else None
    if first and _FIRST_OF_TWO_TARGETS().fullmatch(line_before(text, label.start)):
        at = first.end()
    is_comparison = operator.strip() in ("==", "!=", "===", "!==")
    if label.hint is not Hint.STRONG and text.startswith("(", at):
        return
    if _OPENING_QUOTE().match(text, at):
        yield from _quoted(text, label, at)
    elif label.hint is Hint.WEAK and not _START_OF_KEY().match(text, at):
        return
    elif fallback := _BEFORE_FALLBACK().match(text, at):
        yield from _quoted(text, label, fallback.end())
    elif items := _LIST_START().match(text, at):
        yield from _list_items(text, label, items.end())
    elif block := _BLOCK_START().match(text, at):
        yield from _indented_block(text, label, block)
    elif not is_comparison and (value := unquoted_value(text, label, at, operator)):
        yield value


def _literal_at(text: str, at: int) -> Span | None:
    """The content of the string that opens at `at`, unless that quote closes an outer string."""
    opening = _OPENING_QUOTE().match(text, at)
    if not opening:
        return None
    quote, start = opening["quote"], opening.end()
    is_inside_string = line_before(text, opening.start("quote")).count(quote) % 2
    if is_inside_string and _CODE_AFTER_STRING().match(text, start):
        return None
    end = text.find(quote, start, start + _LONGEST_BLOCK)
    while end > 0 and len(quote) == 1 and text[end - 1] == "\\" != text[end - 2]:
        end = text.find(quote, end + 1, start + _LONGEST_BLOCK)
    # YAML and SQL escape a quote by doubling it.
    while end > start and quote == "'" and text.startswith("''", end):
        end = text.find(quote, end + 2, start + REACH)
    if end < 0 or (quote not in ('"""', "'''") and text.find("\n", start, end) >= 0):
        # The string was cut short, as a long line is in a search's result.
        rest = _CUT_SHORT().match(text, start)
        return rest.span() if rest else None
    if "f" in opening["prefix"].lower() and text.find("{", start, end) >= 0:
        return None
    return start, end


def _is_secret_at(text: str, label: Label, span: Span) -> bool:
    value = text[span[0] : min(span[1], span[0] + REACH)]
    # A private key has a rule of its own, which keeps its header and footer readable.
    return "-----BEGIN" not in value and is_secret(label.name, value)


def _quoted(text: str, label: Label, at: int) -> Iterator[Span]:
    if (literal := _literal_at(text, at)) and _is_secret_at(text, label, literal):
        yield literal


def _list_items(text: str, label: Label, at: int) -> Iterator[Span]:
    while label.hint >= Hint.FAIR and (literal := _literal_at(text, at)):
        if _is_secret_at(text, label, literal):
            yield literal
        gap = _LIST_GAP().match(text, literal[1])
        # A bracket may open another label's list, which would then be read again from each item.
        if not gap or text.endswith("[", *literal):
            return
        at = gap.end()


def _indented_block(text: str, label: Label, block: re.Match[str]) -> Iterator[Span]:
    """A YAML value that is written on the lines below its name."""
    if len(block[1]) <= len(line_before(text, label.start)):
        return
    end = block.end()
    for line in text[end + 1 : end + _LONGEST_BLOCK].split("\n"):
        if not line.startswith(block[1]):
            break
        end += 1 + len(line)
    if _is_secret_at(text, label, (block.end(), end)):
        yield block.end(), end


def _next_argument(text: str, label: Label, argument: re.Match[str]) -> Iterator[Span]:
    """As in `.option("password", "x")`, but not in a list of columns."""
    before = text[max(0, label.start - 60) : label.start]
    is_its_value = argument["default"] or argument["fallback"] or _SETTER().search(before)
    if is_its_value or label.name.startswith("--") or _GETTER().search(before):
        for start, end in _quoted(text, label, argument.end()):
            if text[start] != "-":
                yield start, end
    elif _START_OF_PAIR().search(before):
        for start, end in _quoted(text, label, argument.end()):
            if has_letter_and_digit(text[start:end]) and text.startswith(")", end + 1):
                yield start, end


def _after_spaces(text: str, label: Label, spaces: re.Match[str]) -> Iterator[Span]:
    """With no operator, a word is a value only in a known form, or if it is unlike a word."""
    if label.hint is Hint.WEAK and not is_environment_name(label.name):
        return
    at, before = spaces.end(), text[max(0, label.start - REACH) : label.start]
    is_option = label.name.startswith("--")
    is_directive = label.hint is Hint.STRONG or is_environment_name(label.name)
    is_known_form = is_option or (is_directive and bool(_DIRECTIVE().search(before)))
    if text.startswith(("'", '"'), at):
        is_sql = label.name.lower() == "password" and _SQL_STATEMENT().search(before[-60:])
        if is_known_form or is_sql:
            yield from _quoted(text, label, at)
    elif is_known_form:
        is_usage = is_option and _USAGE().match(text, at)
        if not is_usage and (value := unquoted_value(text, label, at, "=")):
            yield value
    elif label.hint is Hint.STRONG and (value := unquoted_value(text, label, at, " ")):
        yield value
