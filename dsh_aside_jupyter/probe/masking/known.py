"""Secrets that a kernel holds, which are masked wherever they turn up."""

from __future__ import annotations

from .names import Hint, hint_of
from .spans import lazy
from .values import is_secret

_SHORTEST_SECRET = 6
_LONGEST_SECRET = 10_000
_LONGEST_NAME = 200
_SETTINGS_PER_DICT = 50
_UNSAFE_IN_URL = lazy(r"[^\w.~-]")


def find_secrets(named: list[tuple[str, object]]) -> set[str]:
    """The secrets among named values, or in a small dict of settings, in each usual spelling."""
    settings = [v.copy() for _, v in named if type(v) is dict and len(v) <= _SETTINGS_PER_DICT]
    named = named + [item for each in settings for item in each.items()]
    return {
        spelling
        for name, value in named
        if type(name) is str and type(value) is str and _is_worth_knowing(name, value)
        for spelling in _spellings(value.strip())
    }


def _is_worth_knowing(name: str, value: str) -> bool:
    if len(name) > _LONGEST_NAME or len(value) > _LONGEST_SECRET or hint_of(name) is Hint.NONE:
        return False
    # A short secret would also match inside ordinary words and numbers.
    return len(value.strip()) >= _SHORTEST_SECRET and is_secret(name, value)


def _spellings(secret: str) -> set[str]:
    """As it is, and as it is written in a repr, a JSON string and a URL."""
    in_python = repr(secret)[1:-1]
    in_json = in_python.replace("\\'", "'").replace('"', '\\"')
    in_url = _UNSAFE_IN_URL().sub(lambda unsafe: _percent_encoded(unsafe[0]), secret)
    return {secret, in_python, in_json, in_url}


def _percent_encoded(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode(errors="replace"))
