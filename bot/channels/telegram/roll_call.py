"""Finding out now whether updates still get through. A poll that hangs looks like a quiet chat."""

import asyncio
import time

_FRESH_SECONDS = 3  # Telegram holds up a poll that comes sooner after the last


class RollCall:
    def __init__(self) -> None:
        self.asked = asyncio.Event()  # whoever listens stops waiting, and looks
        self._answered = asyncio.Event()
        self._heard_at: float | None = None

    async def hold(self) -> None:
        """Return once all that was said so far is stored, or the connection is known to be down."""
        if self._heard_at is not None and time.monotonic() - self._heard_at >= _FRESH_SECONDS:
            self.asked.set()
            await self._answered.wait()

    def answer(self, *, all_heard: bool) -> None:
        self._heard_at = time.monotonic() if all_heard else None
        self.asked.clear()
        self._answered.set()
        self._answered = asyncio.Event()
