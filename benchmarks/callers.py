"""Scripts that wait for a person: their start, their return, and a tap beside 1,000 of them."""

import asyncio
import json
import os
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from statistics import median

import aiohttp

from benchmarks.bench import AMY, GROUPS, ROOT, Bench, compare, configure, timed, write_task


async def spawn(bench: Bench, *arguments: str) -> Process:
    variables = {"PHASEGATE_HOME": "home", "PYTHONPATH": str(ROOT), "PATH": os.defpath}
    return await asyncio.create_subprocess_exec(
        sys.executable, *arguments, cwd=bench.folder, env=variables, stdout=PIPE, stderr=DEVNULL
    )


async def to_its_end(bench: Bench, *arguments: str) -> None:
    await (await spawn(bench, *arguments)).wait()


async def floor(bench: Bench) -> None:
    """A Python that does nothing."""
    start = median([await timed(to_its_end(bench, "-c", "")) for _ in GROUPS])
    bench.figures = {"ask: start → card (ms)": start, "wait: start → exit, if cleared (ms)": start}


async def crowd(bench: Bench, session: aiohttp.ClientSession, size: int) -> list[asyncio.Task]:
    address = json.loads((bench.folder / "home/api.json").read_text())
    session.headers["Authorization"] = f"Bearer {address['token']}"
    waiters = []
    for number in range(size):
        question = {"title": f"Question {number}", "agentId": "main"}
        asked = await (await session.post(f"{address['url']}/v1/asks", json=question)).json()
        poll = session.get(f"{address['url']}/v1/asks/{asked['id']}?wait=300")
        waiters.append(asyncio.ensure_future(poll))
    return waiters


async def phasegate(bench: Bench, waiting: int = 0) -> None:
    configure(bench)
    samples: dict[str, list[float]] = {}

    async def decide(name: str, chat: str, number: int, process: Process) -> None:
        card = await bench.post(chat, number)
        await asyncio.sleep(0.4)
        began = time.perf_counter()
        await bench.telegram.tap(AMY, card, "Approve")
        samples.setdefault("tap → answer (ms)", []).append(1000 * (time.perf_counter() - began))
        assert await process.wait() == 0
        samples.setdefault(f"{name}: tap → exit (ms)", []).append(
            1000 * (time.perf_counter() - began)
        )

    async with (
        bench.running("-m", "bot", "run", times=1),
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session,
    ):
        bench.figures.clear()
        await to_its_end(bench, "-m", "bot", "notify", "Ready")
        waiters = await crowd(bench, session, waiting)
        for chat in GROUPS:
            began = time.perf_counter()
            process = await spawn(bench, "-m", "bot", "ask", "Ship?", "--agent", f"agent{chat}")
            await bench.post(chat, 0)
            samples.setdefault("ask: start → card (ms)", []).append(
                1000 * (time.perf_counter() - began)
            )
            await decide("ask", chat, 0, process)
        for chat in GROUPS:
            write_task(bench.folder / "tasks" / chat, f"agent{chat}", 5)
            wait = ("-m", "bot", "wait", f"tasks/{chat}", "phase0")
            await decide("wait", chat, 1, await spawn(bench, *wait))
            cleared = await timed(to_its_end(bench, *wait))
            samples.setdefault("wait: start → exit, if cleared (ms)", []).append(cleared)
        assert not any(waiter.done() for waiter in waiters)
        for waiter in waiters:
            waiter.cancel()
    bench.figures |= {name: median(each) for name, each in sorted(samples.items())}


SETUPS = {
    "floor": floor,
    "phasegate": phasegate,
    "1,000 callers waiting": lambda bench: phasegate(bench, waiting=1000),
}
asyncio.run(compare(SETUPS))
