"""What a webhook is on both platforms: an address that is served, or not, and work to post."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import closing, suppress

from yarl import URL

from bot.sandbox.courier import RETRY_PAUSE, Courier, is_loopback
from bot.sandbox.world import World


class Webhook(ABC):
    def __init__(self, world: World, courier: Courier, url: str) -> None:
        self.url = url
        self.reachable = False
        self._world = world
        self._courier = courier
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        self._tasks = [self._courier.start(work()) for work in (self._watch, self._deliver)]

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    @abstractmethod
    async def _deliver(self) -> None:
        """Post whatever is queued, for ever."""

    async def _watch(self) -> None:
        """Hold a silent connection, whose end tells at once that the server has gone."""
        while is_loopback(self.url):
            address = URL(self.url)
            with suppress(OSError):
                reader, writer = await asyncio.open_connection(address.host, address.port)
                with closing(writer):
                    self._mark(reachable=True)
                    await reader.read()
            self._mark(reachable=False)
            await asyncio.sleep(RETRY_PAUSE)

    def _mark(self, *, reachable: bool) -> None:
        if reachable != self.reachable:
            self.reachable = reachable
            self._world.changed()
