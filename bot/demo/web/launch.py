"""`phasegate demo --web` as a process: say where the page is, and serve it until Ctrl-C."""

import asyncio
import logging
import signal
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

from bot.demo.rehearsal import rehearsing
from bot.demo.web.server import serving
from bot.logs import start_logging
from cards.wording import Language
from cards.wording.web_demo import PHRASES


async def launch(
    channel: str, language: Language, team: Path | None, port: int, *, open_browser: bool
) -> None:
    async def show() -> None:
        async with (
            rehearsing(language, team) as rehearsal,
            serving(rehearsal, channel, port) as url,
        ):
            click.echo(PHRASES[language]["serving"].format(url=url, folder=rehearsal.runs))
            if open_browser:
                # Some browsers return only when they are closed, which Ctrl-C must not await.
                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
            await asyncio.Event().wait()

    start_logging(logging.WARNING)
    showing = asyncio.create_task(show())
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, showing.cancel)
    with suppress(asyncio.CancelledError):
        await showing
