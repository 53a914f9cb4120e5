"""Listening on one account for a few minutes, while the bot does not run."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from typing import NoReturn

from bot.backoff import delays
from bot.channels.channel import Channel, TryAgain
from bot.clock import Clock
from bot.engine import Engine
from bot.home import Home
from bot.ledger.ledger import Ledger
from bot.settings.accounts import Account
from bot.settings.load import Settings
from bot.setup.refusals import refusal
from handlers.events import ChatEvent, Started
from handlers.steps import Result

# Gives its answer to an event that is meant for it, and None to any other.
type Claim = Callable[[ChatEvent], list[Result] | None]

_RECONNECTIONS = 3
_CONNECT_SECONDS = 60


@contextmanager
def keeping_the_ledger(settings: Settings) -> Iterator[Engine]:
    """The bot's rules and ledger, with nothing carried out: effects wait for its next start.

    The caller must occupy the home.
    """
    ledger = Ledger(Home(settings.home).ledger)
    engine = Engine(
        ledger, settings.team, Clock(), release=lambda *_: None, on_failure=lambda _: None
    )
    with closing(engine):
        yield engine


class Line:
    """What we hear, the bot never will. So whatever is not claimed goes into its ledger."""

    def __init__(self, account: Account, channel: Channel, engine: Engine | None) -> None:
        self.account = account
        self.channel = channel
        self.claim: Claim = lambda event: None
        self._engine = engine
        self._changed = asyncio.Event()
        self._caught_up = False

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        if self._engine:
            await self._engine.handle(Started())  # the time since the bot stopped was no silence
        self._listener = asyncio.create_task(self._listen())
        self._listener.add_done_callback(lambda _: self._changed.set())
        try:
            if not await self.until(lambda: self._caught_up, _CONNECT_SECONDS):
                raise TryAgain("cannot reach the platform in time")
            yield
        finally:
            self._listener.cancel()
            await asyncio.gather(self._listener, return_exceptions=True)

    async def until(self, done: Callable[[], object], seconds: float) -> bool:
        """False if the time runs out. Raises the error that ends the connection."""
        try:
            async with asyncio.timeout(seconds):
                while not done():
                    if self._listener.done():
                        self._listener.result()
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            return False
        return True

    @asynccontextmanager
    async def storing(self, events: list[ChatEvent]) -> AsyncIterator[list[list[Result]]]:
        results = []
        for event in events:
            answer = self.claim(event)
            if answer is None and self._engine:
                async with self._engine.storing([event]) as [stored]:
                    answer = stored
            results.append(answer or [])
        yield results
        self._changed.set()

    async def all_heard(self) -> None:
        self._caught_up = True
        self._changed.set()

    async def _listen(self) -> NoReturn:
        """A dropped connection is made again. A rival is left in peace."""
        waits = delays()
        for _ in range(_RECONNECTIONS):
            try:
                await self.channel.listen(self)
            except TryAgain as error:
                if refusal(self.account, error).check.startswith("rival."):
                    raise
                await asyncio.sleep(error.wait or next(waits))
        await self.channel.listen(self)
