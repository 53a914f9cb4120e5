import asyncio
import io
import os
import re
import sys

import pytest

from bot.cli import main


class Terminal(io.TextIOBase):
    """One command, on a thread of this process: starting another would take a second each time."""

    encoding = "utf-8"

    def __init__(self, arguments):
        self.output = ""
        self._loop, self._printed = asyncio.get_running_loop(), asyncio.Event()
        self._work = self._loop.run_in_executor(None, self._run, list(map(str, arguments)))
        self._work.add_done_callback(lambda _: self._printed.set())

    def _run(self, arguments):
        sys.stdout = sys.stderr = self
        try:
            main(arguments, "phasegate")
        except SystemExit as end:
            return end.code

    def write(self, text):
        self.output += text
        self._loop.call_soon_threadsafe(self._printed.set)
        return len(text)

    async def shows(self, pattern):
        async with asyncio.timeout(30):
            while not (found := re.search(pattern, self.output, re.DOTALL)):
                assert not self._work.done(), self.output
                self._printed.clear()
                await self._printed.wait()
        return found[found.lastindex or 0]

    async def code(self):
        return await self.shows(r" ([A-Z2-9]{10})\n")

    async def end(self):
        return await asyncio.wait_for(self._work, 30)


@pytest.fixture
def command(office, monkeypatch):
    """Starts a command in the office, with none of the user's own settings."""
    for name in [*os.environ]:
        if re.match("FEISHU|TELEGRAM|PHASEGATE|OPENCLAW|LANG|LC_|.*_proxy", name, re.IGNORECASE):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(office.folder))
    monkeypatch.setenv("PHASEGATE_HOME", str(office.folder / "home"))
    # Whatever a test leaves unsaid, it talks to the simulators.
    monkeypatch.setenv("FEISHU_DOMAIN", office.feishu.url)
    monkeypatch.setenv("TELEGRAM_API_ROOT", office.telegram.url)
    monkeypatch.chdir(office.folder)

    def start(*arguments, typed=""):
        for stream in ("stdout", "stderr"):
            monkeypatch.setattr(sys, stream, getattr(sys, stream))  # to be put back
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        started.append(Terminal(arguments))
        return started[-1]

    started = []
    yield start
    secrets = office.groups["feishu"].bot.secret, office.groups["telegram"].bot.token
    assert not any(secret in each.output for secret in secrets for each in started)
