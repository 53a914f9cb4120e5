"""Posts to webhooks, and only ever to those on this machine."""

import asyncio
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import ip_address
from typing import Any

import aiohttp
from yarl import URL

from bot.sandbox.world import World

KEPT_DELIVERIES = 100
# The platforms wait seconds or hours before they try again. Nobody's test can.
RETRY_PAUSE = 0.05


class Undelivered(Exception):
    """No answer came, because the request was never sent or its connection broke."""


@dataclass
class Delivery:
    """One request to a webhook, as it was sent."""

    url: str
    headers: dict[str, str]
    body: bytes
    status: int | None = None  # None while it is open, and for good if it got no answer


@dataclass(frozen=True)
class Answer:
    status: int
    reason: str
    content_type: str
    body: bytes = field(repr=False)


def is_loopback(url: str) -> bool:
    """Judged by the text alone: looking a name up would already leave the machine."""
    with suppress(ValueError):
        address = URL(url)
        if address.scheme in ("http", "https"):
            return address.host == "localhost" or ip_address(address.host or "").is_loopback
    return False


class Courier:
    """Owns the connections and the background work of one simulator's webhooks."""

    def __init__(self, world: World) -> None:
        self.deliveries: deque[Delivery] = deque(maxlen=KEPT_DELIVERIES)
        self._world = world
        self._tasks: set[asyncio.Task[None]] = set()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        # No kept connections: one to a bot that has since restarted would lose a request.
        return aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True))

    async def post(self, url: str, headers: dict[str, str], body: bytes, seconds: float) -> Answer:
        """Raises TimeoutError or Undelivered. A redirect is an answer, and is not followed."""
        if not is_loopback(url):
            raise Undelivered("The simulator delivers to loopback addresses only")
        delivery = Delivery(url, headers, body)
        self.deliveries.append(delivery)
        try:
            async with (
                asyncio.timeout(seconds),
                self._session.post(url, headers=headers, data=body, allow_redirects=False) as reply,
            ):
                answer = Answer(
                    reply.status, reply.reason or "", reply.content_type, await reply.read()
                )
            delivery.status = answer.status
            return answer
        except aiohttp.ClientConnectorError:
            raise Undelivered("Connection refused") from None
        except aiohttp.ClientError:
            raise Undelivered("Connection reset by peer") from None
        finally:
            self._world.changed()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._session.close()
