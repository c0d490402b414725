"""Asking a server about itself. The Host makes the requests, since it holds the stored key."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..host.connection import Connection
from ..host.plugin import Plugin
from ..host.protocol import Json, ServerResponse
from .typed import WebAddress

#: How long a server may take to say what it has.
SECONDS = 5
_AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@dataclass(frozen=True)
class Server:
    plugin: Plugin
    address: WebAddress
    key: str = field(default="", repr=False)
    #: The reference to its stored key, which is used if there is no `key`.
    stored_key: str | None = None

    async def request(
        self, url: str, body: Json | None = None, seconds: float = SECONDS
    ) -> ServerResponse:
        return await self.plugin.ask_server(
            {
                "url": url,
                "body": body,
                "key": self.key or None,
                "storedKey": self.stored_key,
                "seconds": seconds,
            }
        )

    async def listing(self) -> ServerResponse:
        return await self.request(f"{self.address.url}/models?{self.address.query}".rstrip("?"))

    async def native(self, path: str, body: Json | None = None, seconds: float = SECONDS) -> Any:
        """The JSON from an endpoint of the server's own, beside `/v1`. None if it has none."""
        root = self.address.url.removesuffix("/v1")
        return (await self.request(root + path, body, seconds))["json"]


def listed_models(body: Any) -> dict[str, Json]:
    """The entries of `/models` by id. Servers give a list, or an object that holds one."""
    entries = body.get("data") or body.get("models") if isinstance(body, dict) else body
    if isinstance(entries, dict):
        entries = [{**each, "id": key} for key, each in entries.items() if isinstance(each, dict)]
    found: dict[str, Json] = {}
    for entry in entries if isinstance(entries, list) else []:
        match entry:
            case str(name) if name:
                found[name] = {}
            case {"id": str(name)} | {"key": str(name)} | {"name": str(name)} if name:
                found[name] = entry
    return found


def dig(value: Any, path: str) -> Any:
    """What is at a dotted path of a server's JSON, or None. Servers do not keep to a schema."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


class Authorities:
    """Has the embedded Host trust the certificate authorities that Python's libraries are given."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sent: list[str] = []
        connection.opened.connect(lambda _: self._sent.clear())

    async def send(self) -> None:
        """They are often named only after a first failure, so this looks again each time."""
        named = sorted({os.environ.get(name, "") for name in _AUTHORITY_VARIABLES})
        if self._connection.launcher and named != self._sent:
            await Plugin(self._connection).trust_authorities(_existing(named))
            self._sent = named


def _existing(paths: list[str]) -> list[str]:
    return [str(path.absolute()) for path in map(Path, paths) if path.is_file()]
