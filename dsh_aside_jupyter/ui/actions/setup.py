"""The set-up card."""

from __future__ import annotations

from typing import Literal

from ...errors import NoModelError
from ...host.wire import Json, Route
from ...models.demo import DEMO
from ...models.servers import ModelInfo
from ..surface import Surface
from .registry import action


@action
async def store_key(surface: Surface, key: str) -> None:
    await surface.chat.host.providers.store_deepseek_key(key)
    await _carry_on(surface, surface.chat.host.models.default if _is_demo(surface) else None)


@action
async def use_kernel_key(surface: Surface, how: Literal["restart", "store"]) -> None:
    await surface.chat.host.providers.use_kernel_key(how)
    await surface.connect()


@action
async def discover_models(surface: Surface, address: str, key: str = "") -> Json:
    found = await surface.chat.host.providers.discover(address, key)
    return {
        name: {"window": m.context_window, "images": m.sees_images} for name, m in found.items()
    }


@action
async def add_server(
    surface: Surface, address: str, model: str, window: int, images: bool, key: str = ""
) -> bool:
    """Whether a new chat was started, since the demo's chat is too large for the model."""
    route = await surface.chat.host.providers.add_server(
        address, model, ModelInfo(window, images), key
    )
    is_new = _is_demo(surface) and surface.follows_notebook and await surface.chat.outgrows(route)
    if is_new:
        await surface.notebook_session.start_new()
    await _carry_on(surface, route)
    return is_new


@action
async def remove_server(surface: Surface, server: str) -> None:
    await surface.chat.host.providers.remove_server(server)


@action
async def start_demo(surface: Surface) -> None:
    await _carry_on(surface, await surface.chat.host.models.prepare(DEMO))


@action
async def make_default(surface: Surface) -> None:
    models = surface.chat.host.models
    await models.make_default(await models.prepare(surface.chat.route))


def _is_demo(surface: Surface) -> bool:
    route = surface.chat.route
    return route is not None and route.provider == DEMO.provider


async def _carry_on(surface: Surface, route: Route | None) -> None:
    """Use the new model in this chat, and ask the latest question that was waiting for one."""
    if route:
        await surface.chat.choose_model(route.key)
    for pane in list(surface.panes.values()):
        pending = pane.conversation.pending
        unsent = [key for key, each in pending.items() if isinstance(each.error, NoModelError)]
        shown = [key for key in unsent if pane.questions is None or key in pane.questions]
        if shown:
            await pane.conversation.retry(shown[-1])
