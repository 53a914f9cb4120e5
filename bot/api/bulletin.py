"""Waking the callers who wait on one request or task, and no others."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from weakref import WeakValueDictionary

from handlers.model.request import Request
from handlers.model.run import Run


class Bulletin:
    def __init__(self) -> None:
        self._watched: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()

    def post(self, stored: Iterable[Request | Run]) -> None:
        for record in stored:
            name = record.id if isinstance(record, Request) else record.path
            if changed := self._watched.pop(name, None):
                changed.set()

    async def wait(self, name: str, seconds: float, settled: Callable[[], Awaitable[bool]]) -> None:
        """Until `settled`, which is asked at least once, and again whenever that record changes."""
        deadline = asyncio.get_running_loop().time() + seconds
        with suppress(TimeoutError):
            while True:
                changed = self._watched.setdefault(name, asyncio.Event())
                if await settled():
                    return
                async with asyncio.timeout_at(deadline):
                    await changed.wait()
