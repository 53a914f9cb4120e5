"""Seeing each stored launch through to its end, across restarts."""

import asyncio
import logging
import shutil
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from bot.channels.channel import TryAgain
from bot.engine import Engine
from bot.ledger.ledger import Job
from bot.runners.briefing import Outside, left_behind, prepare
from bot.runners.runner import Runner
from bot.taskfiles.folders import Folders
from handlers.events import AttemptEnded
from handlers.model.work import Exit
from handlers.steps import Launch

log = logging.getLogger(__name__)


class Foreman:
    """A launch stays in the outbox for as long as its attempt, and leaves it with the outcome."""

    def __init__(
        self, runners: Mapping[str, Runner], engine: Engine, folders: Folders, desk: Path
    ) -> None:
        self.workers: dict[asyncio.Task[None], Launch] = {}
        self._runners = runners
        self._engine = engine
        self._folders = folders
        self._desk = desk

    def clear_desk(self, jobs: Collection[Job]) -> None:
        """Of the papers that a crash has left."""
        live = {job.effect.id for job in jobs if isinstance(job.effect, Launch)}
        for papers in self._desk.glob("*"):
            if papers.name not in live:
                shutil.rmtree(papers, ignore_errors=True)

    def add(self, job: Job, launch: Launch) -> None:
        # An attempt from an earlier run of the same file may still be ending.
        twins = [w for w, o in self.workers.items() if (o.path, o.key) == (launch.path, launch.key)]
        worker = asyncio.create_task(self._see_through(job, launch, twins))
        self.workers[worker] = launch
        worker.add_done_callback(self.workers.pop)

    async def abort(self, attempt_id: str) -> None:
        for launch in [each for each in self.workers.values() if each.id == attempt_id]:
            try:
                if runner := self._runners.get(launch.runner):
                    await runner.abort(launch, self._desk / launch.id)
            except OSError as error:
                raise TryAgain(f"cannot stop {launch.key}: {error}") from None

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    async def _see_through(self, job: Job, launch: Launch, after: list[asyncio.Task[None]]) -> None:
        if after:
            await asyncio.wait(after)
        papers = self._desk / launch.id
        try:
            exit = await self._attempt(launch, papers)
        except Exception:
            log.exception("%s: lost track of %s", launch.path, launch.key)
            exit = Exit("interrupted")
        await self._engine.handle(AttemptEnded(launch, exit), finished=job)
        await asyncio.to_thread(shutil.rmtree, papers, ignore_errors=True)

    async def _attempt(self, launch: Launch, papers: Path) -> Exit:
        if launch.runner not in self._runners:
            return Exit("agent", "the gateway has been taken out of the settings")
        try:
            await asyncio.to_thread(prepare, launch, papers, self._folders)
            exit = await self._runners[launch.runner].run(launch, papers)
        except Outside as error:
            return Exit("outside", str(error))
        except (OSError, ValueError) as error:
            return Exit("unstarted", str(error))
        return replace(exit, **await asyncio.to_thread(left_behind, launch, papers, self._folders))
