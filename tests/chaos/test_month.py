"""Thirty days of scheduled tasks, in one process with a fast clock."""

import asyncio
import json
import os
import random
import sqlite3
import sys
from asyncio.subprocess import PIPE
from contextlib import closing

import psutil
import pytest

from bot.home import Home
from tests.chaos.form import sized
from tests.desk import ASKS, CRITICAL, FREE, STAFF, Desk, driven, task
from tests.office import AMY, HOUR, ROOT, Office, crew

RUNS_A_DAY = sized(2, 24)
WORKING_TABLES = ("runs", "run_tags", "posts", "marks", "alarms", "chatter", "outbox")


@pytest.fixture
async def office(tmp_path):
    """The simulators' clock is not hurried, so their rate limits are off."""
    async with Office(tmp_path, rate_limits=False) as office:
        office.furnish()
        yield office


def readings(office, pid):
    process = psutil.Process(pid)
    with closing(sqlite3.connect(office.folder / "home/ledger.sqlite3")) as db:
        rows = {t: db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in WORKING_TABLES}
    return {
        "memory (MiB)": round(process.memory_info().rss / 2**20, 1),
        "open files": process.num_fds(),
        "threads": process.num_threads(),
        **{f"rows in {table}": number for table, number in rows.items()},
    }


async def test_a_month_leaves_nothing_behind_but_the_audit_trail(office, record_property):
    (office.folder / "plans").mkdir()
    schedule = {"plan": "report", "cron": f"0 */{24 // RUNS_A_DAY} * * *"}
    waits = {"confirmationTimeout": 300_000, "fallbackTimeout": 600_000}
    office.configure(
        *office.groups,
        plans="plans",
        schedules=[schedule],
        agents=crew(main="true"),
        timezone="UTC",
    )
    plan = task(FREE, ASKS, FREE, userPreferences=waits)
    (office.folder / "plans/report.json").write_text(json.dumps(plan))
    with (office.folder / "log").open("w") as log:
        bot = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "tests.chaos.hurried"),
            cwd=office.folder,
            env={"PHASEGATE_HOME": "home", "PYTHONPATH": str(ROOT), "PATH": os.defpath},
            stdin=PIPE,
            stdout=PIPE,
            stderr=log,
        )

    async def wait(seconds):
        bot.stdin.write(f"{seconds}\n".encode())
        return float(await asyncio.wait_for(bot.stdout.readline(), 60))

    chance, period, meant, by_day = random.Random(1), 24 * HOUR // RUNS_A_DAY, [], {}
    try:
        for day in range(1, 31):
            for _ in range(RUNS_A_DAY):
                await wait(period - await wait(0) % period + 1)
                group = chance.choice(list(office.groups.values()))
                card = [
                    card for card in group.posts[-5:] if card.buttons and "Step 2" in card.text
                ][-1]
                meant.append(chance.choice(["approved amy"] * 8 + ["skipped amy", "approved auto"]))
                if meant[-1] == "approved auto":
                    await wait(750)
                else:
                    await group.platform.tap(AMY, card, "跳过" if "skip" in meant[-1] else "确认")
            await wait(0)
            by_day[day] = readings(office, bot.pid)
    finally:
        bot.kill()
        await bot.wait()

    with closing(Home(office.folder / "home").read_ledger()) as ledger:
        trail = [request.decision for request in ledger.audit_trail() if request.asked]
    assert [f"{decision.status} {decision.by}" for decision in trail] == meant
    assert "Traceback" not in (office.folder / "log").read_text()
    record_property("runs, each with its decision on record", len(meant))
    for name, last in by_day[30].items():
        record_property(f"{name} on days 1, 16 and 30", (by_day[1][name], by_day[16][name], last))
        # Whatever a run leaves behind would nearly double from day 16, when forgetting has begun.
        assert last <= by_day[16][name] * (1.05 if "memory" in name else 1.2) + 3, name


def test_what_still_waits_or_runs_is_never_forgotten():
    desk = Desk(driven(FREE, CRITICAL), agents=STAFF)
    desk.end("p1")
    [card], [progress] = desk.cards, desk.chat[:1]
    desk.restart(down=30 * 24 * HOUR)
    desk.wait(1)
    shown = len(desk.chat)
    desk.say("确认", reply_to=card)
    assert desk.started == ["p1", "p2"]
    assert [each for each in desk.chat[shown:] if each.card.title == progress.card.title] == []
