"""Commands that note the time by their own clock, so that no watcher's delay is counted."""

import asyncio
import subprocess
from pathlib import Path

from benchmarks.platforms import PATIENCE

_FILE = "stamps"
_STAMP = "echo $EPOCHREALTIME >>"


def write_command(folder: Path) -> Path:
    """A script that leaves a stamp in this folder."""
    (script := folder / "command").write_text(f"#!/bin/bash\n{_STAMP} '{folder / _FILE}'\n")
    script.chmod(0o755)
    return script


def phase_command(seconds: float) -> list[str]:
    """Stamps its start and its end in the folder where it runs."""
    work = f"sleep {seconds}" if seconds else ":"
    return ["bash", "-c", f"{_STAMP} {_FILE}; {work}; {_STAMP} {_FILE}"]


def spawn_phases(folder: Path, phases: int, seconds: float) -> None:
    """The floor of driving: one spawn after another."""
    for _ in range(phases):
        subprocess.run(phase_command(seconds), cwd=folder, check=True)


def stamps(folder: Path) -> list[float]:
    file = folder / _FILE
    return [float(line) for line in file.read_text().split()] if file.exists() else []


async def stamp_number(folder: Path, number: int) -> float:
    """Waits for it, as long as stamps keep coming. The first is number 1."""
    loop, count = asyncio.get_running_loop(), 0
    async with asyncio.timeout(PATIENCE) as patience:
        while len(found := stamps(folder)) < number:
            if len(found) > count:
                count = len(found)
                patience.reschedule(loop.time() + PATIENCE)
            await asyncio.sleep(0.1)
    return found[number - 1]


def gaps(folder: Path) -> list[float]:
    """Milliseconds from each phase's end to the next one's start."""
    times = stamps(folder)
    return [1000 * (start - end) for end, start in zip(times[1::2], times[2::2], strict=False)]
