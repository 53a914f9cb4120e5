"""Giving a phasegate a past and a present, faster than its pacing would allow."""

import asyncio
import math
import shutil
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import count, product
from string import ascii_uppercase

from benchmarks.contenders.contender import WrongResult
from benchmarks.contenders.phasegate import CRITICAL, Phasegate, task
from benchmarks.platforms import PATIENCE
from bot.app import App, started
from bot.channels.channel import Limit
from bot.clock import Clock
from bot.home import Home
from bot.ledger.ledger import Ledger
from bot.pacing import Pacer
from bot.settings.load import load_settings

_PHASES_OF_A_PAST_TASK = 10
_BETWEEN_PAST_TASKS = timedelta(hours=1)


@dataclass(frozen=True)
class Load:
    """All of it is in one chat, the crowd's."""

    tasks: int = 10
    open_in_each: int = 1
    decisions: int = _PHASES_OF_A_PAST_TASK
    other_files: int = 0
    cards_sent: float = math.inf  # the rest stay in the outbox

    def scaled_down(self) -> "Load":
        tasks, decisions = (max(10, size // 20) for size in (self.tasks, self.decisions))
        return replace(self, tasks=tasks, decisions=decisions, other_files=self.other_files // 20)


async def burden(bot: Phasegate, load: Load, quick: bool) -> None:
    """The real App does the work, in this process. Only past decisions are copied."""
    load = load.scaled_down() if quick else load
    bot.prepare()
    home, requests = Home(bot.folder / "home"), load.tasks * load.open_in_each
    await _live_one_task(bot, home)
    with closing(_Archive(home.ledger)) as archive:
        archive.repeat_its_task(load.decisions // _PHASES_OF_A_PAST_TASK - 1)

    for _ in range(load.tasks):
        phases = [*[CRITICAL] * load.open_in_each, *[CRITICAL | {"dependencies": ["phase0"]}] * 4]
        bot.write(task(phases, executionMode="parallel", maxParallel=load.open_in_each))
    unsent = max(0, requests - load.cards_sent)
    wanted = {"open_requests": requests, "decisions": load.decisions, "effects_to_do": unsent}
    async with _running(bot, home, load.cards_sent):
        await _until(home, lambda ledger: wanted.items() <= ledger.figures().items())

    for number in range(load.other_files):
        (folder := bot.folder / f"tasks/other{number // 100}").mkdir(exist_ok=True)
        (folder / f"{number}.txt").touch()


async def _live_one_task(bot: Phasegate, home: Home) -> None:
    """From its first card to the removal of its folder."""
    async with _running(bot, home) as app:
        posted = bot.platform.next_post(bot.platform.crowd, "Approve")
        folder = bot.write(task([CRITICAL] * _PHASES_OF_A_PAST_TASK, driver="phasegate"))
        for left in reversed(range(_PHASES_OF_A_PAST_TASK)):
            card = await posted
            if left:
                posted = bot.platform.next_post(bot.platform.crowd, "Approve")
            await bot.tap(card)
        await _until(home, lambda ledger: not ledger.figures()["live_tasks"])
        await app.quiet()
        shutil.rmtree(folder)
        await _until(home, lambda ledger: not ledger.task_paths())


class _Ration(Pacer):
    """Lets so many calls through at once, and no more ever."""

    def __init__(self, calls: float) -> None:
        super().__init__(Clock())
        self._left = calls

    def take(self, limits: list[Limit]) -> float:
        self._left -= 1
        return 0 if self._left >= 0 else 3600


@asynccontextmanager
async def _running(bot: Phasegate, home: Home, calls: float = math.inf) -> AsyncIterator[App]:
    with home.occupied():
        settings = load_settings(bot.environment, bot.folder)
        async with started(settings, Clock(), _Ration(calls)) as app:
            await bot.platform.until(lambda: bot.platform.listening(bot.platform.bot), PATIENCE)
            yield app


async def _until(home: Home, holds: Callable[[Ledger], bool]) -> None:
    """Waits as long as the ledger's figures keep changing."""
    figures, deadline = dict[str, int](), math.inf
    with closing(home.read_ledger()) as ledger:
        while not holds(ledger):
            if figures != (figures := ledger.figures()):
                deadline = time.monotonic() + PATIENCE
            elif time.monotonic() > deadline:
                raise WrongResult(f"the load was not built: it stays at {figures}")
            await asyncio.sleep(0.1)


class _Archive(Ledger):
    def repeat_its_task(self, times: int) -> None:
        """Store earlier copies of its one run, with that run's requests and their cards."""
        cards = [(each, self.posts_of(each.id)[0]) for each in self.audit_trail()]
        run, now = self.run(cards[0][0].run_id), datetime.now(UTC)
        assert run is not None
        taken = {request.id for request, _ in cards}
        codes = (code for code in _codes() if code not in taken)
        with self.transaction():
            for number in range(times, 0, -1):
                at = now - number * _BETWEEN_PAST_TASKS
                copy = replace(run, id=f"past{number}", path=f"{run.path}.{number}")
                self._store(copy, at)
                for (request, post), code in zip(cards, codes, strict=False):
                    decision = request.decision and replace(request.decision, at=at)
                    moved = replace(request, id=code, run_id=copy.id, path=copy.path)
                    self._store(replace(moved, opened_at=at, decision=decision), at)
                    self._store(replace(post, id=code, message_id=code, request_ids=(code,)), at)


def _codes() -> Iterator[str]:
    """The short ones first, which such a past would have used up."""
    pairs = [letter + digit for letter in ascii_uppercase for digit in "23456789"]
    return ("".join(code) for length in count(2) for code in product(pairs, repeat=length))
