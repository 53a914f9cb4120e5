"""Giving a phasegate a past and a present."""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

from benchmarks.backdating import BackdatedLedger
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
from bot.taskfiles.folders import TASK_FILE

_REAL = 10  # so many decisions, and as many open requests, go through the simulator


@dataclass(frozen=True)
class Load:
    """All of it is in one chat, the crowd's."""

    tasks: int = _REAL
    open_in_each: int = 1
    decisions: int = _REAL
    other_files: int = 0
    delivered: bool = True

    def scaled_down(self) -> Load:
        tasks, decisions = (max(_REAL, size // 20) for size in (self.tasks, self.decisions))
        return replace(self, tasks=tasks, decisions=decisions, other_files=self.other_files // 20)


class _Unpaced(Pacer):
    def take(self, limits: list[Limit]) -> float:
        return 0


async def burden(bot: Phasegate, load: Load, quick: bool) -> None:
    """The real App begins, in this process. The bulk then goes straight into its ledger."""
    load = load.scaled_down() if quick else load
    bot.prepare()
    settings = load_settings(bot.environment, bot.folder)
    home, real_tasks = Home(settings.home), _REAL // load.open_in_each
    with home.occupied():
        async with started(settings, Clock(), _Unpaced(Clock())) as app:
            await _live_one_task(bot, app, home)
            _write_tasks(bot, real_tasks, load.open_in_each)
            await _until(home, lambda ledger: ledger.figures()["open_requests"] == _REAL)
            await app.quiet()

    with closing(BackdatedLedger(home.ledger)) as ledger:
        ledger.repeat_its_task(load.decisions // _REAL - 1)
        paths = _write_tasks(bot, load.tasks - real_tasks, load.open_in_each)
        ledger.take_in(paths, settings, load.delivered)
        requests = load.tasks * load.open_in_each
        unsent = 0 if load.delivered else requests - _REAL
        wanted = {"open_requests": requests, "decisions": load.decisions, "effects_to_do": unsent}
        if not wanted.items() <= ledger.figures().items():
            raise WrongResult(f"{bot.name} was to have {wanted}, and has {ledger.figures()}")

    for number in range(load.other_files):
        (folder := bot.folder / f"tasks/other{number // 100}").mkdir(exist_ok=True)
        (folder / f"{number}.txt").touch()


def _write_tasks(bot: Phasegate, tasks: int, open_in_each: int) -> list[str]:
    phases = [*[CRITICAL] * open_in_each, *[CRITICAL | {"dependencies": ["phase0"]}] * 4]
    document = task(phases, executionMode="parallel", maxParallel=open_in_each)
    return [str(bot.write(document).resolve() / TASK_FILE) for _ in range(tasks)]


async def _live_one_task(bot: Phasegate, app: App, home: Home) -> None:
    """From its first card to the removal of its folder."""
    platform = bot.platform
    await platform.until(lambda: platform.listening(platform.bot), PATIENCE)
    posted = platform.next_post(platform.crowd, "Approve")
    folder = bot.write(task([CRITICAL] * _REAL, driver="phasegate"))
    for left in reversed(range(_REAL)):
        card = await posted
        if left:
            posted = platform.next_post(platform.crowd, "Approve")
        await bot.tap(card)
    await _until(home, lambda ledger: not ledger.figures()["live_tasks"])
    await app.quiet()
    shutil.rmtree(folder)
    await _until(home, lambda ledger: not ledger.task_paths())


async def _until(home: Home, holds: Callable[[Ledger], bool]) -> None:
    with closing(home.read_ledger()) as ledger:
        async with asyncio.timeout(PATIENCE):
            while not holds(ledger):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
