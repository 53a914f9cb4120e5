"""Waking the bot. The ledger knows what is due; the scheduler only knows the next moment."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NoReturn

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.clock import Clock
from bot.engine import Engine
from handlers.events import Tick
from handlers.requests.clock import HEARTBEAT

_SOONEST = timedelta(milliseconds=10)


class Timers:
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock
        self._scheduler = AsyncIOScheduler(timezone=UTC)
        self._alarm = asyncio.Event()
        self._set_for: datetime | None = None

    async def run(self) -> NoReturn:
        """The job only rings. The scheduler drops a job that is still busy, as on a slow disk."""
        self._scheduler.start()
        try:
            while True:
                await self._until_it_rings()
                self._alarm.clear()
                self._set_for = None
                await self._engine.handle(Tick())
        finally:
            self._scheduler.shutdown(wait=False)

    def wake_by(self, due: datetime | None) -> None:
        """While anything is due, also wake for the heartbeat that tells silence from an outage."""
        if due is None:
            return
        moment = datetime.now(UTC) + max(_SOONEST, min(due - self._clock.now(), HEARTBEAT))
        if self._set_for is None or moment < self._set_for - _SOONEST:
            self._set_for = moment
            self._scheduler.add_job(
                self._ring,
                "date",
                run_date=moment,
                id="alarm",
                replace_existing=True,
                misfire_grace_time=None,
            )

    async def _until_it_rings(self) -> None:
        """The scheduler goes by the wall clock. Set back by an hour, it would ring an hour late."""
        while not self._alarm.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._alarm.wait(), HEARTBEAT.total_seconds())
            if self._set_for and self._set_for - datetime.now(UTC) > HEARTBEAT:
                return

    async def _ring(self) -> None:
        self._alarm.set()
