"""A lasting connection to a Host, made of one link after another."""

from __future__ import annotations

import asyncio
import contextlib
import os
import uuid
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, TypeVar

from ..errors import DshError, HostError, HostUnavailable, PluginMissing
from . import gevent_support, loop
from .address import Address
from .deepseek import kernel_key
from .embedded import RUNTIME_VERSION
from .launcher import Launcher
from .link import WRITER_HELD, Link, LinkLost
from .protocol import PROTOCOL, Json

T = TypeVar("T")

_RECONNECT_DELAYS = (0, 0.2, 0.5, 1, 2, 4)


class Connection:
    """Calls the Host, and connects first if need be. Belongs to the background loop."""

    def __init__(self, source: Address | Launcher, ca_file: str = "") -> None:
        self.source = source
        self.client_id = uuid.uuid4().hex
        #: A link has opened, or has gained the plugin. Streams have to be opened again.
        self.opened = loop.Signal[Link]()
        #: The link was lost, and no other could be opened. The next call tries again.
        self.failed = loop.Signal[DshError]()
        #: The items of the Host's `$events` stream, and those of the plugin's `attach`.
        self.notices = loop.Signal[Json]()
        self.has_plugin = False
        self._ca_file = ca_file
        self._link: Link | None = None
        self._opening: asyncio.Task[Link] | None = None
        self._has_key = False
        self._pid = os.getpid()

    @property
    def launcher(self) -> Launcher | None:
        """None, when attached to a Host of the user's own."""
        return self.source if isinstance(self.source, Launcher) else None

    def check_process(self) -> None:
        gevent_support.require_real_threads()
        if os.getpid() != self._pid:
            raise DshError("A forked process needs its own client. Call dsh.connect() in it.")

    async def link(self, *, revive_only: bool = False) -> Link:
        self.check_process()
        had_key, self._has_key = self._has_key, bool(kernel_key())
        if self._link and self.launcher and self._has_key and not had_key:
            # Connecting again replaces a Host that was started with no key.
            await self._link.close()
        if self._link and not self._link.lost.is_set():
            return self._link
        if not self._opening or self._opening.done():
            self._opening = loop.spawn(self._open(revive_only))
        return await asyncio.shield(self._opening)

    async def call(self, endpoint: str, /, *, repeatable: bool = True, **args: object) -> Any:
        """Call one of DSH's endpoints. Unless it is `repeatable`, it is never made twice."""
        return await self._retrying(lambda link: link.call(endpoint, args), repeatable)

    async def plugin(self, operation: str, /, **body: object) -> Any:
        """Call one of our plugin's operations, all of which are safe to repeat."""
        await self.require_plugin()
        return await self._retrying(
            lambda link: link.plugin_value(operation, body), repeatable=True
        )

    async def plugin_stream(self, operation: str, /, **body: object) -> AsyncGenerator[Any, None]:
        await self.require_plugin()
        return (await self.link()).plugin(operation, body)

    async def require_plugin(self) -> None:
        link = await self.link()
        if not self.has_plugin:
            # It may have been mounted since we last looked.
            await self._attach(link)
            self.opened.emit(link)

    async def close(self) -> None:
        if self._opening:
            await asyncio.wait([self._opening])
        link, self._link = self._link, None
        if link:
            await link.close()

    async def _retrying(self, call: Callable[[Link], Awaitable[T]], repeatable: bool) -> T:
        try:
            return await call(await self.link())
        except LinkLost as lost:
            if not (repeatable or lost.unsent):
                raise
        except HostError as error:
            if not (
                error.code == WRITER_HELD
                and self.launcher
                and await self.launcher.retire_unused_others()
            ):
                raise
        return await call(await self.link())

    async def _open(self, revive_only: bool) -> Link:
        source = self.source
        address = (
            await source.address(revive_only=revive_only)
            if isinstance(source, Launcher)
            else source
        )
        link = Link(address, self._ca_file)
        await link.open()
        try:
            await self._attach(link)
        except DshError as error:
            if self.launcher or not isinstance(error, PluginMissing):
                await link.close()
                raise
        self._link = link
        loop.spawn(self._forward(link.stream("$events", {})))
        loop.spawn(self._replace_when_lost(link))
        self.opened.emit(link)
        return link

    async def _attach(self, link: Link) -> None:
        """Tell the plugin that we are here. It keeps an embedded Host alive while we listen."""
        self.has_plugin = False
        items = link.plugin("attach", {"client": self.client_id})
        hello = await anext(items)
        if hello["protocol"] != PROTOCOL:
            await items.aclose()
            raise HostUnavailable(
                f"The Host (DSH {hello['dsh']}) has version {hello['protocol']} of our plugin's"
                f" protocol, and this kernel speaks version {PROTOCOL} (DSH {RUNTIME_VERSION})."
                " Install the same dsh-aside-jupyter for both, and restart both."
            )
        self.has_plugin = True
        loop.spawn(self._forward(items))

    async def _forward(self, items: AsyncGenerator[Json, None]) -> None:
        with contextlib.suppress(LinkLost):
            async for item in items:
                self.notices.emit(item)

    async def _replace_when_lost(self, link: Link) -> None:
        await link.lost.wait()
        error: DshError = LinkLost()
        for delay in _RECONNECT_DELAYS:
            await asyncio.sleep(delay)
            if self._link is not link:
                return
            try:
                await self.link(revive_only=True)
            except DshError as failure:
                error = failure
                if self.launcher and self.launcher.host.was_stopped():
                    break
        if self._link is link:
            self.failed.emit(error)
