"""`phasegate demo`: you sit in a simulated group, as its approver."""

import asyncio
import json
import logging
import re
import sys
import threading
from collections.abc import AsyncIterator
from io import FileIO
from pathlib import Path
from typing import Any

import click

from bot.demo.rehearsal import CHATS, Rehearsal, rehearsing
from bot.demo.screen import Screen
from bot.logs import start_logging
from cards.text import printable_json
from cards.wording import Language

_READING_SECONDS = 5
_LONGEST_LEAP_HOURS = 48


async def play(channel: str, language: Language, team: Path | None) -> None:
    start_logging(logging.WARNING)
    async with rehearsing(language, team) as rehearsal:
        demo = Demo(rehearsal, channel)
        await demo.begin()
        async for line in _typed_lines():
            if line.lower() in ("q", "quit", "exit"):
                break
            await demo.take(line)
        demo.end()


class Demo:
    def __init__(self, rehearsal: Rehearsal, channel: str) -> None:
        self._rehearsal = rehearsal
        self._stage = rehearsal.stage
        self._platform = rehearsal.platforms[channel]
        self._channel = channel
        self._voice = rehearsal.voice
        self._you = rehearsal.approver
        self._screen = Screen(self._voice)

    async def begin(self) -> None:
        folder, line = self._rehearsal.runs, self._rehearsal.opening_line
        click.echo(self._voice.say("demo.welcome", channel=self._channel, folder=folder))
        click.secho(f"› {line}", bold=True)
        await self.take(line)

    async def take(self, line: str) -> None:
        await self._stage.pass_time(_READING_SECONDS)
        if leap := re.fullmatch(r"\+(\d{0,2})\s*h?", line, re.IGNORECASE):
            hours = min(int(leap[1] or 1), _LONGEST_LEAP_HOURS)
            click.secho(self._voice.say("demo.later", n=hours), fg="yellow")
            await self._stage.pass_time(hours * 3600)
        elif line in self._screen.buttons:
            toast = await self._platform.tap(self._you, *self._screen.buttons[line])
            click.secho(f"💬 {toast}", fg="yellow")
        else:
            last = self._platform.messages(CHATS[self._channel])[-1:]
            prompt = next((message for message in last if message.text.startswith("✏️")), None)
            said = await self._platform.say(self._you, CHATS[self._channel], line, reply_to=prompt)
            await self._stage.settle()
            if self._platform.messages(said.chat)[-1] is said:
                click.secho(self._voice.say("demo.ignored"), dim=True)
        await self._let_things_happen()

    def end(self) -> None:
        task = self._task()
        phases = {
            key: {name: phase[name] for name in ("name", "status", "confirmation") if name in phase}
            for key, phase in task["phases"].items()
        }
        click.secho(self._voice.say("demo.end"), bold=True)
        final = {"taskId": task.get("taskId"), "status": task.get("status"), "phases": phases}
        click.echo(printable_json(final))

    async def _let_things_happen(self) -> None:
        """The bot works on until it meets a gate, or the end."""
        stage = self._stage
        await stage.work()
        await stage.pass_time(_READING_SECONDS)  # which may bring a retry due
        await stage.work()
        self._screen.show_file(self._task())
        self._screen.show_chat(self._platform.messages(CHATS[self._channel]))

    def _task(self) -> dict[str, Any]:
        file = self._rehearsal.task_file()
        return dict(json.loads(file.read_bytes())) if file else {"phases": {}}


async def _typed_lines() -> AsyncIterator[str]:
    """One line at a time, and only when the last has been dealt with."""
    loop, keyboard = asyncio.get_running_loop(), FileIO(sys.stdin.fileno(), closefd=False)

    def read(line: asyncio.Future[str]) -> None:
        loop.call_soon_threadsafe(line.set_result, keyboard.readline().decode(errors="replace"))

    while True:
        click.secho("\n› ", nl=False, bold=True)
        line: asyncio.Future[str] = loop.create_future()
        # A daemon, and not the loop's executor, so that Ctrl-C need not wait for a line.
        threading.Thread(target=read, args=(line,), daemon=True).start()
        typed = await line
        if not (typed and sys.stdin.isatty()):
            click.echo(typed.strip())
        if not typed:
            return
        if typed.strip():
            yield typed.strip()
