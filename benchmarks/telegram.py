"""Start, rest and answers: the real process beside the floor, in one run."""

import asyncio
from statistics import median

from benchmarks.bench import AMY, CROWD, GROUPS, ROOT, Bench, compare, configure, timed, write_task


async def floor(bench: Bench) -> None:
    api = f"{bench.telegram.url}/bot{bench.bot.token}"
    async with bench.running(str(ROOT / "benchmarks/floor.py"), api, CROWD) as pid:
        await bench.rest(pid)
        card = await bench.post(CROWD, 0)
        taps = [await timed(bench.telegram.tap(AMY, card, "Approve")) for _ in GROUPS]
        bench.figures["tap → answer (ms)"] = median(taps)


async def phasegate(
    bench: Bench, other_tasks: int = 0, other_files: int = 0, phases: int = 5
) -> None:
    tasks = bench.folder / "tasks"
    configure(bench)
    for n in range(other_tasks):
        write_task(tasks / f"other{n}", "main", 5)
    for n in range(other_files):
        (folder := tasks / f"files{n // 100}").mkdir(exist_ok=True)
        (folder / f"{n}.txt").touch()

    async def card_for(chat: str) -> None:
        write_task(tasks / chat, f"agent{chat}", phases)
        await bench.post(chat, 0)

    async def status_in(chat: str) -> None:
        await bench.telegram.say(AMY, chat, "/status")
        await bench.post(chat, 1)

    async with bench.running("-m", "bot", "run") as pid:
        await bench.rest(pid)
        rounds = {
            "file change → card (ms)": card_for,
            "/status → answer (ms)": status_in,
            "tap → answer (ms)": lambda chat: bench.telegram.tap(
                AMY, bench.telegram.messages(chat)[0], "Approve"
            ),
        }
        for name, action in rounds.items():
            bench.figures[name] = median([await timed(action(chat)) for chat in GROUPS])


SETUPS = {
    "floor": floor,
    "phasegate": phasegate,
    "1,000 tasks": lambda bench: phasegate(bench, other_tasks=1000),
    "100,000 files": lambda bench: phasegate(bench, other_files=100_000),
    "1,000 phases": lambda bench: phasegate(bench, phases=1000),
}
asyncio.run(compare(SETUPS))
