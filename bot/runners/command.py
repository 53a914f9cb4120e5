"""Running a phase as the command that its agent has under `run`."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bot.backoff import delays
from bot.logs import redact
from bot.plans import Plans
from bot.runners.briefing import INPUT, ask_to_stop, variables
from bot.runners.keeper import __file__ as keeper_file
from bot.runners.strays import MARK, end_strays
from bot.settings.load import Settings
from handlers.model.work import Exit
from handlers.steps import Launch


class _Keepers:
    """The process that forks them. It ends with the bot, and they do not."""

    def __init__(self) -> None:
        self._line, theirs = socket.socketpair()
        self._line.setblocking(False)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", keeper_file],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def carry_out(self, order: Mapping[str, object]) -> Exit:
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_unix_connection(sock=ours)
        try:
            with theirs:
                await self._hand_over(theirs)
            writer.write(json.dumps(order).encode() + b"\n")
            report = await reader.readline()
        except ConnectionError:
            report = b""
        finally:
            writer.close()
        return Exit(**json.loads(report)) if report.endswith(b"\n") else Exit("interrupted")

    def close(self) -> None:
        self._line.close()
        self._process.wait()

    async def _hand_over(self, line: socket.socket) -> None:
        for wait in delays(0.005, 1):
            with suppress(BlockingIOError):  # hundreds are ahead of it
                socket.send_fds(self._line, [b"."], [line.fileno()])
                return
            await asyncio.sleep(wait)


class CommandRunner:
    def __init__(self, settings: Settings, plans: Plans) -> None:
        self._commands = settings.commands
        self._plans = plans
        self._environment = settings.child_environment | {"PHASEGATE_HOME": str(settings.home)}
        self._keepers = _Keepers() if self._commands else None

    async def run(self, launch: Launch, papers: Path) -> Exit:
        folder = os.path.dirname(launch.path)
        command = self._commands.get(launch.agent) or (f"agents.{launch.agent}.run",)
        if launch.workflow:
            command = await asyncio.to_thread(self._plans.workflow_command, launch)
        order = {
            "command": command,
            "environment": {**self._environment, **variables(launch, papers), MARK: launch.id},
            "folder": folder,
            "papers": str(papers),
            "input": str(papers / INPUT),
            "log": os.path.join(folder, launch.log_path),
            "timeout": launch.timeout,
        }
        try:
            if not (self._keepers and self._keepers.alive):
                self.close()
                self._keepers = _Keepers()
            exit = await self._keepers.carry_out(order)
        except OSError as error:
            exit = Exit("unstarted", str(error))
        if exit.kind != "done":
            await asyncio.to_thread(end_strays, launch.id, papers)
        return replace(exit, about=redact(exit.about), output=redact(exit.output))

    async def abort(self, launch: Launch, papers: Path) -> None:
        await asyncio.to_thread(ask_to_stop, papers)

    def close(self) -> None:
        if self._keepers:
            self._keepers.close()
