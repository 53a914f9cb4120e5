"""Keeping one account listening, and telling the ledger whether it is."""

import asyncio
import logging
from contextlib import AbstractAsyncContextManager
from typing import NoReturn

from bot.backoff import delays
from bot.channels.channel import Channel, ChannelError, Contested, TryAgain
from bot.clock import Clock
from bot.engine import Engine, NotStored
from handlers.events import ChatEvent, Deaf, Listening, Tap
from handlers.steps import Result

log = logging.getLogger(__name__)

_STEADY_SECONDS = 60  # a connection that lasted this long starts the backoff afresh
# A rival backs off too, so one good poll does not show that it has left. After an outage this
# long, the chats are also asked to tap again.
_RIVAL_GONE_SECONDS = 150


class Listener:
    def __init__(self, bot: str, channel: Channel, engine: Engine, clock: Clock) -> None:
        self.listening = asyncio.Event()
        self._bot = bot
        self._channel = channel
        self._engine = engine
        self._clock = clock
        self._heard_at = clock.now()
        self._contested_until = 0.0

    async def run(self) -> NoReturn:
        """Never gives up, and never lets this account's trouble reach another's."""
        waits = delays()
        while True:
            began, asked_wait = self._clock.monotonic(), 0.0
            try:
                await self._channel.listen(self)
            except (ChannelError, NotStored) as error:
                problem = str(error)
                asked_wait = error.wait or 0 if isinstance(error, TryAgain) else 0
                if isinstance(error, Contested):
                    self._contested_until = self._clock.monotonic() + _RIVAL_GONE_SECONDS
                log.warning("%s: %s", self._bot, problem)
            except Exception as error:
                problem = f"unexpected {type(error).__name__}; see the log"
                log.exception("%s: the connection failed", self._bot)
            if self.listening.is_set() and self._clock.monotonic() - began > _STEADY_SECONDS:
                waits = delays()
            self.listening.clear()
            await self._engine.handle(Deaf(self._bot, self._heard_at, problem))
            await asyncio.sleep(max(asked_wait, next(waits)))

    def storing(self, events: list[ChatEvent]) -> AbstractAsyncContextManager[list[list[Result]]]:
        # Words keep their place in line: they are matched to cards whose delivery may be in it.
        return self._engine.storing(events, urgent=all(isinstance(each, Tap) for each in events))

    async def all_heard(self) -> None:
        if self._clock.monotonic() < self._contested_until:
            return
        self._heard_at = self._clock.now()
        if not self.listening.is_set():
            await self._engine.handle(Listening(self._bot))
            self.listening.set()
            log.info("%s: listening", self._bot)
