"""OpenAI-compatible servers of the user's own."""

from __future__ import annotations

import asyncio
import re
from dataclasses import dataclass, replace

from ..errors import InputError
from ..host.connection import Connection
from ..host.plugin import Plugin
from ..host.protocol import ADAPTER_RESERVE, SERVER_PREFIX, Json, ServerResponse
from ..host.wire import Route
from .discovery import SECONDS, Authorities, Server, dig, listed_models
from .profiles import OTHER, PROFILES, Abilities, Profile
from .records import ProviderRecord, ProviderStore, RecordedModel, declared_size
from .typed import WebAddress, clean_key, nearest

#: For a server that does not say, unless the user does.
ASSUMED_WINDOW = 8192
_LEAST_WINDOW = 2048
# DSH wants a key even for a server that takes none.
_NO_KEY = "none"
_ADVICE = {
    "AUTH": "Check its key.",
    "FORBIDDEN": "Check its key.",
    "CERTIFICATE": "Name the file of its certificate authority in SSL_CERT_FILE.",
}


@dataclass(frozen=True)
class ServedModel:
    route: Route
    window: int
    #: Whether neither the server nor the user gave the window.
    is_window_assumed: bool
    abilities: Abilities


def is_server(provider: str) -> bool:
    return provider.startswith(SERVER_PREFIX)


def provider_at(typed: str) -> str:
    place = _api_address(typed, has_key=False).url.partition("://")[2]
    return SERVER_PREFIX + re.sub(r"[^a-z0-9]+", "-", place.lower()).strip("-")


