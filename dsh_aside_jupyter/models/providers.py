"""Setting up providers. Keys go to the Host's credential store and nowhere else."""

from __future__ import annotations

import hashlib
import re
from typing import Literal
from urllib.parse import urlsplit

from ..errors import HostError, InputError
from ..host.connection import Connection
from ..host.deepseek import kernel_key
from ..host.wire import Route
from .catalog import Models
from .servers import _SERVER_PREFIX, ModelInfo, _key_reference, is_added_server, register_server

# Few local servers report their window.
ASSUMED_WINDOW = 8192
_MIN_WINDOW = 2048
_DEEPSEEK_KEY = "DEEPSEEK_API_KEY"


class Providers:
    def __init__(self, connection: Connection, models: Models) -> None:
        self._connection = connection
        self._models = models

    async def store_deepseek_key(self, key: str) -> None:
        await self._connection.call("credentials/set", ref=_DEEPSEEK_KEY, value=_clean_key(key))
        await self._models.load(again=True)

    async def key_conflict(self) -> list[Literal["restart", "store"]]:
        """If the Host would not use this kernel's key, the ways to make it: `restart`, `store`."""
        key = kernel_key()
        if not (key and self._connection.has_plugin):
            return []
        digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()
        if await self._connection.plugin("has-key", digest=digest):
            return []
        described = await self._connection.call("credentials/describe", refs=[_DEEPSEEK_KEY])
        # A stored key beats the environment, so against one a restart would change nothing.
        is_stored = described[_DEEPSEEK_KEY].get("source") == "file"
        return ["restart", "store"] if self._connection.launcher and not is_stored else ["store"]

    async def use_kernel_key(self, how: str) -> None:
        if how == "restart" and self._connection.launcher:
            await self._connection.launcher.restart()
        else:
            await self.store_deepseek_key(kernel_key())

    async def discover(self, address: str, key: str = "") -> dict[str, ModelInfo]:
        """A server's models: as the user has added them, or else as the server lists them."""
        url = _base_url(address)
        request = {"baseURL": url, "api": "openai-completions"}
        if key.strip():
            request["apiKey"] = _clean_key(key)
        try:
            found = await self._connection.call(
                "llm/discoverModels", settingsNs="llm-pi-ai", request=request
            )
        except HostError as error:
            raise InputError(f"No models were found: {error}. Check the address.") from None
        if not found:
            raise InputError(f"The server at {url} lists no models. Load one there first.")
        added = await self._added(provider_at(url))
        windows = {each["id"]: each.get("contextWindow", ASSUMED_WINDOW) for each in found}
        return {
            key: added.get(key) or ModelInfo(n, sees_images=False) for key, n in windows.items()
        }

    async def add_server(self, address: str, model: str, info: ModelInfo, key: str = "") -> Route:
        """Add one model of an OpenAI-compatible server. A first real model becomes the default."""
        if info.context_window < _MIN_WINDOW:
            raise InputError(f"The context window must be at least {_MIN_WINDOW} tokens.")
        url = _base_url(address)
        provider = provider_at(url)
        models = await self._added(provider) | {model: info}
        is_first = self._models.default is None
        secret = _clean_key(key) if key.strip() else ""
        await register_server(self._connection, provider, urlsplit(url).netloc, url, models, secret)
        await self._models.load(again=True)
        route = Route(provider=provider, model=model)
        if is_first:
            await self._models.make_default(route)
        return route

    async def remove_server(self, provider: str) -> None:
        """Have the Host forget a server's models, and its key."""
        if not (is_added_server(provider) and await self._added(provider)):
            raise InputError("No server has been added at that address. See client.models().")
        unset = {"op": "unset", "path": ["providers", provider]}
        await self._connection.call("settings/mutate", ns="llm-pi-ai", ops=[unset])
        await self._connection.call("credentials/unset", ref=_key_reference(provider))
        await self._models.load(again=True)

    async def _added(self, provider: str) -> dict[str, ModelInfo]:
        await self._models.load()
        routes = [each.route for each in self._models.listed if each.provider == provider]
        return {route.model: await self._models.info(route) for route in routes}


def provider_at(address: str) -> str:
    place = _base_url(address).partition("://")[2]
    return _SERVER_PREFIX + re.sub(r"[^a-z0-9]+", "-", place.lower()).strip("-")


def _clean_key(typed: str) -> str:
    """A key as people paste it: perhaps in quotes, or with the rest of its shell line."""
    key = re.sub(r"^(export\s+)?[A-Z_]+KEY\s*=\s*|^Bearer\s+", "", typed.strip()).strip("\"'")
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError("That is not an API key: a key is one word, in plain ASCII.")
    return key


def _base_url(typed: str) -> str:
    address = typed.strip().rstrip("/").removesuffix("/chat/completions").removesuffix("/models")
    try:
        parts = urlsplit(address if "://" in address else f"http://{address}")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.username or parts.query:
        raise InputError(
            "Give the server's address, such as http://localhost:11434/v1, with no key in it."
        )
    return f"{parts.scheme}://{parts.netloc}{parts.path or '/v1'}"
