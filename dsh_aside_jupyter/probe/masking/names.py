"""How strongly a name suggests that its value is a secret."""

from __future__ import annotations

from enum import IntEnum
from functools import lru_cache

from .spans import lazy


class Hint(IntEnum):
    NONE = 0
    #: As `key`: only a long, random value is a secret.
    WEAK = 1
    #: As `token` or `pass`: a value is a secret unless it is ordinary words.
    FAIR = 2
    #: As `password`: any literal value is a secret.
    STRONG = 3


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


#: Words that may follow the telling one, as in `API_KEY_PROD` or `client-key-data`.
SUFFIXES = "base|data|dev|live|new|old|prod|production|staging|test|value"

_SERVICES = _words(
    "anthropic aws azure cohere databricks deepseek discord gemini gh github gitlab google groq "
    "hf huggingface jupyter kaggle maps mistral npm openai pinecone pypi sendgrid slack stripe "
    "telegram twilio vault wandb"
)
_ACCOUNTS = _words(
    "admin basic database db email ftp ldap login mail mongo mqtt my mysql pg postgres proxy "
    "rabbitmq redis root sftp smtp snowflake sql ssh user wifi"
)
_KINDS_OF_KEY = _words(
    "access account api app auth encryption licence license master private secret signing "
    "subscription"
)
_KINDS_OF_TOKEN = _words("access api auth bearer bot oauth private refresh sas secret session")
#: For each last word of a name: the words before it that make it strong, and its hint otherwise.
_AMBIGUOUS = {
    "key": (_KINDS_OF_KEY | _SERVICES, Hint.WEAK),
    "token": (_KINDS_OF_TOKEN | _SERVICES, Hint.FAIR),
    "pass": (_ACCOUNTS, Hint.FAIR),
    "pw": (_ACCOUNTS, Hint.FAIR),
    "pat": (_SERVICES, Hint.NONE),
    "auth": (_words("redis"), Hint.FAIR),
    "authorization": (_words(""), Hint.FAIR),
    "credential": (_words(""), Hint.FAIR),
}
_ORDINARY_KEYS = _words(
    "cache column dedup foreign group hash host id idempotency index join lookup merge object "
    "partition primary pub public publishable range routing row s sort unique"
)
_ORDINARY_TOKENS = _words("bos cls continuation end eos mask next pad page sep special start unk")
_ORDINARY_PASSES = _words("band backward final first forward high last low render second third")
_ORDINARY = {"key": _ORDINARY_KEYS, "token": _ORDINARY_TOKENS, "pass": _ORDINARY_PASSES}
_PREDICATES = _words("allow ask has hide is need needs no require requires show use")
_STRONG_ENDINGS = (
    *("password", "passwd", "passphrase", "pwd", "secret", "sshpass", "requirepass", "storepass"),
    *(f"{account}pass" for account in _ACCOUNTS),
    *(f"{kind}key" for kind in _KINDS_OF_KEY),
    *(f"{kind}token" for kind in _KINDS_OF_TOKEN),
)
_WORD = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD().findall(name)]


@lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint:
    words = words_of(name)
    if len(words) > 1 and words[-1] in SUFFIXES.split("|"):
        words.pop()
        if name.lower().endswith("client-key-data"):
            return Hint.STRONG
    if not words or (words[0] in _PREDICATES and "token" not in words):
        return Hint.NONE
    last = words[-1] if words[-1].endswith("ss") else words[-1].removesuffix("s")
    before = words[-2] if len(words) > 1 else ""
    if last.endswith(_STRONG_ENDINGS):
        # A plural is as often a module, a section or a list of names.
        return Hint.STRONG if last == words[-1] or last == "password" else Hint.FAIR
    if last not in _AMBIGUOUS or before in _ORDINARY.get(last, ()):
        return Hint.NONE
    telling, otherwise = _AMBIGUOUS[last]
    if before in telling:
        return Hint.STRONG if last == words[-1] else Hint.FAIR
    return otherwise


def is_environment_name(name: str) -> bool:
    return name.isupper() and "_" in name


def looks_secret(name: str) -> bool:
    """By the name alone, for a value that cannot be judged. `is_secret` is more precise."""
    hint = Hint.NONE if name in ("PWD", "OLDPWD") else hint_of(name)
    return hint >= Hint.FAIR or (hint is Hint.WEAK and is_environment_name(name))
