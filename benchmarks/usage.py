"""What a process and its children use."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from math import ceil
from statistics import fmean

import psutil

_CALM_SHARE = 0.1  # of a core
_STEP_SECONDS = 0.05


class Usage:
    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)

    def memory_mib(self) -> float:
        """Its resident set, and the pages that each child has to itself: none counts twice."""
        used = self._root.memory_info().rss
        for child in self._root.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                used += child.memory_full_info().uss
        return float(used / 2**20)

    async def cpu_share(self, seconds: float) -> float:
        """Of one core, over the coming seconds."""
        before, began = self._cpu_seconds(), time.perf_counter()
        await asyncio.sleep(seconds)
        used = sum(now - before.get(pid, 0) for pid, now in self._cpu_seconds().items())
        return used / (time.perf_counter() - began)

    async def calm(self, seconds: float) -> float:
        """Wait until it has been all but idle for this long. Gives the time when that began."""
        steps: deque[tuple[float, float]] = deque(maxlen=ceil(seconds / _STEP_SECONDS))
        while len(steps) != steps.maxlen or fmean(share for _, share in steps) > _CALM_SHARE:
            steps.append((time.perf_counter(), await self.cpu_share(_STEP_SECONDS)))
        return steps[0][0]

    def _cpu_seconds(self) -> dict[int, float]:
        """By each process's own clock, as in clock_getcpuclockid. /proc counts in 10 ms steps."""
        used = {}
        for each in (self._root, *self._root.children(recursive=True)):
            with suppress(OSError):  # it has just ended
                used[each.pid] = time.clock_gettime(~each.pid << 3 | 2)
        return used
