"""Finding the embedded Host's address, which may take starting or replacing a Host."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator

from ..errors import DshError, HostUnavailable
from .address import Address
from .embedded import EmbeddedHost, Running


class Launcher:
    def __init__(self, host: EmbeddedHost, idle_seconds: float) -> None:
        self.host = host
        self._idle_seconds = idle_seconds

    async def address(self, *, revive_only: bool = False) -> Address:
        """With `revive_only`, a Host that was stopped on purpose stays stopped."""
        async with self._locked():
            running = self.host.running()
            if running and not (self.host.is_outdated(running) and await _retire(running)):
                return running.address
            if revive_only and self.host.was_stopped():
                raise HostUnavailable("The Host was stopped. Your next question starts it again.")
            return await self._start()

    async def restart(self) -> None:
        """Replace the Host by one that has this process's environment."""
        async with self._locked():
            if (running := self.host.running()) and not await _retire(running):
                raise HostUnavailable("The Host is working on an answer. Restart it afterwards.")
            await self._start()

    async def retire_unused_others(self) -> bool:
        """A Host holds every chat that it has opened, even after the chat's kernel has gone."""
        return any([await _retire(other, if_unused=True) for other in self.host.others()])

    async def _start(self) -> Address:
        running = await asyncio.to_thread(self.host.start, self._idle_seconds)
        return running.address

    @contextlib.asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        try:
            lock = self.host.lock()
            with await asyncio.to_thread(lock.acquire):
                yield
        except OSError as error:
            raise HostUnavailable(
                f"Cannot use the Host's home, {self.host.home} ({error.strerror or error})."
                " Make it writable and free some space, or set DSH_HOME to another folder."
            ) from None


async def _retire(running: Running, *, if_unused: bool = False) -> bool:
    """End a Host if it agrees that no work would be lost."""
    from .link import Link

    link = Link(running.address, ca_file="")
    try:
        await link.open()
        agreed = await link.plugin_value("retire", {"ifUnused": if_unused})
    except DshError:
        return False
    finally:
        await link.close()
    if agreed:
        await asyncio.to_thread(running.end)
    return bool(agreed)
