"""`phasegate demo`: you sit in a simulated group, as its approver."""

import asyncio
import json
import logging
import re
import sys
import threading
from collections.abc import AsyncIterator
from datetime import UTC
from importlib.resources import files
from io import FileIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from bot.demo import agent
from bot.demo.screen import Screen
from bot.demo.stage import Stage
from bot.logs import start_logging
from bot.sandbox.chat import Person
from bot.sandbox.simulator import Simulator
from cards.wording import Language, Voice

_GROUPS = {"feishu": "oc_shop", "telegram": "-1001"}
_READING_SECONDS, _PHASE_SECONDS = 5, 40
_LONGEST_LEAP_HOURS = 48


async def play(channel: str, language: Language) -> None:
    start_logging(logging.WARNING)
    with TemporaryDirectory(prefix="phasegate-demo-") as folder:
        async with Stage(Path(folder)) as stage:
            demo = Demo(stage, channel, language)
            await demo.begin()
            async for line in _typed_lines():
                if line.lower() in ("q", "quit", "exit"):
                    break
                await demo.take(line)
            demo.end()


class Demo:
    def __init__(self, stage: Stage, channel: str, language: Language) -> None:
        self._stage = stage
        self._platform: Simulator = stage.feishu if channel == "feishu" else stage.telegram
        self._channel = channel
        self._voice = Voice(language, UTC)
        self._you = Person(self._voice.say("demo.you"), 7001)
        self._file = stage.folder / "shop" / "task-progress.json"
        self._screen = Screen(self._voice)

    async def begin(self) -> None:
        self._file.parent.mkdir()
        self._file.write_bytes(files("bot.demo").joinpath("sample.json").read_bytes())
        (self._stage.folder / "phasegate.json5").write_text(json.dumps(self._config()))
        click.echo(self._voice.say("demo.welcome", channel=self._channel, file=self._file))
        self._screen.show_file(self._task())
        await self._stage.start_bot({})
        await self._stage.listening()
        await self._let_things_happen()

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
            said = await self._platform.say(self._you, _GROUPS[self._channel], line)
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
        final = {"taskId": task["taskId"], "status": task["status"], "phases": phases}
        click.echo(json.dumps(final, ensure_ascii=False, indent=2))

    async def _let_things_happen(self) -> None:
        """The agent works on until it meets a gate, or the end."""
        await self._show()
        while key := agent.start_next_phase(self._file):
            name = self._task()["phases"][key]["name"]
            click.secho(self._voice.say("demo.working", phase=name), fg="green")
            await self._stage.settle()
            await self._stage.pass_time(_PHASE_SECONDS)
            agent.finish_phase(self._file, key)
            await self._show()

    async def _show(self) -> None:
        await self._stage.settle()
        self._screen.show_file(self._task())
        self._screen.show_chat(self._platform.messages(_GROUPS[self._channel]))

    def _task(self) -> dict[str, Any]:
        return dict(json.loads(self._file.read_bytes()))

    def _config(self) -> dict[str, Any]:
        feishu, telegram = self._stage.feishu, self._stage.telegram
        app, bot = feishu.add_app("phasegate"), telegram.add_bot("phasegate_bot", privacy=False)
        feishu.add_group(_GROUPS["feishu"], app)
        telegram.add_group(_GROUPS["telegram"], bot)
        accounts = {
            "feishu": {"appId": app.app_id, "appSecret": app.secret, "domain": feishu.url},
            "telegram": {"botToken": bot.token, "apiRoot": telegram.url},
        }
        return {
            "channels": {name: keys | {"chats": _GROUPS[name]} for name, keys in accounts.items()},
            "agents": {
                "list": [{"id": name} for name in ("main", "analyst", "writer", "operator")]
            },
            "approvers": {self._you.name: {"feishu": self._you.union_id, "telegram": 7001}},
            "tasks": "shop",
            "language": self._voice.language,
        }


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
