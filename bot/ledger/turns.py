"""Sharing the ledger's one connection between taps and all other work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


class Turns:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="ledger")
        self._line = asyncio.Lock()
        self._in_use = asyncio.Lock()

    async def first[T](self, work: Callable[[], T]) -> T:
        """Ahead of the line, and on the loop: two changes of thread would slow every tap."""
        async with self._in_use:
            return work()

    async def in_line[T](self, work: Callable[[], T]) -> T:
        """On a thread, so that the loop goes on listening through a long review or a slow disk."""
        async with self._line:
            await self._in_use.acquire()
            try:
                done = asyncio.get_running_loop().run_in_executor(self._thread, work)
            except RuntimeError:  # it is closed
                self._in_use.release()
                raise
            # Not when the caller is cancelled: the thread would still have the connection.
            done.add_done_callback(lambda _: self._in_use.release())
            return await asyncio.shield(done)

    def close(self) -> None:
        self._thread.shutdown()
