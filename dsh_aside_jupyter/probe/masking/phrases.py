"""Secrets that are known by their place in a URL, a header, a command or a call."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from .spans import Span, lazy, line_before
from .values import has_letter_and_digit, is_literal, is_random

_ARGUMENT = r"""["']?(?P<secret>(?<=')[^'\n]{1,200}|(?<=")[^"\n]{1,200}|[^\s"'`\\-][^\s"'`\\]*)"""
_OPTIONS = r"(?:\ [^\n|;&]{0,150}?)?"
_SECOND_LITERAL = r"""\s{0,40}(?:\w+=)?[^,()\n]{1,100},\s{0,40}b?(?P<quote>["'])
    (?P<secret>[^"'\n]{1,200})(?P=quote),?\s{0,40}[)\]]"""
_SCHEME = r"""[\\"'\]]{0,4}\ ?[:=,]\ ?[bf]?[\\"']{0,4}(?i:bearer|basic|token|(?:api-?)?key|bot)\ """
_PARAMETER = r"(?P<secret>[\w%+/=.~-]{16,})"
_STAND_IN_WORDS = frozenset(("pass", "passwd", "password", "pw", "pwd", "token", "port"))
_NOT_A_HOST = lazy(r"/|\.(?:py|js|ts|txt|log|md|csv|c|h|go|rs)$|^[\da-f]{1,4}$")
_HOST_AT_START = lazy(r"(?:^|[\s:])([\w.*/-]+)$")

Rule = Callable[[re.Match[str]], bool]


def _is_password(found: re.Match[str]) -> bool:
    return is_literal(found["secret"]) and found["secret"].lower() not in _STAND_IN_WORDS


def _is_random(found: re.Match[str]) -> bool:
    return is_random(found["secret"]) and is_literal(found["secret"])


def _is_credential(found: re.Match[str]) -> bool:
    """After a word such as "Bearer" or "Token", which is also found in prose."""
    secret = found["secret"]
    is_long = len(secret) >= 16 or (len(secret) >= 8 and found[0].startswith("Bearer"))
    return is_long and (is_random(secret) or (has_letter_and_digit(secret) and "_" not in secret))


def _is_in_pgpass(found: re.Match[str]) -> bool:
    host = _HOST_AT_START().search(line_before(found.string, found.start()))
    return bool(host and not _NOT_A_HOST().search(host[1])) and _is_password(found)


def _is_side_question(found: re.Match[str]) -> bool:
    return not found["secret"].isspace()


# Each pattern starts with a literal, which lets `re` skip through the text at the speed of `find`.
_PHRASES: list[tuple[Callable[[], re.Pattern[str]], Rule]] = [
    (lazy(pattern, re.VERBOSE), rule)
    for pattern, rule in [
        (r"""://[^\s/:'"]{0,200}:(?P<secret>[^\s/'"]{1,200})@""", _is_password),
        (r"""://[\w.-]{1,64}:(?!\d*/|[{$%<])(?P<secret>[^\s'"@]{1,100})@\w""", _is_password),
        (r"uthorization" + _SCHEME + r"(?P<secret>[\w.~+/=:-]+)", _is_password),
        (r"UTHORIZATION" + _SCHEME + r"(?P<secret>[\w.~+/=:-]+)", _is_password),
        (r"://(?P<secret>[\w-]{20,200}):?@", _is_random),
        (r"%3A%2F%2F[\w.-]{0,100}%3A(?P<secret>[\w.%~!*-]{1,200})%40", _is_password),
        (r"sig(?<=[?&;-]sig)(?:nature)?=" + _PARAMETER, _is_random),
        (r"-Signature=" + _PARAMETER, _is_random),
        (r"id=(?:(?<=appid=)|(?<=sessionid=)|(?<=[\s;.]sid=))" + _PARAMETER, _is_random),
        (r"""Cookie["']?:\ ?["']?[\w.-]{1,80}=""" + _PARAMETER, _is_random),
        (r"jdbc:oracle:\w+:\w+/(?P<secret>[^\s@]{1,200})@", _is_password),
        (
            r"""/(?:services/(?=T)|api/webhooks/)(?P<secret>[A-Z\d]{8,24}/[\w/-]{20,})""",
            _is_password,
        ),
        (r"B(?:earer|asic|ot)\ (?P<secret>[\w.~+/=-]{3,})", _is_credential),
        (r"Token\ (?P<secret>[\w.~+/=-]{3,})", _is_credential),
        (
            r"curl"
            + _OPTIONS
            + r"""\ (?:-u\ ?|--user[\ =])["']?[^\s:]{0,100}:
            (?P<secret>[^\s"'\\]+)""",
            _is_password,
        ),
        (r"mysql\w{0,5}" + _OPTIONS + r"\ -p" + _ARGUMENT, _is_password),
        (r"sshpass\ -p\ ?" + _ARGUMENT, _is_password),
        (r"redis-cli" + _OPTIONS + r"\ -a\ " + _ARGUMENT, _is_password),
        (r"login" + _OPTIONS + r"\ -p\ " + _ARGUMENT, _is_password),
        (r"login\(" + _SECOND_LITERAL, _is_password),
        (r"Auth\(" + _SECOND_LITERAL, _is_password),
        (r"auth(?:\(|\ ?=\ ?[(\[])" + _SECOND_LITERAL, _is_password),
        (r"""IDENTIFIED\ (?:WITH\ \w+\ )?BY\ ["'](?P<secret>[^"'\n]{1,200})""", _is_password),
        (
            r""":(?:[56]\d{3}|[12]\d{4}|\*):[\w*.-]{1,64}:[\w*.@-]{1,64}:
            (?P<secret>\S{1,200})(?=\r?\n|\Z)""",
            _is_in_pgpass,
        ),
        # A traceback or %history repeats side questions, which the main chat must never see.
        (r"%(?:btw|side)\ (?P<secret>[^\n]+)", _is_side_question),
        (r"_magic\(.(?:btw|side).,\ (?P<secret>[^\n]+)", _is_side_question),
    ]
]


def find_in_phrases(text: str) -> Iterator[Span]:
    for pattern, is_secret in _PHRASES:
        for found in pattern().finditer(text):
            if is_secret(found):
                yield found.span("secret")
