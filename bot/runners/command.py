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

from bot.logs import redact
from bot.runners.briefing import INPUT, variables
from bot.runners.keeper import STOP_FILE
from bot.runners.keeper import __file__ as keeper_file
from bot.runners.strays import MARK, end_strays
from handlers.model.work import Exit
from handlers.steps import Launch

_HEAD_START = 0.002  # seconds, for the command, before the next keeper competes with it


class _Keeper:
    """Not an asyncio subprocess: those are killed when the loop closes."""

    def __init__(self) -> None:
        self.line, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", keeper_file],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                start_new_session=True,
            )

    async def carry_out(self, order: Mapping[str, object]) -> Exit:
        reader, writer = await asyncio.open_unix_connection(sock=self.line)
        try:
            writer.write(json.dumps(order).encode() + b"\n")
            report = await reader.readline()
        except ConnectionError:
            report = b""
        finally:
            writer.close()
        asyncio.get_running_loop().run_in_executor(None, self.process.wait)
        return Exit(**json.loads(report)) if report.endswith(b"\n") else Exit("interrupted")


class CommandRunner:
    def __init__(
        self, commands: Mapping[str, tuple[str, ...]], environment: Mapping[str, str]
    ) -> None:
        self._commands = commands
        self._environment = environment
        self._spare: _Keeper | None = None
        self._closed = False

    async def run(self, launch: Launch, papers: Path) -> Exit:
        folder = os.path.dirname(launch.path)
        order = {
            "command": self._commands.get(launch.agent) or [f"agents.{launch.agent}.run"],
            "environment": {**self._environment, **variables(launch, papers), MARK: launch.id},
            "folder": folder,
            "papers": str(papers),
            "input": str(papers / INPUT),
            "log": os.path.join(folder, launch.log_path),
            "timeout": launch.timeout,
        }
        try:
            exit = await self._keeper().carry_out(order)
        except OSError as error:
            exit = Exit("unstarted", str(error))
        if exit.kind != "done":
            await asyncio.to_thread(end_strays, launch.id)
        return replace(exit, about=redact(exit.about), output=redact(exit.output))

    async def abort(self, launch: Launch, papers: Path) -> None:
        await asyncio.to_thread(_ask_to_stop, papers)

    def close(self) -> None:
        self._closed = True
        if self._spare:
            self._spare.line.close()
            self._spare.process.wait()

    def _keeper(self) -> _Keeper:
        """Python takes longer to start than all else between two phases, so it starts ahead."""
        spare, self._spare = self._spare, None
        asyncio.get_running_loop().call_later(_HEAD_START, self._renew_spare)
        return spare if spare and spare.process.poll() is None else _Keeper()

    def _renew_spare(self) -> None:
        with suppress(OSError):  # the next launch will meet it again, and report it
            if self._spare is None and not self._closed:
                self._spare = _Keeper()


def _ask_to_stop(papers: Path) -> None:
    papers.mkdir(parents=True, exist_ok=True)
    (papers / STOP_FILE).touch()
