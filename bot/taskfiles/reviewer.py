"""Read a task file, let the rules compare it with the ledger, write what they ask, and repeat."""

import asyncio
import logging
import os
import time
from contextlib import AsyncExitStack, suppress

from bot.backoff import delays
from bot.engine import Engine
from bot.taskfiles.documents import Stamp, Unreadable, stamp
from bot.taskfiles.folders import Folders
from bot.taskfiles.reader import NotATask, OtherShape, Reading, read_task
from bot.taskfiles.writer import write_edits
from handlers.events import Event, FileTrouble, TaskGone
from handlers.steps import Edit

log = logging.getLogger(__name__)

GRACE_SECONDS = 1.5  # a file that is half written, or briefly missing, is nobody's fault
_WRITE_RETRY_SECONDS = 5
_SLOW_READ_SECONDS = 0.5  # a network drive that hangs must not hold up the other tasks
_CHECK_SECONDS = 0.05  # from our write to the look that proves it, while phases are starting


class _Look(asyncio.Event):
    """Set when it is over."""

    fault: str | None = None


class Reviewer:
    def __init__(self, folders: Folders, engine: Engine) -> None:
        self.workers: dict[str, asyncio.Task[None]] = {}
        # For each task file: the files that its last review read, and how they then looked.
        self.stamps: dict[str, dict[str, Stamp]] = {}
        self.readers: dict[str, str] = {}  # the other way round: a checkpoint → its task file
        self._folders = folders
        self._engine = engine
        self._wanted: dict[str, bool] = {}  # True: even if the files are as they were
        self._hurried: dict[str, asyncio.Event] = {}  # set if the next look cannot wait
        self._driven: dict[str, Reading] = {}  # the last reading of each task that is under way
        self._awaited: dict[str, _Look] = {}
        self._failing_since: dict[str, float] = {}
        self._retries: dict[str, asyncio.TimerHandle] = {}
        self._by_target: dict[str, str] = {}
        self._turn = asyncio.Lock()  # threads that read side by side only slow each other

    def review(self, path: str, if_changed: bool = False) -> None:
        self._wanted[path] = self._wanted.get(path, False) or not if_changed
        if path in self._hurried and not if_changed:
            self._hurried[path].set()
        if path not in self.workers:
            self.workers[path] = asyncio.create_task(self._work(path))

    async def look_now(self, path: str) -> str | None:
        """Returns once the ledger has the file as it is now, or gives the reason why it cannot."""
        if not await asyncio.to_thread(self._folders.expect, path):
            return "it is not in the task folders. Add its folder to the tasks setting."
        deadline = time.monotonic() + GRACE_SECONDS
        for pause in delays(0.02):
            look = self._awaited.setdefault(path, _Look())
            self.review(path)
            await look.wait()
            if look.fault is None or time.monotonic() > deadline:
                break
            await asyncio.sleep(pause)  # it may be half written
        return look.fault

    def cancel_retries(self) -> None:
        for retry in self._retries.values():
            retry.cancel()

    async def _work(self, path: str) -> None:
        pauses, last = delays(0.005, 1), None
        try:
            while path in self._wanted:
                async with AsyncExitStack() as turn:
                    await turn.enter_async_context(self._turn)
                    # Whoever asks from here on needs the next look: this may read an older file.
                    look = self._awaited.pop(path, _Look())
                    self._hurried[path] = asyncio.Event()
                    try:
                        edits = await self._look(path, look, turn, self._wanted.pop(path))
                    except Exception:
                        look.fault = "its review failed; see the bot's log"
                        raise
                    finally:
                        look.set()
                wanted = [edit for edit in edits if edit.keys != ("lastUpdated",)]
                if wanted and wanted == last:  # a rival is busy undoing them
                    await asyncio.sleep(next(pauses))
                elif wanted:
                    pauses, last = delays(0.005, 1), wanted
                    await self._make_way(path)
        except Exception:
            log.exception("%s: the review failed", path)
        finally:
            del self.workers[path]
            self._hurried.pop(path, None)

    async def _make_way(self, path: str) -> None:
        """For the phases that the write has started. If one ends meanwhile, one look does both."""
        if path in self._driven and path in self._wanted:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hurried[path].wait(), _CHECK_SECONDS)

    async def _look(
        self, path: str, look: _Look, turn: AsyncExitStack, in_any_case: bool
    ) -> list[Edit]:
        stamps: dict[str, Stamp] = {}
        reading = asyncio.get_running_loop().run_in_executor(None, self._read, path, stamps)
        if not (await asyncio.wait([reading], timeout=_SLOW_READ_SECONDS))[0]:
            await turn.aclose()
        own_stamp, found = await reading
        stamps[path] = own_stamp
        last, same_stamps = self._driven.pop(path, None), stamps == self.stamps.get(path)
        self._note_stamps(path, stamps)
        look.fault = None if isinstance(found, Reading) else str(found)
        if isinstance(found, NotATask):
            gone = TaskGone(path, str(found) if isinstance(found, OtherShape) else None)
            if await self._once_lasting(path, gone) and own_stamp is None:
                del self.stamps[path], self.readers[path]
            return []
        if isinstance(found, Unreadable):
            if await self._once_lasting(path, FileTrouble(path, "unreadable", str(found))):
                log.error("%s: %s. The file is left as it is until it is mended.", path, found)
            return []

        self._failing_since.pop(path, None)
        if found.seen.task.driven and not found.seen.task.ending:
            self._driven[path] = found
            if last and same_stamps and last.raw == found.raw and not in_any_case:
                return []  # the echo of our own write
        # Effects wait for the write, so that a phase finds its own start in the file.
        async with self._engine.insisting(found.seen) as results:
            await turn.aclose()  # a write may have to wait for a rival
            if edits := [each for each in results if isinstance(each, Edit)]:
                await self._write(found, edits)
        return edits

    def _note_stamps(self, path: str, stamps: dict[str, Stamp]) -> None:
        for file in self.stamps.get(path, {}).keys() - stamps.keys():
            self.readers.pop(file, None)
        self.readers.update(dict.fromkeys(stamps, path))
        self.stamps[path] = stamps

    def _read(
        self, path: str, stamps: dict[str, Stamp]
    ) -> tuple[Stamp, Reading | Unreadable | NotATask]:
        own_stamp = stamp(path)
        if not self._folders.expect(path):
            return None, NotATask("it is no longer in the task folders")
        target = os.path.realpath(path)
        if target != path and not self._stands_for(path, target):
            return own_stamp, NotATask("it is a second name for a task file")
        try:
            return own_stamp, read_task(path, self._folders, stamps, self._driven.get(path))
        except (Unreadable, NotATask) as error:
            return own_stamp, error

    def _stands_for(self, link: str, target: str) -> bool:
        """Two runs on one file would undo each other's decisions for ever."""
        holder = self._by_target.get(target, link)
        if os.path.realpath(holder) != target:
            holder = link
        self._by_target[target] = holder
        return holder == link and not self._folders.expect(target)

    async def _write(self, reading: Reading, edits: list[Edit]) -> None:
        path = reading.seen.path
        wrote = False
        try:
            wrote = await asyncio.to_thread(write_edits, reading, edits)
        except FileNotFoundError:
            pass  # it is being replaced
        except OSError as error:
            log.error("%s: cannot write: %s. Decisions are kept until then.", path, error.strerror)
            await self._engine.handle(FileTrouble(path, "unwritable", str(error.strerror)))
            self._review_later(path, _WRITE_RETRY_SECONDS)
            return
        self._wanted[path] = True  # only a fresh look proves that the write is there
        if not wrote:
            self._hurried[path].set()

    async def _once_lasting(self, path: str, event: Event) -> bool:
        left = (
            self._failing_since.setdefault(path, time.monotonic())
            + GRACE_SECONDS
            - time.monotonic()
        )
        if left > 0:
            self._review_later(path, left)
            return False
        del self._failing_since[path]
        await self._engine.handle(event)
        return True

    def _review_later(self, path: str, seconds: float) -> None:
        def review() -> None:
            del self._retries[path]
            self.review(path)

        if path not in self._retries:
            self._retries[path] = asyncio.get_running_loop().call_later(seconds, review)
