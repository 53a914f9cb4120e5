"""Doing each stored effect until it is done: in turn within a lane, side by side across lanes."""

import asyncio
import heapq
import logging
from collections.abc import Awaitable, Callable

from bot.backoff import delays
from bot.channels.channel import TryAgain
from bot.engine import Engine, NotStored
from bot.ledger.ledger import Job
from handlers.events import Event
from handlers.steps import (
    PROGRESS,
    TIDY_UP,
    Abort,
    Effect,
    Log,
    Reclaim,
    Relay,
    Resolve,
    Say,
    Show,
    Wake,
)

log = logging.getLogger(__name__)

_MAKE_WAY_SECONDS = 0.02  # for the phase that a decision starts; too short for anyone to see
_SLOW = "gateway"  # begins the name of each lane that may wait for hours

# Does a job, given how often it has failed. Returns what came of it, for the handlers.
type Perform = Callable[[Job, int], Awaitable[Event | None]]


class Outbox:
    def __init__(self, engine: Engine, perform: Perform) -> None:
        self.workers: dict[str, asyncio.Task[None]] = {}
        self._engine = engine
        self._perform = perform
        self._lanes: dict[str, list[tuple[int, int, Job]]] = {}

    @property
    def brief_workers(self) -> list[asyncio.Task[None]]:
        return [worker for lane, worker in self.workers.items() if not lane.startswith(_SLOW)]

    def add(self, job: Job) -> None:
        lane, urgency = _lane(job.effect), getattr(job.effect, "urgency", 0)
        heapq.heappush(self._lanes.setdefault(lane, []), (urgency, job.id, job))
        if lane not in self.workers:
            self.workers[lane] = asyncio.create_task(self._drain(lane))

    async def _drain(self, lane: str) -> None:
        if all(_can_wait(job.effect) for *_, job in self._lanes[lane]):
            await asyncio.sleep(_MAKE_WAY_SECONDS)
        while self._lanes[lane]:
            *_, job = heapq.heappop(self._lanes[lane])
            await self._engine.handle(await self._insist(job, lane), finished=job)
        del self._lanes[lane], self.workers[lane]

    async def _insist(self, job: Job, lane: str) -> Event | None:
        for failures, wait in enumerate(delays()):
            try:
                return await self._perform(job, failures)
            except TryAgain as error:
                log.warning("%s: %s", lane.partition(" ")[0], error)
                wait = error.wait or wait
            except NotStored:
                pass
            except Exception:
                log.exception("%s: an effect was dropped", lane)
                break
            await asyncio.sleep(wait)
        return None


def _can_wait(effect: Effect) -> bool:
    is_an_edit = isinstance(effect, Show) and effect.urgency in (TIDY_UP, PROGRESS)
    return is_an_edit or isinstance(effect, Log | Reclaim)


def _lane(effect: Effect) -> str:
    match effect:
        case Show() | Say():
            return f"{effect.place.bot} {effect.place.chat} {effect.urgency == PROGRESS}"
        case Log() | Reclaim():
            return effect.path
        case Abort():
            return effect.attempt_id
        case Wake():
            return f"{_SLOW} {effect.run_id}"
        case Relay():
            return f"{_SLOW} {effect.session}"
        case Resolve():
            return f"{_SLOW} {effect.approval_id}"
    return effect.effect
