"""The one path: event → handlers → commit → answer → effects."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import datetime

from bot.backoff import delays
from bot.clock import Clock
from bot.ledger.failure import LedgerFailed
from bot.ledger.ledger import Job, Ledger, Outcome
from bot.ledger.turns import Turns
from handlers.events import Event, Stalled
from handlers.model.team import Team
from handlers.state import Context
from handlers.steps import Result

log = logging.getLogger(__name__)
type Release = Callable[[list[Outcome], datetime | None], None]


class NotStored(Exception):
    """The ledger could not be used. Nothing of the event was kept, so it must not be confirmed."""


class Engine:
    """Events take turns at the ledger. An urgent one goes first."""

    def __init__(
        self,
        ledger: Ledger,
        team: Team,
        clock: Clock,
        release: Release,
        on_failure: Callable[[LedgerFailed], None],
    ) -> None:
        self._ledger = ledger
        self._team = team
        self._clock = clock
        self._release = release
        self._on_failure = on_failure
        self._stalled: Stalled | None = None
        self._turns = Turns()

    @asynccontextmanager
    async def storing(
        self, events: Sequence[Event], finished: Job | None = None, *, urgent: bool = False
    ) -> AsyncIterator[list[list[Result]]]:
        """Commit the events and give each one's results. Their effects wait for the block's end."""
        outcomes, next_due = await self._use(lambda: self._commit(events, finished), urgent)
        try:
            yield [outcome.results for outcome in outcomes]
        finally:
            self._release(outcomes, next_due)

    @asynccontextmanager
    async def insisting(
        self, event: Event | None, finished: Job | None = None
    ) -> AsyncIterator[list[Result]]:
        """For events that nobody will send again: keep trying until the ledger takes it."""
        async with AsyncExitStack() as stack:
            for wait in delays():
                with suppress(NotStored):
                    storing = self.storing([event] if event else [], finished)
                    results = await stack.enter_async_context(storing)
                    break
                await asyncio.sleep(wait)
            yield results[0] if results else []

    async def handle(self, event: Event | None, finished: Job | None = None) -> list[Result]:
        async with self.insisting(event, finished) as results:
            return results

    async def ask[T](self, question: Callable[[Context], T]) -> T:
        context = Context(self._ledger, self._team, self._clock.now())
        return await self._use(lambda: question(context))

    async def figures(self) -> dict[str, int]:
        return await self._use(self._ledger.figures)

    def close(self) -> None:
        self._turns.close()
        self._ledger.close()

    async def _use[T](self, work: Callable[[], T], urgent: bool = False) -> T:
        try:
            return await (self._turns.first(work) if urgent else self._turns.in_line(work))
        except LedgerFailed as failure:
            log.error("Nothing can be decided. %s", failure)
            self._on_failure(failure)
            raise NotStored(str(failure)) from failure

    def _commit(
        self, events: Sequence[Event], finished: Job | None
    ) -> tuple[list[Outcome], datetime | None]:
        stalled, self._stalled = self._stalled, None
        try:
            # With no event, all that a power cut can undo is the note that an effect is done.
            with self._ledger.transaction(synced=bool(events or stalled)):
                if stalled:  # first, or a tick could get ahead of the tap that was not stored
                    self._apply(stalled)
                outcomes = [self._apply(event) for event in events]
                if finished:
                    self._ledger.finish(finished)
                return outcomes, self._ledger.next_due()
        except LedgerFailed:
            self._stalled = stalled or Stalled(self._clock.now())
            raise

    def _apply(self, event: Event) -> Outcome:
        try:
            return self._ledger.apply(self._team, event, self._clock.now())
        except LedgerFailed:
            raise
        except Exception:
            # It would fail the same way every time, and hold up all that comes after it.
            log.exception("A %s event was dropped by a fault in phasegate", type(event).__name__)
            return Outcome()
