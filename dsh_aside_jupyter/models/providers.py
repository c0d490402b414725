"""Adding and removing providers and servers. Keys go to the Host's store and nowhere else."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError
from ..host.connection import Connection
from ..host.deepseek import KEY_VARIABLE, kernel_key
from ..host.plugin import Plugin
from ..host.protocol import Json
from ..host.wire import Route
from .catalog import Models
from .directory import DEEPSEEK, Provider, providers_in
from .efforts import azure_overrides
from .profiles import Abilities
from .records import ProviderRecord, ProviderStore, RecordedModel, declared_size
from .servers import ServedModel, is_server
from .typed import WebAddress, clean_key, nearest

# Up to this size, the part of a window that DSH's library would leave unused matters.
_SMALL_CATALOGUE_WINDOW = 32_768
_GEMINI_HOST = "generativelanguage.googleapis.com"
_ALIASES = {"bedrock": "amazon-bedrock", "gemini": "google", "vertex": "google-vertex"}


@dataclass(frozen=True)
class Standing:
    """How a provider of the catalogue, or a server, is set up on the Host."""

    provider: Provider
    is_added: bool
    #: Whether the Host holds something that the user can remove.
    is_stored: bool
    url: str


class Providers:
    def __init__(self, connection: Connection, models: Models) -> None:
        self._connection = connection
        self._plugin = Plugin(connection)
        self._store = ProviderStore(connection)
        self._models = models

    async def standings(self) -> list[Standing]:
        stored, deepseek = await self._store.settings(), await self._deepseek_key_source()
        servers = [
            Provider(key, each["displayName"]) for key, each in stored.items() if is_server(key)
        ]
        return [
            Standing(each, bool(deepseek), deepseek == "file", "")
            if each.id == DEEPSEEK
            else Standing(
                each,
                each.id in stored,
                each.id in stored,
                stored.get(each.id, {}).get("baseURL", ""),
            )
            for each in [*(await self._directory()).values(), *servers]
        ]

    async def add(
        self,
        name: str,
        *,
        key: str,
        base_url: str,
        settings: Mapping[str, str],
        from_environment: bool,
    ) -> Route:
        """Add a provider of the catalogue or change it, and return the model to begin with."""
        provider = await self._find(name, base_url)
        key = clean_key(key)
        given = {
            setting: text for setting, value in settings.items() if (text := str(value).strip())
        }
        ambient = _in_environment(provider.settings + provider.required)
        if from_environment and not (key or given.keys() & set(provider.cloud_credentials)):
            key = clean_key(next(iter(_in_environment(provider.key_variables).values()), ""))
            ambient |= {} if key else _in_environment(provider.cloud_credentials)
            # A key that comes with an address is for that address, and not for the provider's own.
            if key and not base_url:
                base_url = next(iter(_in_environment(provider.url_variables).values()), "")
        is_first = await self._is_first()
        if provider.id != DEEPSEEK:
            await self._add_to_settings(provider, key, base_url, ambient | given)
        elif key:
            await self._connection.call("credentials/set", ref=KEY_VARIABLE, value=key)
        elif not await self._deepseek_key_source():
            raise _needs_key(provider)
        await self._models.load(again=True)
        return await self._begin_with(self._models.first_of(provider.id), is_first)

    async def remove(self, name: str) -> None:
        """Have the Host forget a provider or a server, and its key."""
        if is_server(name):
            await self._models.servers.remove(name)
        else:
            stored = await self._store.settings()
            provider = await self._find(name, stored.get(name, {}).get("baseURL", ""))
            if provider.id in stored:
                await self._store.delete(provider.id)
                await self._plugin.delete_credential(provider.id)
            elif provider.id == DEEPSEEK and await self._deepseek_key_source() == "file":
                await self._connection.call("credentials/unset", ref=KEY_VARIABLE)
            else:
                raise InputError(f"The Host has stored nothing for {provider.name}.")
        await self._models.load(again=True)

    async def add_server(
        self, address: str, model: str, *, window: int | None, sees_images: bool | None, key: str
    ) -> ServedModel:
        """Add one model of an OpenAI-compatible server."""
        if (parsed := WebAddress.parse(address, has_key=True)).host == _GEMINI_HOST:
            return await self._add_gemini(parsed, model, key)
        is_first = await self._is_first()
        added = await self._models.servers.add(
            address, model, window=window, sees_images=sees_images, key=key
        )
        await self._models.load(again=True)
        await self._begin_with(added.route, is_first)
        return added

    async def key_conflict(self) -> list[Literal["restart", "store"]]:
        """If the Host would not use this kernel's DeepSeek key, the ways to make it."""
        key = kernel_key()
        if not (key and self._connection.has_plugin) or await self._plugin.has_key(
            KEY_VARIABLE, key
        ):
            return []
        # A stored key beats the environment, so against one a restart would change nothing.
        is_stored = await self._deepseek_key_source() == "file"
        return ["restart", "store"] if self._connection.launcher and not is_stored else ["store"]

    async def use_kernel_key(self, how: Literal["restart", "store"]) -> None:
        if how == "restart" and self._connection.launcher:
            await self._connection.launcher.restart()
        else:
            await self.add(DEEPSEEK, key="", base_url="", settings={}, from_environment=True)

    async def _add_to_settings(
        self, provider: Provider, key: str, base_url: str, settings: dict[str, str]
    ) -> None:
        earlier = (await self._store.settings()).get(provider.id)
        signs_in = not key and bool(settings.keys() & set(provider.cloud_credentials))
        if earlier is None and not (key or signs_in):
            raise _needs_key(provider)
        if earlier is None and (
            missing := [name for name in provider.required if name not in settings]
        ):
            raise InputError(f"{provider.name} also needs {' and '.join(missing)}.")
        # A new key is for the same address as the one that it replaces.
        url = _endpoint(provider, base_url or (earlier or {}).get("baseURL", ""), settings)
        if signs_in and provider.id == "amazon-bedrock":
            # DSH's library passes the settings on only if it can look up a profile's name.
            await self._connection.call("credentials/set", ref="AWS_PROFILE", value="default")
        if key or signs_in:
            # What was stored for another way of signing in would otherwise be used first.
            settings = dict.fromkeys(provider.cloud_credentials, "") | settings
        await self._plugin.store_credential(provider.id, key if key or signs_in else None, settings)
        models = await self._connection.call(
            "llm/discoverModels", settingsNs="llm-pi-ai", request={"provider": provider.id}
        )
        small = {
            each["id"]: each for each in models if each["contextWindow"] <= _SMALL_CATALOGUE_WINDOW
        }
        overrides = {name: _small_size(each) for name, each in small.items()}
        record = ProviderRecord(
            models={
                name: RecordedModel(window=each["contextWindow"]) for name, each in small.items()
            }
        )
        profile = {"displayName": provider.name, "modelOverrides": overrides} | (
            {"baseURL": url} if url else {}
        )
        await self._store.write(provider.id, profile, record)
        if provider.id == "azure":
            # DSH names the efforts of a provider only once that has been added.
            await self._models.load(again=True)
            own = {m.model.id: m.efforts for m in self._models.listed if m.provider == provider.id}
            profile["modelOverrides"] = overrides | azure_overrides(own)
            await self._store.write(provider.id, profile, record)

    async def _add_gemini(self, address: WebAddress, model: str, key: str) -> ServedModel:
        """Gemini refuses a tool's result without its signature, which only its own format keeps."""
        is_first = await self._is_first()
        # With no address, the key would go to any gateway that Google was added with before.
        url = f"{address.origin}/v1beta"
        await self.add("google", key=key, base_url=url, settings={}, from_environment=False)
        route = await self._models.resolve(
            f"google/{model.strip().removeprefix('models/')}", None, None
        )
        facts = await self._models.facts(await self._begin_with(route, is_first))
        return ServedModel(route, facts["window"], False, Abilities(facts["seesImages"]))

    async def _is_first(self) -> bool:
        await self._models.load()
        return self._models.default is None

    async def _begin_with(self, route: Route, is_first: bool) -> Route:
        if is_first:
            await self._models.make_default(route)
        return route

    async def _directory(self) -> dict[str, Provider]:
        return providers_in(await self._connection.call("llm/listConfigurableProviders"))

    async def _find(self, name: str, base_url: str) -> Provider:
        directory = await self._directory()
        wanted = name.strip().lower()
        by_name = {each.name.lower(): each.id for each in directory.values()} | _ALIASES
        found = wanted if wanted in directory else by_name.get(wanted)
        if not found:
            raise InputError(
                f"Unknown provider {name[:200]!r}. The nearest are: {nearest(wanted, directory)}."
                " For a server of your own, use add_server."
            )
        # DSH has a provider of its own for DeepSeek, which cannot be given an address here.
        return directory[DEEPSEEK if found == "deepseek" and not base_url else found]

    async def _deepseek_key_source(self) -> str | None:
        """`file` for a stored key, and None if the Host has none."""
        described = await self._connection.call("credentials/describe", refs=[KEY_VARIABLE])
        source: str | None = described[KEY_VARIABLE].get("source")
        return source


