"""The models that the Host can reach."""

from __future__ import annotations

import asyncio
import difflib
import sys
from dataclasses import dataclass

from ..errors import HostError, InputError, NoModelError
from ..host import loop
from ..host.connection import Connection
from ..host.wire import Catalog, CatalogModel, Json, Route
from .demo import DEMO, Demo
from .servers import ModelInfo, real_window

_CATALOG_EVENTS = ("llm/", "credentials/", "settings/")


@dataclass(frozen=True)
class Listed:
    provider: str
    provider_name: str
    model: CatalogModel

    @property
    def route(self) -> Route:
        return Route(provider=self.provider, model=self.model.id)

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
        self.demo = Demo(connection)
        self._connection = connection
        self._host_default: Route | None = None
        self._loading: asyncio.Task[None] | None = None
        self._info: dict[tuple[str, str], ModelInfo] = {}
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
        return real[0].route if real else None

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

    async def info(self, route: Route) -> ModelInfo:
        key = (route.provider, route.model)
        if key not in self._info and self._connection.has_plugin:
            try:
                found = await self._connection.plugin("model-info", **route.to_wire())
            except HostError:
                # The provider has gone. The call that needs it will say so.
                return ModelInfo()
            window = real_window(route, found.get("context", {}).get("contextWindow", sys.maxsize))
            self._info[key] = ModelInfo(window, "image" in found.get("inputModalities", ["image"]))
        return self._info.get(key, ModelInfo())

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
        found = [
            each
            for each in self.listed
            if wanted in (each.route.key.lower(), each.model.id.lower())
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
        names = [each.model.id for each in self.listed]
        closest = difflib.get_close_matches(name, names, n=8, cutoff=0)
        raise InputError(f"Unknown model {name!r}. Choose from: {', '.join(closest)}.")

    async def _load(self) -> None:
        catalog = Catalog.model_validate(await self._connection.call("session/modelCatalog"))
        self.listed = [Listed(g.id, g.name, model) for g in catalog.groups for model in g.models]
        self._host_default = catalog.default
        self._info.clear()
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
