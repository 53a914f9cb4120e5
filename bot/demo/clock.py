"""A clock that runs, and can also be moved on."""

import asyncio
from datetime import datetime, timedelta

from bot.clock import Clock


class MovableClock(Clock):
    def __init__(self) -> None:
        self._ahead = 0.0

    def move(self, seconds: float) -> None:
        self._ahead += seconds

    def now(self) -> datetime:
        return super().now() + timedelta(seconds=self._ahead)

    def monotonic(self) -> float:
        return super().monotonic() + self._ahead

    async def sleep(self, seconds: float) -> None:
        """Rate limits are kept, and nobody has to sit through them."""
        self.move(seconds)
        await asyncio.sleep(0)
