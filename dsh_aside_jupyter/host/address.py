"""Where a Host listens, and the token that it wants."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

from ..errors import InputError

_EXPECTED = "Give the whole URL that `dsh web` prints, such as http://127.0.0.1:3080/?token=…"


@dataclass(frozen=True)
class Address:
    base: str
    token: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Address:
        """Read the URL that `dsh web` prints, with or without the rest of its line."""
        url = next((word.strip("\"'<>") for word in text.split() if "://" in word), "")
        try:
            parts = urlsplit(url)
            host, _ = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or parts.scheme not in ("http", "https"):
            raise InputError(f"The Host's address is not an http or https URL. {_EXPECTED}")
        if not (tokens := parse_qs(parts.query).get("token")):
            raise InputError(f"The Host's address has no token. {_EXPECTED}")
        if parts.scheme == "http" and not is_loopback(host):
            raise InputError(
                f"The token would travel to {host} in clear text. Use an https address, or an"
                " SSH tunnel to 127.0.0.1."
            )
        netloc = parts.netloc.rpartition("@")[2]
        return cls(f"{parts.scheme}://{netloc}{parts.path.rstrip('/')}", tokens[0])


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
