"""Telling an unquoted secret, as in `password = x`, from code and prose of the same shape."""

from __future__ import annotations

import re

from .labels import Label
from .names import Hint, hint_of, is_environment_name
from .spans import MASK, REACH, Span, lazy, line_after, line_before
from .values import has_letter_and_digit, is_random, is_secret, mentions_secret

# How far to look for a sign that a word is the name of a variable.
_NEARBY = 1500
# A longer value is judged by its start, and read to its end only if it is a secret.
_JUDGED = 100

_WORD = lazy(r"""(?:[^\s"'`\\]|\\(?![nrt"'\\\s])|(?<=\w)["'](?=\w))+""")
_BRACED = lazy(r"\{([^}\n]{1,200})\}")
_NEXT_PARAMETER = lazy(r"[;&,](?:amp;)?[\w .-]{1,40}=|</")
_IS_ODBC = lazy(r"\b(?:driver|dsn|uid|server)=", re.IGNORECASE)
_IS_F_STRING = lazy(r"""\b[fF][rR]?["']""")
_REFERENCE = lazy(r"[*&!@-]{0,2}[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)*")
_CALL = lazy(r"[*&!-]{0,2}(?:[A-Za-z_][\w.:]*)?[(\[{<]")
_NEVER_CODE = lazy(r"[)\]]\w|^[A-Za-z]+\d[a-z]{1,3}[(\[]|[(\[]\d+[A-Za-z]{2}")
_TYPE = lazy(
    r"""(?:u?int|float|bool|bytes?|str|string|utf|varchar|char|text|object|any|number|list|dict
          |tuple|set|category|unicode|callable)\d{0,3}
      | (?-i:_[A-Za-z_]+|Secret|[A-Z]\w*[a-z]T|(?=[A-Z])\w*(?:Str|String|Bytes|Types?|PrivateKey
          |Token|Field|Credentials?|Provider|Callback|Value|Info|Config|Error|Like|Input))""",
    re.VERBOSE | re.IGNORECASE,
)
_END_OF_SETTING = lazy(r"""\s*(?:$|\#|\\[nr]|\\*["'][,)\]}]*$)""")
_ENDS_IN_WORD = lazy(r"(?:^|[\s\"'(])[A-Za-z][a-z]{0,14} $")
_INI_SECTION = lazy(r"""^ {0,8}\[[\w ".:/-]{1,80}\]\r?$""", re.MULTILINE)
_OPENS_YAML_MAPPING = lazy(r"\s*(?:- )?(?:[\w.-]+: )?\{[^{}]*\Z")
_NUMBERED = lazy(r"\d\d$")
_PLAIN_WORDS = lazy(r"[a-z]+(?: [a-z]+){2,7}")


def unquoted_value(text: str, label: Label, at: int, operator: str) -> Span | None:
    """`operator` is what stands between the label and `at`, with its spaces."""
    if text.startswith("{", at):
        return _braced(text, label, at)
    word = _WORD().match(text, at, at + _JUDGED)
    if not word or text.startswith((MASK, "-----BEGIN"), at):
        return None
    opener = text[label.start - 1 : label.start]
    value = _trimmed(word[0], label, opener, operator)
    if not is_secret(label.name, value):
        return None
    before, after = line_before(text, label.start), line_after(text, at + len(value))
    takes_words = label.name.lower().endswith("phrase") and not operator.isspace()
    if takes_words and _PLAIN_WORDS().fullmatch(value + after):
        is_prose = mentions_secret(after) or value in ("the", "optional")
        return None if is_prose else (at, at + len(value + after))
    if _is_expression(label, value, after, operator):
        return None
    if operator.isspace():
        is_one = _is_unlike_a_word(value)
    elif _REFERENCE().fullmatch(value):
        is_one = not _is_variable_or_prose(text, label, value, before, after, operator)
    else:
        is_long_number = value.isdigit() and len(value) >= 6 and label.hint is Hint.STRONG
        is_one = is_long_number or _is_unlike_a_word(value) or _ends_setting(label, after, operator)
    if is_one and len(value) > _JUDGED - 10 and (whole := _WORD().match(text, at)):
        value = _trimmed(whole[0], label, opener, operator)
    return (at, at + len(value)) if is_one else None


def _braced(text: str, label: Label, at: int) -> Span | None:
    """ODBC quotes a password with braces, where Python would name a variable."""
    braced, before = _BRACED().match(text, at), line_before(text, at)
    if not braced or not before.endswith("=") or label.hint is not Hint.STRONG:
        return None
    if _IS_F_STRING().search(before) or not (label.name == "PWD" or _IS_ODBC().search(before)):
        return None
    is_field = _REFERENCE().fullmatch(braced[1]) and _names_a_secret(braced[1])
    return braced.span(1) if not is_field and is_secret(label.name, braced[1]) else None


