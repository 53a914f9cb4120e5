"""What the benchmarks share: a real process on the Telegram simulator. Linux only."""

import asyncio
import json
import os
import sys
import time
from asyncio.subprocess import DEVNULL
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bot.sandbox.chat import ChatMessage, Person
from bot.sandbox.telegram.simulator import TelegramSimulator
from cards.render.terminal import table

ROOT = Path(__file__).parents[1]
AMY = Person("Amy", 7001)
# A group for each round, so that the bot's pacing of one chat is not what is measured.
GROUPS = [f"-100{n}" for n in range(1, 31)]
CROWD = "-100999"
STARTS, IDLE_SECONDS, PAUSE = 5, 10, 0.15

Figures = dict[str, float]


class Bench:
    def __init__(self, telegram: TelegramSimulator, folder: Path) -> None:
        self.telegram, self.folder = telegram, folder
        self.bot = telegram.add_bot("bench_bot", privacy=False)
        for chat in (*GROUPS, CROWD):
            telegram.add_group(chat, self.bot)
        self.figures: Figures = {}

    @asynccontextmanager
    async def running(self, *arguments: str, times: int = STARTS) -> AsyncIterator[int]:
        """Start the program several times, and leave the last one running."""
        starts = []
        variables = {"PHASEGATE_HOME": "home", "PYTHONPATH": str(ROOT), "PATH": os.defpath}
        for left in reversed(range(times)):
            began = time.perf_counter()
            process = await asyncio.create_subprocess_exec(
                sys.executable, *arguments, cwd=self.folder, env=variables, stderr=DEVNULL
            )
            try:
                await self.telegram.until(lambda: self.telegram.listening(self.bot), 60)
                starts.append(time.perf_counter() - began)
                if not left:
                    self.figures["start → listening (ms)"] = 1000 * median(starts)
                    yield process.pid
            finally:
                process.terminate()
                await process.wait()
                await self.telegram.until(lambda: not self.telegram.listening(self.bot))

    async def rest(self, pid: int) -> None:
        """Wait for the work of starting to end, then measure the idle process."""
        busy = _cpu_seconds(pid)
        while True:
            await asyncio.sleep(1)
            before, busy = busy, _cpu_seconds(pid)
            if busy - before < 0.1:
                break
        await asyncio.sleep(IDLE_SECONDS)
        self.figures["idle CPU (% of a core)"] = 100 * (_cpu_seconds(pid) - busy) / IDLE_SECONDS
        self.figures["idle memory (MiB)"] = _memory_mib(pid)

    async def post(self, chat: str, number: int) -> ChatMessage:
        def posts() -> list[ChatMessage]:
            return [message for message in self.telegram.messages(chat) if message.from_bot]

        return (await self.telegram.until(lambda: posts()[number:]))[0]


def configure(bench: Bench, **more: object) -> None:
    def binding(chat: str) -> dict:
        match = {"channel": "telegram", "peer": {"kind": "group", "id": chat}}
        return {"agentId": f"agent{chat}", "match": match}

    account = {"botToken": bench.bot.token, "apiRoot": bench.telegram.url, "chats": CROWD}
    config = {
        "channels": {"telegram": account},
        "bindings": list(map(binding, GROUPS)),
        "approvers": {"amy": {"telegram": AMY.number}},
        "tasks": "tasks",
        "language": "en",
    }
    (bench.folder / "tasks").mkdir()
    (bench.folder / "phasegate.json5").write_text(json.dumps(config | more))


def write_task(folder: Path, agent: str, phases: int) -> None:
    steps = {f"phase{n}": {"name": f"Step {n}", "critical": True} for n in range(phases)}
    folder.mkdir()
    task = {"taskId": folder.name, "agentId": agent, "phases": steps}
    (folder / "task-progress.json").write_text(json.dumps(task))


async def timed(action: Awaitable[object]) -> float:
    await asyncio.sleep(PAUSE)
    began = time.perf_counter()
    await action
    return 1000 * (time.perf_counter() - began)


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _memory_mib(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


async def compare(setups: dict[str, Callable[[Bench], Awaitable[None]]]) -> None:
    """Print the figures of each setup, and their ratios to those of the one named floor."""
    results: dict[str, Figures] = {}
    for name, setup in setups.items():
        with TemporaryDirectory() as folder:
            async with TelegramSimulator(rate_limits=False) as telegram:
                await setup(bench := Bench(telegram, Path(folder)))
        results[name] = bench.figures

    def cell(figures: Figures, measure: str) -> str | None:
        value, base = figures.get(measure), results["floor"].get(measure)
        ratio = (
            f" ({value / base:.1f}×)" if value and base and figures is not results["floor"] else ""
        )
        return None if value is None else f"{value:.1f}{ratio}"

    measures = dict.fromkeys(m for figures in reversed(results.values()) for m in figures)
    rows = ([m, *(cell(figures, m) for figures in results.values())] for m in measures)
    print(table(("", *results), rows))
