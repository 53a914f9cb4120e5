"""The bot on a clock that its standard input moves: a line of seconds in, the time out."""

import asyncio
import os
import sys
from pathlib import Path

from bot.app import running
from bot.demo.clock import MovableClock
from bot.logs import start_logging
from bot.settings.load import load_settings
from handlers.events import Tick
from handlers.requests.clock import LONGEST_BLINK


async def settle(app):
    while not await app.quiet() or app.foreman.workers:
        await asyncio.gather(*app.foreman.workers)


async def main():
    start_logging(as_json=False)
    clock = MovableClock()
    async with running(load_settings(os.environ, Path.cwd()), clock) as app:
        for listener in app.listeners.values():
            await listener.listening.wait()
        while line := await asyncio.to_thread(sys.stdin.readline):
            left = float(line)
            await settle(app)
            while left > 0:
                # One leap would be a machine asleep, which matters only while a card waits.
                waits = (await app.engine.figures())["open_requests"]
                step = min(left, LONGEST_BLINK.total_seconds() - 10) if waits else left
                clock.move(step)
                left -= step
                await app.engine.handle(Tick())
                await settle(app)
            print(clock.now().timestamp(), flush=True)


asyncio.run(main())