class Servers:
    def __init__(self, connection: Connection) -> None:
        self.authorities = Authorities(connection)
        self._connection = connection
        self._plugin = Plugin(connection)
        self._store = ProviderStore(connection)
        #: Adding a model rewrites the list of its server's models.
        self._writing = asyncio.Lock()

    async def list_models(self, typed: str, key: str) -> list[str]:
        """Empty for a server that is there and does not list its models."""
        server = await self._server_at(typed, key)
        return list(listed_models(_checked(server, await server.listing())))

    async def add(
        self, typed: str, model: str, *, window: int | None, sees_images: bool | None, key: str
    ) -> ServedModel:
        """With a `window`, the model is added whatever the server says, and even if it is down."""
        if not (model := model.strip()):
            raise InputError("Give the model's name, as the server knows it.")
        if window is not None and window < _LEAST_WINDOW:
            raise InputError(f"The context window must be at least {_LEAST_WINDOW} tokens.")
        server = await self._server_at(typed, key)
        listing, profile = await asyncio.gather(server.listing(), _identify(server))
        if window is None:
            names = listed_models(_checked(server, listing))
            # Ollama lets a name omit its tag.
            if names and not {model, f"{model}:latest"} & names.keys():
                raise InputError(
                    f"The server lists no model {model[:200]!r}. The nearest are:"
                    f" {nearest(model, names)}. To add it all the same, give its context window."
                )
        served, abilities = None, Abilities()
        if listing["status"]:
            served, abilities = await asyncio.gather(
                profile.window(server, model), profile.abilities(server, model)
            )
        if sees_images is not None:
            abilities = replace(abilities, sees_images=sees_images)
        known = _usable_window(window, served, profile)
        added = ServedModel(
            Route(provider=provider_at(typed), model=model),
            known or ASSUMED_WINDOW,
            not known,
            abilities,
        )
        kind = profile.name if listing["status"] else ""
        await self.declare(server, added, kind=kind, given_window=window, given_images=sees_images)
        return added

    async def declare(
        self,
        server: Server,
        added: ServedModel,
        *,
        kind: str,
        given_window: int | None = None,
        given_images: bool | None = None,
        name: str = "",
    ) -> None:
        provider, model, able = added.route.provider, added.route.model, added.abilities
        entry = {
            "id": model,
            **declared_size(added.window),
            "input": ["text", "image"] if able.sees_images else ["text"],
        }
        entry |= {"reasoningEfforts": able.efforts, "compat": able.compat} if able.efforts else {}
        recorded = RecordedModel(
            window=added.window,
            has_tools=able.has_tools,
            given_window=given_window,
            given_images=given_images,
        )
        async with self._writing:
            if server.key or not server.stored_key:
                await self._connection.call(
                    "credentials/set", ref=_key_reference(provider), value=server.key or _NO_KEY
                )
            earlier = (await self._store.settings()).get(provider, {}).get("models", [])
            record = await self._store.records.read(provider) or ProviderRecord()
            is_named = kind and kind != OTHER.name
            settings = {
                "displayName": name
                or (f"{kind} at {server.address.host}" if is_named else server.address.host),
                "api": "openai-completions",
                "baseURL": server.address.url,
                "apiKeyEnv": _key_reference(provider),
                "compat": {
                    "supportsDeveloperRole": False,
                    "supportsStore": False,
                    "supportsReasoningEffort": True,
                    "maxTokensField": "max_tokens",
                },
                "models": list({each["id"]: each for each in [*earlier, entry]}.values()),
            }
            models = {**record.models, model: recorded}
            await self._store.write(
                provider,
                settings,
                ProviderRecord(kind=kind, query=server.address.query, models=models),
            )

    async def refresh(self, route: Route, settings: Json) -> bool:
        """Learn a model again if its server has been set up anew, and say whether it had been.

        Ollama and LM Studio would cut a conversation that we sized for an earlier, larger window.
        """
        record = await self._store.records.read(route.provider) or ProviderRecord()
        recorded = record.models.get(route.model)
        if recorded and record.kind == OTHER.name:
            return False
        address = WebAddress.parse(f"{settings['baseURL']}?{record.query}", has_key=True)
        server = Server(self._plugin, address, stored_key=settings["apiKeyEnv"])
        # It has no kind if it was down when it was added, or if release 0.1.0 added it.
        profile = next((each for each in PROFILES if each.name == record.kind), None)
        if not profile and not (await server.listing())["status"]:
            return False
        profile = profile or await _identify(server)
        [entry] = [each for each in settings["models"] if each["id"] == route.model]
        declared = entry["contextWindow"] - ADAPTER_RESERVE
        given = (
            recorded.given_window if recorded else None if declared == ASSUMED_WINDOW else declared
        )
        served = await profile.window(server, route.model)
        window = _usable_window(given, served, profile) if served else declared
        if recorded and record.kind and window == recorded.window:
            return False
        abilities = await profile.abilities(server, route.model)
        images = recorded.given_images if recorded else "image" in entry["input"] or None
        if images is not None:
            abilities = replace(abilities, sees_images=images)
        learnt = ServedModel(route, window or declared, False, abilities)
        await self.declare(
            server, learnt, kind=profile.name, given_window=given, given_images=images
        )
        return True

    async def replace_key(self, provider: str, key: str) -> None:
        await self._connection.call(
            "credentials/set", ref=_key_reference(provider), value=clean_key(key) or _NO_KEY
        )

    async def remove(self, provider: str) -> None:
        if not (is_server(provider) and provider in await self._store.settings()):
            raise InputError("No server has been added at that address. See client.models().")
        await self._store.delete(provider)
        await self._connection.call("credentials/unset", ref=_key_reference(provider))

    async def _server_at(self, typed: str, key: str) -> Server:
        key, provider = clean_key(key), provider_at(typed)
        await self.authorities.send()
        stored = (await self._store.settings()).get(provider, {}).get("baseURL", "")
        address = _api_address(typed, has_key=bool(key))
        if (
            not (key or "://" in typed)
            and stored.partition("://")[2] == address.url.partition("://")[2]
        ):
            address = replace(address, url=stored)
        # Several addresses give one id, and a stored key goes only to its own.
        return Server(
            self._plugin, address, key, _key_reference(provider) if stored == address.url else None
        )


def _api_address(typed: str, *, has_key: bool) -> WebAddress:
    address = WebAddress.parse(typed, has_key=has_key)
    return address if address.path else replace(address, url=f"{address.url}/v1")


def _key_reference(provider: str) -> str:
    return f"{provider}-key".upper().replace("-", "_")


def _usable_window(given: int | None, served: int | None, profile: Profile) -> int | None:
    """A gateway's list may be wrong, but a server that we know is right about its own limit."""
    return min(given, served) if given and served and profile is not OTHER else given or served


async def _identify(server: Server) -> Profile:
    async def shows(sign: tuple[str, str] | None) -> bool:
        return not sign or dig(await server.native(sign[0]), sign[1]) is not None

    shown = await asyncio.gather(*(shows(profile.sign) for profile in PROFILES))
    return PROFILES[shown.index(True)]


def _checked(server: Server, listing: ServerResponse) -> object:
    """The JSON of a listing. A server need not have one, but must be there and take our key."""
    code, status = listing["code"], listing["status"]
    if status and code not in _ADVICE:
        return listing["json"]
    if code == "TIMEOUT":
        problem = f"did not answer in {SECONDS} s"
    else:
        problem = f"answered {status}" if status else "could not be reached"
        problem += f": {listing['words'].rstrip('.')}"
    advice = _ADVICE.get(code, "Check the address, and that the server is running.")
    raise InputError(f"{server.address.url} {problem}. {advice}")
