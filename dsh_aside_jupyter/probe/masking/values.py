"""Whether a literal value is a secret, given its name."""

from __future__ import annotations

import re

from .names import Hint, hint_of, is_environment_name, words_of
from .spans import MASK, lazy

# The start of a value is enough to judge it by, and it bounds the work.
_JUDGED = 200

_STAND_IN = lazy(
    r"""\$?\{[^{}]*\} | .*(?:\{\{|\$\{|\$\(|%\(\w+\)s|\{[a-z_][\w.]*\}).* | <.*> | \[[\w ]*\]
      | \$[A-Z_][A-Z_\d]* | \$[a-z_]+ | \$\d | %\w+% | %[srd] | :[a-z_]+ | \d{1,3}
      | [!-/:-@\[-`{-~\s•●…]* | [x*.\-]{2,} | (?:\\[nrt])+
      | [\w-]{0,12}(?:\.\.\.|…|\*\*\*+|xxxx+)
      | (?:\w+[-_\ ])?(?:your|insert|enter|paste|replace)(?:[-_\ ][a-z]+)+ | [a-z_\ -]+[-_\ ]here
      | none | null | nil | nan | n/a | true | false | yes | off | undefined | empty | unset
      | required | optional | redacted | hidden | missing | todo | str | string\?? | object | text
      | auto | default | password | cwd | category | count | nunique | first | no | on
      | 0x[\da-f]{1,8} | \#[\da-f]{6}
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LOCATION = lazy(
    r"""(?:~|\.\.?|[A-Z]:)[/\\].* | /[a-z]+(?:/[\w.\ -]*)* | [a-z][a-z\d+]*://.* | arn:.*
      | [\w./\\-]+\.(?:pem|key|json|txt|ya?ml|env|p12|pfx|crt|csv|py|ini|cfg|toml|html|parquet)
    """,
    re.VERBOSE,
)
_MENTION = lazy(r"pass(?:w|phrase)|secret|token|key|credential", re.IGNORECASE)
_PROSE = lazy(r"^[A-Z]|\b(?:a|for|invalid|is|must|no|not|of|or|required|the|to|wrong|your)\b")
_PIECE = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_RUN = lazy(r"[A-Za-z\d]+")
_ONE_TOKEN = lazy(r"(?!.*%[sd]$)[\w+/=.~:%!@#$^&*-]+")
_LETTER_AND_DIGIT = lazy(r"(?=\D*\d)[^A-Za-z]*[A-Za-z]")
_DIGIT_INSIDE_WORD = lazy(r"[A-Za-z]*\d+[A-Za-z][A-Za-z\d]*")
_NUMBERED_WORDS = lazy(r"[A-Za-z]+\d{0,2}(?:[_.-](?:[A-Za-z]+\d{0,2}|\d\d?))+|[A-Za-z]+\d\d?")


def is_secret(name: str, value: str) -> bool:
    hint, value = hint_of(name), value.strip()[:_JUDGED]
    if hint is Hint.STRONG:
        is_folder = name.lower().endswith("pwd") and value.startswith("/")
        return is_literal(value) and not is_folder and not _describes(name, value)
    if hint is Hint.NONE or len(value) < 6 or not _ONE_TOKEN().fullmatch(value):
        return False
    if hint is Hint.WEAK:
        is_setting = is_environment_name(name) and len(value) >= 8
        is_mixed = is_setting and _DIGIT_INSIDE_WORD().fullmatch(value)
        is_likely = bool(is_mixed) or ((is_setting or len(value) >= 20) and is_random(value))
    elif len(value) >= 20 and value.isalpha() and len(words_of(value)) == 1:
        is_likely = True
    elif name.isupper():
        is_likely = has_letter_and_digit(value) or (len(value) >= 16 and not value.isupper())
    elif "token" in name.lower():
        # A tokenizer or a parser has tokens such as "covid19" and "float64".
        is_numbered = _NUMBERED_WORDS().fullmatch(value)
        is_likely = is_random(value) or (has_letter_and_digit(value) and not is_numbered)
    else:
        is_likely = is_random(value) or has_letter_and_digit(value)
    return is_likely and is_literal(value)


def is_literal(value: str) -> bool:
    """False for a placeholder, a template, a path or a URL, which stand where a secret would."""
    value = value[:_JUDGED]
    if value == MASK:
        return False
    return not (_STAND_IN().fullmatch(value) or _LOCATION().fullmatch(value))


def is_random(value: str) -> bool:
    """True if letters, digits and cases alternate more often than they do in names."""
    for run in _RUN().findall(value[:_JUDGED]):
        pieces = len(_PIECE().findall(run))
        if pieces >= 4 and len(run) < 3 * pieces:
            return True
        if len(run) >= 16 and 3 <= sum(map(str.isdigit, run)) < len(run):
            return True
    return False


def has_letter_and_digit(value: str) -> bool:
    return bool(_LETTER_AND_DIGIT().match(value))


def mentions_secret(value: str) -> bool:
    return bool(_MENTION().search(value))


def _describes(name: str, value: str) -> bool:
    """True if the value talks about a secret: it is a prompt, a field's name or a variable's."""
    if " " in value:
        is_on_topic = mentions_secret(value) or value.endswith((".", ":", "?"))
        return is_on_topic and bool(_PROSE().search(value))
    if not value.replace("_", "").replace("-", "").replace(".", "").isalpha():
        return False
    if is_environment_name(value) and hint_of(value):
        return True
    words = words_of(value)
    return bool(words) and words_of(name)[-len(words) :] == words
