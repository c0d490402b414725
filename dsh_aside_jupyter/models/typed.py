"""Addresses, keys and names as people type and paste them."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

from ..errors import InputError
from ..host.address import is_loopback

_ENDPOINT = re.compile(r"(?:/chat/completions|/completions|/models|/responses|/messages)?/*$")


@dataclass(frozen=True)
class WebAddress:
    #: With no endpoint, query or closing slash.
    url: str
    #: Azure's `api-version`, which is the one query that an address may have.
    api_version: str = ""

    @classmethod
    def parse(cls, typed: str, *, has_key: bool) -> WebAddress:
        text = typed.strip().strip("\"'<>")
        try:
            parts = urlsplit(text if "://" in text else f"//{text}")
            host, port = parts.hostname, parts.port
        except ValueError:
            host = None
        query = dict(parse_qsl(parts.query)) if host else {}
        if not host or " " in text or parts.scheme not in ("", "http", "https") or port == 0:
            raise InputError("That is not a server's address, such as http://localhost:11434/v1.")
        if parts.username or query.keys() - {"api-version"}:
            raise InputError("Give the address with no key or password in it, and the key apart.")
        # A key crosses a network in clear text only where the user has typed http://.
        is_plain = is_loopback(host) or not (has_key or port in (None, 443))
        scheme = parts.scheme or ("http" if is_plain else "https")
        path = _ENDPOINT.sub("", parts.path, count=1)
        return cls(f"{scheme}://{parts.netloc}{path}", query.get("api-version", ""))

    @property
    def query(self) -> str:
        return urlencode({"api-version": self.api_version}) if self.api_version else ""

    @property
    def host(self) -> str:
        """With its port."""
        return urlsplit(self.url).netloc

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    @property
    def origin(self) -> str:
        return self.url.removesuffix(self.path)


def clean_key(typed: str) -> str:
    """A key may come in quotes, or with the rest of its shell line. Nothing stays nothing."""
    key = re.sub(r"^(export\s+)?[A-Z_]+(KEY|TOKEN)\w*\s*=\s*|^Bearer\s+", "", typed.strip()).strip(
        "\"'"
    )
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError("That is not an API key: a key is one word, in plain ASCII.")
    return key


def nearest(name: str, names: Iterable[str]) -> str:
    """A few of `names` for an error message: those that hold `name`, then those most like it."""
    by_lowered = {each.lower(): each for each in names}
    wanted = name.lower()[:200]
    holding = sorted((each for each in by_lowered if wanted in each), key=len)[:4]
    alike = difflib.get_close_matches(wanted, by_lowered, n=8, cutoff=0)
    return ", ".join(by_lowered[each] for each in list(dict.fromkeys(holding + alike))[:8])
