"""Taking samples. Contenders take turns, so that a drift of the machine is no part of a ratio."""

import asyncio
import gc
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from benchmarks.contenders.contender import Contender
from benchmarks.figures import Measure, Table

Samples = dict[Measure, float]

IDLE_MEMORY, IDLE_CPU = Measure("Idle memory", "MiB"), Measure("Idle CPU, of one core", "%")
LATER_MEMORY = Measure("Memory after the rounds", "MiB")


@dataclass(frozen=True)
class Options:
    quick: bool = False
    peer: str | None = None
    setups: Sequence[str] = ()  # parts of names; with none, all are wanted
    rows: Sequence[str] = ()

    def sized(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def wants_setup(self, name: str) -> bool:
        return _named(name, self.setups)

    def wants(self, *measures: Measure) -> bool:
        return any(_named(measure.name, self.rows) for measure in measures)


@dataclass(frozen=True)
class Rounds:
    """Fills one table."""

    table: Table
    options: Options

    @asynccontextmanager
    async def entering[C: Contender](self, *contenders: C) -> AsyncIterator[list[C]]:
        """Those that are wanted. The one that the ratios are to always is."""
        async with AsyncExitStack() as stack:
            yield [
                await stack.enter_async_context(each)
                for each in contenders
                if each.name == self.table.setups[0] or self.options.wants_setup(each.name)
            ]

    async def take[C: Contender](
        self,
        measures: Sequence[Measure],
        contenders: Sequence[C],
        action: Callable[[C], Awaitable[Samples]],
        rounds: int,
        every: float = 0,
    ) -> None:
        """One more round comes first, to warm up. A round lasts at least `every` seconds."""
        if not (contenders and self.options.wants(*measures)):
            return
        self.announce(measures[0].name)
        gc.freeze()  # or the simulators' growing records make for pauses in what is timed
        for number in range(1 + self.options.sized(rounds, min(rounds, 2))):
            ends_at, first = time.perf_counter() + every, number % len(contenders)
            for each in (*contenders[first:], *contenders[:first]):
                samples = await action(each)
                await each.calm()
                for measure, value in samples.items() if number else ():
                    self.table.add(measure, each.name, value)
            await asyncio.sleep(ends_at - time.perf_counter())

    async def time[C: Contender](
        self,
        measure: Measure,
        contenders: Sequence[C],
        action: Callable[[C], Awaitable[float]],
        rounds: int,
        every: float = 0,
    ) -> None:
        """As `take`, for an action with one sample."""

        async def sample(contender: C) -> Samples:
            return {measure: await action(contender)}

        await self.take([measure], contenders, sample, rounds, every)

    async def rest(self, contenders: Sequence[Contender], seconds: int) -> None:
        if self.options.wants(IDLE_MEMORY, IDLE_CPU):
            self.announce("Idle")
            span = self.options.sized(seconds, 2)
            shares = await asyncio.gather(*(each.usage.cpu_share(span) for each in contenders))
            self.weigh(IDLE_MEMORY, contenders)
            for each, share in zip(contenders, shares, strict=True):
                self.table.add(IDLE_CPU, each.name, 100 * share)

    def weigh(self, measure: Measure, contenders: Sequence[Contender]) -> None:
        for each in contenders if self.options.wants(measure) else ():
            self.table.add(measure, each.name, each.usage.memory_mib())

    def announce(self, step: str) -> None:
        print(f"{time.strftime('%X')} {self.table.title}: {step}", file=sys.stderr)


def since(began: float) -> float:
    return 1000 * (time.perf_counter() - began)


async def timed(*steps: Awaitable[object]) -> float:
    """Milliseconds for these, one after the other."""
    began = time.perf_counter()
    for step in steps:
        await step
    return since(began)


def _named(name: str, parts: Sequence[str]) -> bool:
    return not parts or any(part.casefold() in name.casefold() for part in parts)
