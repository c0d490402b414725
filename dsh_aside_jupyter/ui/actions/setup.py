"""The set-up card."""

from __future__ import annotations

from typing import Literal

from ...errors import NoModelError
from ...host.wire import Route
from ...models.demo import DEMO
from ...models.servers import is_server
from ..protocol import AddedModel, Provider
from ..shapes import provider_shape
from ..surface import Surface
from .registry import action


@action
async def list_providers(surface: Surface) -> list[Provider]:
    return [provider_shape(each) for each in await surface.chat.host.providers.standings()]


@action
async def add_provider(
    surface: Surface,
    provider: str,
    key: str = "",
    address: str = "",
    settings: dict[str, str] | None = None,
    offered: bool = False,
) -> None:
    """With `offered`, the key is the one in the kernel's environment."""
    host = surface.chat.host
    if is_server(provider):
        await host.models.servers.replace_key(provider, key)
        return
    # A chat that has a real model is never moved to another provider unasked.
    needs_model = not await _has_real_model(surface)
    route = await host.providers.add(
        provider, key=key, base_url=address, settings=settings or {}, from_environment=offered
    )
    await _carry_on(surface, route if needs_model else None)


@action
async def remove_provider(surface: Surface, provider: str) -> None:
    await surface.chat.host.providers.remove(provider)


@action
async def use_kernel_key(surface: Surface, how: Literal["restart", "store"]) -> None:
    await surface.chat.host.providers.use_kernel_key(how)
    await surface.connect()


@action
async def list_server_models(surface: Surface, address: str, key: str = "") -> list[str]:
    return await surface.chat.host.models.servers.list_models(address, key)


@action
async def add_server(
    surface: Surface,
    address: str,
    model: str,
    window: int | None = None,
    images: bool | None = None,
    key: str = "",
) -> AddedModel:
    added = await surface.chat.host.providers.add_server(
        address, model, window=window, sees_images=images, key=key
    )
    await _carry_on(surface, added.route)
    return {"window": added.window, "isWindowAssumed": added.is_window_assumed}


@action
async def start_demo(surface: Surface) -> None:
    await _carry_on(surface, await surface.chat.host.models.prepare(DEMO))


@action
async def make_default(surface: Surface) -> None:
    models = surface.chat.host.models
    await models.make_default(await models.prepare(surface.chat.route))


async def _has_real_model(surface: Surface) -> bool:
    """Not if the chat is on the demo, or on a provider that has since been removed."""
    models = surface.chat.host.models
    await models.load()
    route = surface.chat.route
    usable = {each.provider for each in models.listed} - {DEMO.provider}
    return route is not None and route.provider in usable


async def _carry_on(surface: Surface, route: Route | None) -> None:
    """Use the new model in this chat, and ask the latest question that was waiting for one."""
    if route:
        await surface.chat.choose_model(route.key)
    for pane in list(surface.panes.values()):
        pending = pane.conversation.pending
        unsent = [key for key, each in pending.items() if isinstance(each.error, NoModelError)]
        shown = [key for key in unsent if pane.questions is None or key in pane.questions]
        if shown:
            pane.include((await pane.conversation.retry(shown[-1])).id)
