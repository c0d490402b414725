"""Masking secrets in everything that leaves the kernel."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .cutting import clip

MASK = "[masked]"

_SHORTEST_SECRET = 6
_LONGEST_SECRET = 10_000
_SETTINGS_PER_DICT = 50
# Not a bare "key", which in a notebook is more often a column.
_WORD = (
    r"(?:secret|passw(?:or)?d|passphrase|(?<![a-z])pass|(?<![a-z])pwd|token|credentials?"
    r"|(?:api|access|private|secret|account|auth|licen[cs]e|signing|encryption)[_-]?key)"
)
_SECRET_NAME = re.compile(rf"{_WORD}(?:_?\d+)?$|^secret_|_secret_", re.IGNORECASE)
_SECRET_ENVIRONMENT = re.compile(r"_KEY$|_PAT$|_AUTH$|_DSN$")
# The shell's own folders, and a tokenizer's special tokens.
_HARMLESS = re.compile(r"(?:OLD)?PWD|(?:bos|eos|pad|unk|sep|cls|mask)_token")

# The prefixes that the issuers document. A maintained rule set, detect-secrets, takes about
# 300 ms over a full context, and all of gathering may take 20.
_KEY_FORMATS = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        sk-[\w-]{16,}                                   # DeepSeek, OpenAI, Anthropic
      | [sr]k_(?:live|test)_\w{16,}                     # Stripe
      | (?:gh[pousr]|github_pat|hf|npm|gsk)_\w{20,}     # GitHub, Hugging Face, npm, Groq
      | (?:glpat|pypi|xox[abeprs]|xapp)-[\w-]{16,}      # GitLab, PyPI, Slack
      | (?:AKIA|ASIA)[A-Z0-9]{16}                       # AWS
      | AIza[\w-]{30,} | ya29\.[\w.-]{20,}              # Google
      | dapi[0-9a-f]{32}                                # Databricks
      | SG\.[\w-]{16,}\.[\w-]{16,}                      # SendGrid
      | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*              # JSON Web Token
    )""",
    re.VERBOSE | re.ASCII,
)
# Each keeps its first group, and masks the rest of the match.
_LABELLED = [
    re.compile(r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?:(?!-----END).)*", re.DOTALL),
    re.compile(r"(://[^\s/:@'\"]{0,200}:)[^\s/'\"]{1,200}(?=@)"),
    re.compile(r"((?:Bearer|Basic) )(?=[\w.~+/=-]{0,60}\d)[\w.~+/=-]{16,}"),
    # Side questions, where a traceback or %history repeats them.
    re.compile(r"(%(?:btw|side) |_magic\(.(?:btw|side)., )[^\n]+"),
]
_ASSIGNED = re.compile(
    rf"""({_WORD}["']?\]?(?::\ ?str)?\ ?[:=]\ ?[rbf]?["'])[^"'\n{{<\[][^"'\n]{{3,}}(?=["'])
       | ((?:[?&;]|(?-i:[A-Z_])|^){_WORD}=|[?&](?:key|sig)=)[^\s&;"'(\[{{]{{4,}}(?![^\s&;"'])""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_MAY_BE_ASSIGNED = ("secret", "pass", "pwd", "token", "credential", "key", "sig=")
# A cut leaves this much more on each side for masking to see, and then cuts again.
_MARGIN = 2000


def looks_secret(name: str) -> bool:
    is_like_one = _SECRET_NAME.search(name) or _SECRET_ENVIRONMENT.search(name)
    return bool(is_like_one) and not _HARMLESS.fullmatch(name)


def find_secrets(named: list[tuple[str, object]]) -> set[str]:
    """The values whose names look secret, there or in a small dict of settings."""
    settings = [v.copy() for _, v in named if type(v) is dict and len(v) <= _SETTINGS_PER_DICT]
    named = named + [item for each in settings for item in each.items()]
    return {
        secret
        for name, value in named
        if type(name) is str
        and type(value) is str
        and _SHORTEST_SECRET <= len(value) <= _LONGEST_SECRET
        and looks_secret(name)
        for secret in (value.strip(), repr(value.strip())[1:-1])
        if secret
    }


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted(secrets, key=len, reverse=True)

    def mask(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        text = _KEY_FORMATS.sub(MASK, text)
        for pattern in _LABELLED:
            text = pattern.sub(rf"\1{MASK}", text)
        lowered = text.lower()
        if any(word in lowered for word in _MAY_BE_ASSIGNED):
            text = _ASSIGNED.sub(rf"\1\2{MASK}", text)
        return text

    def clip(self, text: str, limit: int) -> str:
        """Masked, then cut: a cut through a secret would leave a part that masking misses."""
        if len(text) <= limit + 4 * _MARGIN:
            return clip(self.mask(text), limit)
        head, tail = text[: limit * 2 // 3 + _MARGIN], text[-(limit // 3 + _MARGIN) :]
        head, tail = self.mask(head)[:-_MARGIN], self.mask(tail)[_MARGIN:]
        return clip(f"{head} […cut…] {tail}", limit)
