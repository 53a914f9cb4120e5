"""Long tasks and many tasks, driven to their end. One setup runs at a time: each fills a core."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.actions import PHASE_GAP
from benchmarks.contenders.phasegate import FREE, Phasegate, task
from benchmarks.figures import FLOOR, Goal, Measure, Table, percentile_95
from benchmarks.platforms import Telegram
from benchmarks.rounds import Options, Rounds, timed
from benchmarks.stamps import gaps, phase_command, spawn_phases, stamp_number, stamps

SLOW_GAP = Measure("The same, 95th percentile", summary=percentile_95)
TAP_MEANWHILE = Measure("Tap → answer meanwhile")
SLOWEST_TAP = Measure("The slowest of those taps", summary=max)
ALL_DONE = Measure("Files written → last phase ends, less the phases' own time")
_TAPS, _BETWEEN_TAPS = 20, 0.15


@dataclass(frozen=True)
class Work:
    tasks: int
    phases: int
    seconds: float  # of each phase


WORK = {
    "50 phases of 0.05 s": Work(1, 50, 0.05),
    "1,000 phases that end at once": Work(1, 1000, 0),
    "100 tasks of five 1 s phases": Work(100, 5, 1),
}


async def driving(options: Options) -> Table:
    goals = [Goal(PHASE_GAP, 25, FLOOR, [name]) for name in WORK]
    rounds = Rounds(table := Table("Driving", [FLOOR, *WORK], goals), options)
    if options.wants(PHASE_GAP, SLOW_GAP, TAP_MEANWHILE, SLOWEST_TAP, ALL_DONE):
        for name in filter(options.wants_setup, WORK):
            rounds.announce(name)
            with TemporaryDirectory() as folder:  # a share of the floor's samples before each
                await asyncio.to_thread(spawn_phases, Path(folder), 20, 0.05)
                _note_gaps(table, FLOOR, [Path(folder)])
            async with Phasegate(name, Telegram()) as bot:
                await _drive(rounds, bot, WORK[name])
    return table


async def _drive(rounds: Rounds, bot: Phasegate, work: Work) -> None:
    tasks, phases = (rounds.options.sized(n, min(n, 20)) for n in (work.tasks, work.phases))
    bot.phase_command = phase_command(work.seconds)
    await bot.ready()
    cards = [await bot.offer(bot.platform.next_group()) for _ in range(_TAPS)]
    await bot.calm()

    began = time.time()
    folders = [bot.write(task([FREE] * phases, driver="phasegate")) for _ in range(tasks)]
    await stamp_number(folders[0], 1)
    for card in cards:
        if len(stamps(folders[-1])) < 2 * phases:
            took = await timed(bot.tap(card))
            for measure in (TAP_MEANWHILE, SLOWEST_TAP):
                rounds.table.add(measure, bot.name, took)
            await asyncio.sleep(_BETWEEN_TAPS)
    ended = max([await stamp_number(folder, 2 * phases) for folder in folders])
    rounds.table.add(ALL_DONE, bot.name, 1000 * (ended - began - phases * work.seconds))
    _note_gaps(rounds.table, bot.name, folders)


def _note_gaps(table: Table, setup: str, folders: list[Path]) -> None:
    for measure in (PHASE_GAP, SLOW_GAP):
        table.add(measure, setup, *(gap for folder in folders for gap in gaps(folder)))
