"""What every contender can do: start, stop, put up a card and take a tap on it."""

import asyncio
import os
import sys
import time
from abc import ABC, abstractmethod
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from benchmarks.distance import distant
from benchmarks.platforms import AMY, PATIENCE, Platform
from benchmarks.stamps import write_command
from benchmarks.usage import Usage
from bot.sandbox.chat import ChatMessage

ROOT = Path(__file__).parents[2]


class WrongResult(Exception):
    """What was timed did not do its job, so its time means nothing."""


class Contender(ABC):
    pause = 0.05  # seconds of calm after which it is taken to have finished a round

    def __init__(self, name: str, platform: Platform) -> None:
        self.name, self.platform = name, platform
        self.at_exit = AsyncExitStack()
        self._process: Process | None = None

    async def __aenter__(self) -> Self:
        self.folder = Path(self.at_exit.enter_context(TemporaryDirectory()))
        self.url = (await self.at_exit.enter_async_context(self.platform)).url
        self.command = write_command(self.folder)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "PHASEGATE_HOME": str(self.folder / "home"),
            "PYTHONPATH": str(ROOT),
        }
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object, /) -> None:
        async with self.at_exit:
            await self.stop()
            if isinstance(error, Exception) and (log := self.folder / "log").exists():
                error.add_note(f"The log of {self.name} ends:\n{log.read_text()[-600:]}")

    @abstractmethod
    def prepare(self) -> Sequence[str]:
        """Write its settings, and give its command line."""

    @abstractmethod
    async def offer(self, chat: str, runs: bool = False) -> ChatMessage:
        """Have it post a card. With `runs`, a tap on that starts `command`."""

    async def tap(self, card: ChatMessage) -> None:
        self._check(await self.platform.tap(AMY, card, self._button_on(card)))

    async def finish(self, cards: Sequence[ChatMessage]) -> None:
        """Wait for the end of what the taps on these cards have set off."""
        await self.calm()

    async def calm(self) -> None:
        await self.usage.calm(self.pause)

    async def start(self) -> float:
        """Returns once it listens, with the time at which it was spawned."""
        await self.stop()
        arguments = self.prepare()
        with (self.folder / "log").open("wb") as log:
            began = time.perf_counter()
            self._process = await asyncio.create_subprocess_exec(
                *arguments, cwd=self.folder, env=self.environment, stdout=log, stderr=log
            )
        self.usage = Usage(self._process.pid)
        await self._until_listening(True)
        return began

    async def ready(self) -> None:
        """Running, with the work of its start behind it."""
        if self._process is None:
            await self.start()
        await self.usage.calm(10 * self.pause)

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process and process.returncode is None:
            process.terminate()
            await process.wait()
            await self._until_listening(False)

    async def move_away(self, round_trip: float) -> None:
        """Start it again, this many seconds from its platform and back."""
        self.url = await self.at_exit.enter_async_context(distant(self.platform.url, round_trip))
        await self.start()
        await self.ready()

    @asynccontextmanager
    async def python(
        self, *arguments: str, folder: Path | None = None, variables: Mapping[str, str] = {}
    ) -> AsyncIterator[Process]:
        """Another process beside it, on pipes, until the block ends."""
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            *arguments,
            cwd=folder or self.folder,
            env={**self.environment, **variables},
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            limit=2**26,  # an MCP answer is one line
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()

    def _button_on(self, card: ChatMessage) -> str:
        return "Approve"

    def _check(self, toast: str | None) -> None:
        if toast is None:
            raise WrongResult(f"{self.name} left a tap unanswered")

    async def _until_listening(self, wanted: bool) -> None:
        platform = self.platform
        await platform.until(lambda: platform.listening(platform.bot) is wanted, PATIENCE)
