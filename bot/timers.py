"""Waking the bot. The ledger knows what is due; the scheduler only knows the next moment."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.clock import Clock
from handlers.requests.clock import HEARTBEAT

_SOONEST = timedelta(milliseconds=10)


class Timers:
    def __init__(self, clock: Clock, tick: Callable[[], Awaitable[object]]) -> None:
        self._clock = clock
        self._tick = tick
        self._scheduler = AsyncIOScheduler(timezone=UTC)
        self._wake_at: datetime | None = None

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)

    def wake_by(self, due: datetime | None) -> None:
        """While anything is due, also wake for the heartbeat that tells silence from an outage."""
        if due is None:
            return
        now = datetime.now(UTC)
        moment = now + max(_SOONEST, min(due - self._clock.now(), HEARTBEAT))
        if self._wake_at is None or moment < self._wake_at - _SOONEST:
            self._wake_at = moment
            self._scheduler.add_job(
                self._wake,
                "date",
                run_date=moment,
                id="wake",
                replace_existing=True,
                misfire_grace_time=None,
                max_instances=2,  # the next one is set from inside the last
            )

    async def _wake(self) -> None:
        self._wake_at = None
        await self._tick()
