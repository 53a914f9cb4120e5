"""The bots of this suite, and the floor that does something else in each of their rounds."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from benchmarks.contenders.contender import Contender
from benchmarks.contenders.phasegate import Phasegate
from benchmarks.figures import Measure
from benchmarks.rounds import Rounds

SMALL, LARGE = "Small", "Large"
PLAN = "plan"

FloorRound = Callable[[Contender], Awaitable[float]]


@dataclass(frozen=True)
class Lineup:
    rounds: Rounds
    floor: Contender
    bots: Sequence[Phasegate]

    async def time(
        self,
        name: str,
        ours: Callable[[Phasegate], Awaitable[float]],
        floor: FloorRound,
        rounds: int,
    ) -> None:
        def action(each: Contender) -> Awaitable[float]:
            return ours(each) if isinstance(each, Phasegate) else floor(each)

        await self.rounds.time(Measure(name), [self.floor, *self.bots], action, rounds)

    def wants(self, *names: str) -> bool:
        return self.rounds.options.wants(*map(Measure, names))
