"""Sliding-window rate limits."""

from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime
from math import ceil


@dataclass(frozen=True)
class Limit:
    """At most `count` calls in any `seconds`."""

    name: str
    count: int
    seconds: int

    def __str__(self) -> str:
        return f"{self.count} {self.name} in {self.seconds} s"


# A limit and whom it is counted for, such as one bot in one chat.
Quota = tuple[Limit, Hashable]


@dataclass(frozen=True)
class Excess:
    limit: Limit
    retry_after: int


class RateMeter:
    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self._recent: defaultdict[Quota, deque[datetime]] = defaultdict(deque)

    def charge(self, now: datetime, quotas: list[Quota]) -> Excess | None:
        """Count one call against every quota, or against none if any of them is spent."""
        if not self.enabled:
            return None
        excesses = [excess for quota in quotas if (excess := self._excess(now, quota))]
        if excesses:
            return max(excesses, key=lambda excess: excess.retry_after)
        for quota in quotas:
            self._recent[quota].append(now)
        return None

    def _excess(self, now: datetime, quota: Quota) -> Excess | None:
        limit, recent = quota[0], self._recent[quota]
        while recent and (now - recent[0]).total_seconds() >= limit.seconds:
            recent.popleft()
        if len(recent) < limit.count:
            return None
        return Excess(limit, ceil(limit.seconds - (now - recent[0]).total_seconds()))
