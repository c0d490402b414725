"""The models that the Host can reach."""

from __future__ import annotations

import asyncio
import sys
from dataclasses import dataclass

from ..errors import HostError, InputError, NoModelError
from ..host import loop
from ..host.connection import Connection
from ..host.plugin import Plugin
from ..host.protocol import ModelFacts
from ..host.wire import Catalog, CatalogModel, Json, Route
from .demo import DEMO, Demo
from .directory import FIRST_MODELS
from .efforts import needed_effort
from .records import ProviderStore
from .servers import Servers, is_server
from .typed import nearest

# For a Host without our plugin, and for a model that has gone. The call to that will say so.
_UNKNOWN: ModelFacts = {
    "providerName": "",
    "window": sys.maxsize,
    "seesImages": True,
    "hasTools": True,
}
_CATALOG_EVENTS = ("llm/", "credentials/", "settings/")


@dataclass(frozen=True)
class Listed:
    provider: str
    provider_name: str
    model: CatalogModel

    @property
    def route(self) -> Route:
        effort = needed_effort(self.provider, self.model.id)
        return Route(provider=self.provider, model=self.model.id, reasoning_effort=effort)

    @property
    def efforts(self) -> list[str]:
        return (
            [effort.id for effort in self.model.reasoning.efforts] if self.model.reasoning else []
        )

    def serves(self, route: Route | None) -> bool:
        return route is not None and (route.provider, route.model) == (self.provider, self.model.id)


class Models:
    def __init__(self, connection: Connection) -> None:
        self.changed = loop.Signal[None]()
        self.listed: list[Listed] = []
        #: After the facts of a model have come.
        self.described = loop.Signal[None]()
        self.servers = Servers(connection)
        self.demo = Demo(connection, self.servers)
        self._connection = connection
        self._host_default: Route | None = None
        self._loading: asyncio.Task[None] | None = None
        self._facts: dict[str, ModelFacts] = {}
        self._settings: dict[str, Json] = {}
        connection.notices.connect(self._on_notice)
        connection.opened.connect(lambda _: self._forget())

    @property
    def is_loaded(self) -> bool:
        return self._host_default is not None

    @property
    def default(self) -> Route | None:
        """The Host's default or, if that has no key, the first real model. Never the demo."""
        real = [each for each in self.listed if each.provider != DEMO.provider]
        if any(each.serves(self._host_default) for each in real):
            return self._host_default
        return self.first_of(real[0].provider) if real else None

    def is_default(self, route: Route) -> bool:
        return route == self._host_default

    async def load(self, *, again: bool = False) -> None:
        await self._connection.link()
        loading = self._loading
        if again or not loading or (loading.done() and loading.exception()):
            loading = self._loading = loop.spawn(self._load())
        await asyncio.shield(loading)

    async def resolve(self, name: str | None, effort: str | None, current: Route | None) -> Route:
        """The route for a model's name, with or without its `provider/`, and an effort."""
        await self.load()
        current = current or self.default
        if name:
            chosen = self._find(name.strip(), current)
        else:
            current = await self.prepare(current)
            chosen = next(each for each in self.listed if each.serves(current))
        if effort is None and current and current.reasoning_effort in chosen.efforts:
            effort = current.reasoning_effort
        if effort is not None and (effort := effort.strip().lower()) not in chosen.efforts:
            choices = (
                f"Choose from: {', '.join(chosen.efforts)}." if chosen.efforts else "It has none."
            )
            raise InputError(f"Unknown effort {effort!r} for {chosen.model.id}. {choices}")
        effort = effort or chosen.route.reasoning_effort
        return Route(provider=chosen.provider, model=chosen.model.id, reasoning_effort=effort)

    async def prepare(self, route: Route | None) -> Route:
        """Make sure that a call on `route` can be made. It never falls back to another model."""
        if route and route.provider == DEMO.provider and await self.demo.serve():
            await self.load(again=True)
        if not any(each.serves(route) for each in self.listed):
            await self.load(again=True)
        if route and any(each.serves(route) for each in self.listed):
            return route
        if route and self.default:
            raise InputError(f"{route.model} is no longer available. Choose another model.")
        raise NoModelError

    async def facts(self, route: Route) -> ModelFacts:
        if route.key not in self._facts and self._connection.has_plugin:
            try:
                self._facts[route.key] = await Plugin(self._connection).describe_model(route)
            except HostError:
                return _UNKNOWN
            self.described.emit(None)
        return self._facts.get(route.key, _UNKNOWN)

    def known_window(self, route: Route | None) -> int:
        """0 until `facts` has been asked for it."""
        return self._facts[route.key]["window"] if route and route.key in self._facts else 0

    def first_of(self, provider: str) -> Route:
        """The model of a provider to begin with."""
        own = [each.route for each in self.listed if each.provider == provider]
        return next((each for each in own if each.model == FIRST_MODELS.get(provider)), own[0])

    async def prepare_call(self, route: Route | None) -> Route:
        """As `prepare`, and also ask a server of the user's own whether it has changed."""
        route = await self.prepare(route)
        await self.servers.authorities.send()
        if is_server(route.provider) and self._connection.has_plugin:
            self._settings = self._settings or await ProviderStore(self._connection).settings()
            if await self.servers.refresh(route, self._settings[route.provider]):
                await self.load(again=True)
        return route

    async def make_default(self, route: Route) -> None:
        if route.provider == DEMO.provider:
            raise InputError("The scripted demo cannot be the default model.")
        await self._connection.call(
            "settings/replace", ns="agent-default-model", section=route.to_wire()
        )
        await self.load(again=True)

    def _find(self, name: str, current: Route | None) -> Listed:
        if not self.listed:
            raise NoModelError
        wanted = name.lower()
        # A gateway's model may be named as another provider's is with that provider's id.
        found = [each for each in self.listed if wanted == each.route.key.lower()] or [
            each for each in self.listed if each.model.id.lower() in (wanted, f"{wanted}:latest")
        ]
        if len(found) > 1:
            found = [
                each for each in found if current and each.provider == current.provider
            ] or found
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"Say which {name!r} you mean: {', '.join(each.route.key for each in found)}."
            )
        names = (each.route.key if "/" in name else each.model.id for each in self.listed)
        raise InputError(f"Unknown model {name[:200]!r}. Choose from: {nearest(name, names)}.")

    async def _load(self) -> None:
        catalog = Catalog.model_validate(await self._connection.call("session/modelCatalog"))
        self.listed = [Listed(g.id, g.name, model) for g in catalog.groups for model in g.models]
        self._host_default = catalog.default
        self._facts, self._settings = {}, {}
        self.changed.emit(None)

    def _forget(self) -> None:
        self._loading = None

    def _on_notice(self, notice: Json) -> None:
        if (
            notice["type"] == "emit"
            and notice["event"].startswith(_CATALOG_EVENTS)
            and self._loading
        ):
            self._loading = loop.spawn(self._load())