def _in_environment(names: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name in names if (value := os.environ.get(name, "").strip())}


def _needs_key(provider: Provider) -> InputError:
    otherwise = (
        f", or sign in with {provider.cloud_credentials[0]}" if provider.cloud_credentials else ""
    )
    return InputError(
        f"{provider.name} needs a key. Give one, or set {provider.key_variables[0]}{otherwise}."
    )


def _small_size(model: Json) -> Json:
    size = declared_size(model["contextWindow"])
    return size | {"maxTokens": min(size["maxTokens"], model["maxTokens"])}


def _endpoint(provider: Provider, typed: str, settings: dict[str, str]) -> str:
    """The address as DSH's library wants it. For Azure, this also adds to `settings`."""
    if not typed.strip():
        if provider.id == "azure":
            raise InputError("Azure OpenAI also needs the address of your resource.")
        return ""
    address = WebAddress.parse(typed, has_key=True)
    if provider.id == "anthropic":
        return address.url.removesuffix("/v1")
    if provider.id != "azure":
        return address.url
    # The portal shows the address of one deployment, in an older API than the one that DSH speaks.
    is_resource = address.host.endswith(".azure.com") or "/deployments/" in address.path
    url = (
        f"{address.origin + address.path.partition('/openai')[0]}/openai/v1"
        if is_resource
        else address.url
    )
    if address.api_version and not is_resource:
        settings["AZURE_OPENAI_API_VERSION"] = address.api_version
    # Otherwise this variable of the Host's environment would send the key elsewhere.
    settings["AZURE_OPENAI_BASE_URL"] = url
    return url
