"""Both simulators and the real bot on one movable clock, for the demo and the tests."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

from bot.app import App, running
from bot.demo.clock import MovableClock
from bot.sandbox.feishu.simulator import FeishuSimulator
from bot.sandbox.telegram.simulator import TelegramSimulator
from bot.settings.load import Settings, load_settings
from handlers.events import Tick
from handlers.requests.clock import LONGEST_BLINK


class Stage:
    app: App  # while the bot runs

    def __init__(self, folder: Path, rate_limits: bool = True) -> None:
        self.folder = folder
        self.clock = MovableClock()
        self.feishu = FeishuSimulator(self.clock.now, rate_limits)
        self.telegram = TelegramSimulator(self.clock.now, rate_limits)
        self._platforms = AsyncExitStack()
        self._bot = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._platforms.enter_async_context(self.feishu)
        await self._platforms.enter_async_context(self.telegram)
        return self

    async def __aexit__(self, *_: object) -> None:
        if hasattr(self, "app") and (attempts := dict(self.app.foreman.workers)):
            for launch in attempts.values():  # no later bot will take them up
                await self.app.foreman.abort(launch.id)
            await asyncio.wait(attempts)
        await self.stop_bot()
        await self._platforms.aclose()

    def settings(self, variables: Mapping[str, str]) -> Settings:
        """Only `variables` and the folder count: the user's own settings stay out of it."""
        return load_settings(
            {"PHASEGATE_HOME": str(self.folder / "home"), **variables}, self.folder
        )

    async def start_bot(self, settings: Settings) -> None:
        self.app = await self._bot.enter_async_context(running(settings, self.clock))

    async def stop_bot(self) -> None:
        await self._bot.aclose()

    async def listening(self) -> None:
        for listener in self.app.listeners.values():
            await listener.listening.wait()

    async def settle(self) -> None:
        """Wait until the bot has taken in all that has happened, and has nothing left to do."""
        await self.app.watcher.catch_up()
        while True:
            await self.feishu.until(lambda: self.feishu.idle)
            await self.telegram.until(lambda: self.telegram.idle)
            if await self.app.quiet():
                return

    async def work(self) -> None:
        """Also wait for each attempt that the bot makes, until it makes no more."""
        await self.settle()
        while self.app.foreman.workers:
            await asyncio.wait(self.app.foreman.workers)
            await self.settle()

    async def pass_time(self, seconds: float) -> None:
        """In small steps: to the bot, one leap would be a machine asleep, which is not silence."""
        longest = LONGEST_BLINK.total_seconds() / 2
        while seconds > 0:
            self.clock.move(min(seconds, longest))
            seconds -= longest
            await self.app.engine.handle(Tick())
            await self.app.quiet()
        await self.settle()
