"""Telling the chats that the ledger has failed. Every other message goes through the ledger."""

import asyncio
from contextlib import suppress
from itertools import islice
from uuid import uuid4

from bot.backoff import delays
from bot.channels.channel import TryAgain
from bot.clock import Clock
from bot.courier import Courier
from bot.ledger.failure import LedgerFailed
from handlers.destinations import ledger_alerts
from handlers.model.team import Team
from handlers.steps import Say

_QUIET_SECONDS = 6 * 3600
_TRIES = 20  # about a quarter of an hour


class Distress:
    def __init__(self, team: Team, courier: Courier, clock: Clock) -> None:
        self.workers: list[asyncio.Task[None]] = []
        self._team = team
        self._courier = courier
        self._clock = clock
        self._quiet_until = float("-inf")

    def call(self, failure: LedgerFailed) -> None:
        if self._clock.monotonic() > self._quiet_until:
            self._quiet_until = self._clock.monotonic() + _QUIET_SECONDS
            alerts = ledger_alerts(self._team, failure.damaged)
            self.workers = [asyncio.create_task(self._send(alert)) for alert in alerts]

    async def _send(self, alert: Say) -> None:
        token = uuid4().hex
        for failures, wait in enumerate(islice(delays(), _TRIES)):
            with suppress(TryAgain):
                await self._courier.deliver(alert, token, failures)
                return
            await asyncio.sleep(wait)
