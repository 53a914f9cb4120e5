"""Staying under the platforms' rate limits."""

from collections import defaultdict, deque

from bot.channels.channel import Limit
from bot.clock import Clock

_MARGIN_SECONDS = 0.25  # the platform counts arrivals, and we count departures


class Pacer:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._calls: defaultdict[Limit, deque[float]] = defaultdict(deque)

    async def wait_for(self, limits: list[Limit]) -> None:
        """Return once one more call fits within every limit, and count it."""
        while wait := self.take(limits):
            await self._clock.sleep(wait)

    def take(self, limits: list[Limit]) -> float:
        """Count one call if it fits. If not, give the seconds until it would."""
        if (wait := max(map(self._wait, limits))) > 0:
            return wait
        for limit in limits:
            self._calls[limit].append(self._clock.monotonic())
            if len(self._calls[limit]) > limit.count:
                self._calls[limit].popleft()
        return 0

    def _wait(self, limit: Limit) -> float:
        calls = self._calls[limit]
        if len(calls) < limit.count:
            return 0
        return calls[0] + limit.seconds + _MARGIN_SECONDS - self._clock.monotonic()
