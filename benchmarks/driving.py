"""From one phase's end to the next one's start, and a tap meanwhile, beside a bare spawn."""

import asyncio
import json
import time
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from benchmarks.bench import AMY, GROUPS, Bench, compare, configure, timed, write_task

# Each phase notes when it began and ended, by its own clock.
STAMP = "echo $EPOCHREALTIME >> times"


def command(seconds: float) -> list[str]:
    return ["bash", "-c", f"{STAMP}; sleep {seconds}; {STAMP}" if seconds else f"{STAMP}; {STAMP}"]


async def floor(bench: Bench) -> None:
    for _ in range(100):
        await (await asyncio.create_subprocess_exec(*command(0.05), cwd=bench.folder)).wait()
    _note_gaps(bench, [bench.folder])


async def driven(bench: Bench, tasks: int, phases: int, seconds: float) -> None:
    agents = [{"id": "main", "run": command(seconds)}, *({"id": f"agent{c}"} for c in GROUPS)]
    configure(bench, agents={"list": agents})
    for chat in GROUPS:
        write_task(bench.folder / "tasks" / chat, f"agent{chat}", 5)
    folders = [bench.folder / "tasks" / f"driven{n}" for n in range(tasks)]

    async with bench.running("-m", "bot", "run", times=1):
        cards = [await bench.post(chat, 0) for chat in GROUPS]
        taps = [await timed(bench.telegram.tap(AMY, card, "Approve")) for card in cards[:10]]
        bench.figures["tap when idle (ms)"] = median(taps)
        began = time.perf_counter()
        for folder in folders:
            steps = {f"phase{n}": {"name": f"Step {n}"} for n in range(phases)}
            task = {"taskId": folder.name, "driver": "phasegate", "phases": steps}
            folder.mkdir()
            (folder / "task-progress.json").write_text(json.dumps(task))
        taps = [await timed(bench.telegram.tap(AMY, card, "Approve")) for card in cards[10:]]
        bench.figures["tap meanwhile (ms)"] = median(taps)
        bench.figures["slowest of those 20 (ms)"] = max(taps)
        for folder in folders:
            while len(_times(folder)) < 2 * phases:  # noqa: ASYNC110
                await asyncio.sleep(0.2)
        bench.figures["all done (s)"] = time.perf_counter() - began
    _note_gaps(bench, folders)


def _times(folder: Path) -> list[float]:
    file = folder / "times"
    return [float(line) for line in file.read_text().split()] if file.exists() else []


def _note_gaps(bench: Bench, folders: list[Path]) -> None:
    gaps = [
        1000 * (start - end)
        for times in map(_times, folders)
        for end, start in zip(times[1::2], times[2::2], strict=False)
    ]
    bench.figures["end → next start (ms)"] = median(gaps)
    bench.figures["95th percentile (ms)"] = quantiles(gaps, n=20)[-1]


SETUPS = {
    "floor": floor,
    "50 phases of 0.1 s": partial(driven, tasks=1, phases=50, seconds=0.1),
    "1,000 of 0.1 s": partial(driven, tasks=1, phases=1000, seconds=0.1),
    "1,000 of no time": partial(driven, tasks=1, phases=1000, seconds=0),
    "100 tasks, 5 of 2 s": partial(driven, tasks=100, phases=5, seconds=2),
}
if __name__ == "__main__":
    asyncio.run(compare(SETUPS))
