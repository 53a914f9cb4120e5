"""Noticing that a file has changed: at once from the kernel, and in any case by a sweep."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import NoReturn

from watchfiles import Change, watch

from bot.taskfiles.documents import Stamp, stamp
from bot.taskfiles.folders import Folders, under
from bot.taskfiles.reviewer import Reviewer

log = logging.getLogger(__name__)

_SWEEP_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 60
_REWATCH_SECONDS = 60  # a watch that failed would most likely fail again
_SHARE_OF_TIME = 1 / 1000

Known = dict[str, dict[str, Stamp]]


@dataclass(frozen=True)
class _Watch:
    thread: threading.Thread
    stop: threading.Event
    inode: int
    began: float

    def serves(self, inode: int) -> bool:
        resting = time.monotonic() - self.began < _REWATCH_SECONDS
        return inode == self.inode and (self.thread.is_alive() or resting)


class Watcher:
    """The sweep covers network drives, lost events, and folders that do not exist yet."""

    def __init__(self, folders: Folders, reviewer: Reviewer) -> None:
        self._folders = folders
        self._reviewer = reviewer
        self._watches: dict[str, _Watch] = {}
        self._stopping = False

    async def run(self) -> NoReturn:
        """Each kind of sweep waits in proportion to its cost, so that an idle bot stays idle."""
        search_at = 0.0
        try:
            while True:
                if time.monotonic() >= search_at:
                    search_at = time.monotonic() + _pause_after(await self._sweep(self._new))
                if self._renew_watches():
                    search_at = 0  # for what came before the watch began
                await asyncio.sleep(_pause_after(await self._sweep(self._changed)))
        finally:
            self._stopping = True
            for each in self._watches.values():
                each.stop.set()
            for each in self._watches.values():
                await asyncio.to_thread(each.thread.join)

    async def catch_up(self) -> None:
        await self._sweep(self._new)
        await self._sweep(self._changed)

    async def _sweep(self, find: Callable[[Known], list[str]]) -> float:
        """Review what `find` finds, and return the processor time that it took."""

        def timed(known: Known) -> tuple[list[str], float]:
            began = time.thread_time()
            return find(known), time.thread_time() - began

        paths, cost = await asyncio.to_thread(timed, dict(self._reviewer.stamps))
        self._review(paths)
        return cost

    def _new(self, known: Known) -> list[str]:
        return [path for path in self._folders.search() if path not in known]

    def _changed(self, known: Known) -> list[str]:
        now = cache(stamp)  # tasks share their preference files
        return [task for task, seen in known.items() if any(now(f) != seen[f] for f in seen)]

    def _review(self, paths: Iterable[str]) -> None:
        for path in paths:
            if not self._stopping:
                self._reviewer.review(path, if_changed=True)

    def _renew_watches(self) -> bool:
        """Watch each folder that is new, was replaced, or lost its watch. True if there was one."""
        loop, renewed = asyncio.get_running_loop(), False
        tops = {os.path.dirname(file): False for file in self._folders.files}  # `mv` swaps a file
        for top, recursive in (tops | dict.fromkeys(self._folders.trees, True)).items():
            inode, *_ = stamp(top) or (None,)
            old = self._watches.get(top)
            if inode is not None and not (old and old.serves(inode)):
                if old:
                    old.stop.set()
                stop = threading.Event()
                thread = threading.Thread(target=self._watch, args=(top, recursive, stop, loop))
                thread.start()
                self._watches[top], renewed = _Watch(thread, stop, inode, time.monotonic()), True
        return renewed

    def _watch(
        self, top: str, recursive: bool, stop: threading.Event, loop: asyncio.AbstractEventLoop
    ) -> None:
        batches = watch(
            top,
            watch_filter=None,
            step=10,
            debounce=20,
            recursive=recursive,
            stop_event=stop,
            raise_interrupt=False,
            ignore_permission_denied=True,
        )
        try:
            for batch in batches:
                if (Change.deleted, top) in batch:  # a new folder can get the same inode
                    return
                paths = {path for _, path in batch}
                # A folder that was moved or unpacked here brings files that had no events.
                added = [path for change, path in batch if change is Change.added and recursive]
                paths.update(found for path in added for found in under(path))
                tasks = set(filter(self._folders.expect, paths))
                tasks.update(filter(None, map(self._reviewer.readers.get, paths)))
                if tasks:
                    loop.call_soon_threadsafe(self._review, tasks)
        except Exception as error:
            log.warning(
                "Cannot watch %s (%s). Changes there are found by the slower sweep.", top, error
            )


def _pause_after(cost: float) -> float:
    return min(max(_SWEEP_SECONDS, cost / _SHARE_OF_TIME), _LONGEST_PAUSE_SECONDS)