def _trimmed(word: str, label: Label, opener: str, operator: str) -> str:
    """Without the punctuation that belongs to what is around the value."""
    if operator.upper() == "%3D":
        return word.partition("%26")[0].partition("&")[0]
    if opener in ("?", "&"):
        word = word.partition("&")[0]
    is_whole_line = is_environment_name(label.name) and opener in ("", "\n")
    if not is_whole_line and (following := _NEXT_PARAMETER().search(word)):
        word = word[: following.start()]
    word = word.rstrip(",;:.")
    for opening, closing in ("{}", "[]", "()", "[]"):
        kept = len(word.rstrip(closing))
        surplus = max(0, word.count(closing) - word.count(opening))
        word = word[: max(kept, len(word) - surplus)]
    return word.rstrip(",")


def _is_expression(label: Label, value: str, after: str, operator: str) -> bool:
    call = _CALL().match(value)
    if not call:
        return False
    if "." in call[0] or value.endswith(("(", "[", "()")):
        return True
    if _NEVER_CODE().search(value):
        return False
    is_closed = value.count("(") + value.count("[") == value.count(")") + value.count("]")
    if not _END_OF_SETTING().match(after) or after.startswith(("'", '"')):
        return True
    if call.end() == 1 and not has_letter_and_digit(value):
        return True
    return is_closed and not (operator == "=" and label.name.isupper())


def _is_unlike_a_word(value: str) -> bool:
    if len(value) < 6 or _TYPE().fullmatch(value):
        return False
    if _REFERENCE().fullmatch(value) and ("_" in value or "." in value):
        return "." not in value and len(value) >= 20 and is_random(value)
    return has_letter_and_digit(value) or is_random(value)


def _names_a_secret(variable: str) -> bool:
    return hint_of(variable) > Hint.NONE or mentions_secret(variable)


def _ends_setting(label: Label, after: str, operator: str) -> bool:
    if label.hint is not Hint.STRONG and not is_environment_name(label.name):
        return False
    return operator in ("=", "%3D", "%3d") or bool(_END_OF_SETTING().match(after))


def _is_variable_or_prose(
    text: str, label: Label, value: str, before: str, after: str, operator: str
) -> bool:
    """For a value that is a valid name, so that only its surroundings can tell."""
    is_shell = operator == "=" and label.name.isupper() and not after.startswith((",", ")"))
    if is_shell or before.endswith(("?", "&", ";")) or label.name.startswith("--"):
        return False
    if _TYPE().fullmatch(value) or _is_bound_nearby(text, label, value):
        return True
    if _is_unlike_a_word(value):
        return False
    is_in_code = label.name.startswith(("self.", "cls.", "this.")) or text[label.end] in "\"']"
    is_like_a_variable = "_" in value or "." in value or _names_a_secret(value)
    if label.hint is Hint.STRONG and operator == ": " and _OPENS_YAML_MAPPING().match(before):
        return is_in_code or is_like_a_variable or not after.lstrip().startswith((",", "}"))
    if is_in_code or not _ends_setting(label, after, operator):
        return True
    if operator.upper() in ("=", "%3D"):
        previous = text[max(0, label.start - REACH) : label.start].rstrip()
        return previous.endswith(("(", ",")) or after.startswith((",", ")"))
    is_numbered = bool(_NUMBERED().search(value))
    if ":" in operator:
        # A setting starts its line, or follows a listing's prefix. Prose has words before it.
        follows_a_word = bool(_ENDS_IN_WORD().search(before[-40:]))
        return not operator.startswith(": ") or follows_a_word or ("." in value and not is_numbered)
    above = text[max(0, label.start - _NEARBY) : label.start]
    is_indented_code = before.endswith("  ") and not _INI_SECTION().search(above)
    return is_indented_code or (is_like_a_variable and not is_numbered)


def _is_bound_nearby(text: str, label: Label, variable: str) -> bool:
    above = text[max(0, label.start - _NEARBY) : label.start]
    return variable in above and (
        any(f"{lead}{variable} = " in f"\n{above}" for lead in "\n ")
        or any(f"{lead}{variable}{end}" in above for lead in ("(", ", ") for end in ",):=")
        or any(f"{word} {variable}" in above for word in ("for", " as", "import"))
    )
