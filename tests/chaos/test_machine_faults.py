"""The bot's own machine fails. Each fault ends in recovery or a message, never in an approval."""

import asyncio
import random
import resource
import shutil
from collections import Counter
from datetime import timedelta

import pytest

from bot.errors import UserError
from handlers.events import Stalled, Tick
from tests.chaos.form import sized
from tests.desk import ASKS, CRITICAL, Desk, task
from tests.office import AMY, HOUR, finish

PAGE_BYTES = 4096


@pytest.mark.parametrize("leap", [9 * HOUR, -9 * HOUR], ids=["asleep", "set back"])
async def test_a_leap_of_the_clock_is_not_silence(group, leap):
    office = group.office
    await office.put(task(ASKS))
    card = await group.card()
    await office.pass_time(HOUR / 2)
    office.clock.move(leap)
    await office.pass_time(HOUR / 4)
    assert group.posts == [card]
    await office.pass_time(HOUR / 2)
    assert [post.reply_to for post in group.posts[1:]] == [card.id], "one reminder, on time"
    await group.tap(card, "跳过")
    assert office.confirmation("p1")["status"] == "skipped"


def test_a_tap_that_could_not_be_stored_gets_in_ahead_of_the_deadline():
    desk = Desk(task(ASKS))
    desk.wait(2 * HOUR - 10)
    failed_at, desk.now = desk.now, desk.now + timedelta(seconds=30)
    desk.handle(Stalled(failed_at))
    desk.handle(Tick())
    desk.tap(desk.cards[0], "Skip")
    assert desk.status() == "skipped"


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_a_full_disk_is_told_to_the_chat_and_costs_no_decision(office, phasegate, channel):
    group, platform = office.groups[channel], office.groups[channel].platform
    office.configure(channel)
    office.write(task(CRITICAL))
    bot = await phasegate("run")
    card = await group.card()
    await platform.until(lambda: platform.listening(group.bot))

    def let_files_grow_to(size):
        resource.prlimit(bot.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    let_files_grow_to(0)
    tapping = asyncio.create_task(platform.tap(AMY, card, "跳过"))
    await group.post("存不了决定")
    if channel == "feishu":  # it never sends a tap again, so the person must
        assert "请再点一次" in await tapping
    assert office.confirmation("p1").get("status") != "skipped"
    let_files_grow_to(resource.RLIM_INFINITY)
    toast = await (platform.tap(AMY, card, "跳过") if channel == "feishu" else tapping)
    assert "已跳过" in toast
    await group.post("任务完成")
    bot.terminate()
    code, _, log = await finish(bot)
    assert (code, office.confirmation("p1")["status"]) == (0, "skipped")
    assert (len(group.said("存不了决定")), "has space" in log, "Traceback" in log) == (
        1,
        True,
        False,
    )


async def test_a_damaged_ledger_is_reported_or_does_no_harm(office, record_property):
    """One page at a time is overwritten, in a ledger with a skip, an approval and an open card."""
    await office.open("feishu")
    group, chance, outcomes = office.groups["feishu"], random.Random(1), Counter()
    await office.put(task(ASKS, CRITICAL, CRITICAL, executionMode="parallel"))
    skipped, approved, waiting = group.cards
    await group.tap(skipped, "跳过")
    await group.tap(approved, "确认")
    await office.stop_bot()
    home, buttons, document = office.folder / "home", waiting.buttons, office.file
    sound = (home / "ledger.sqlite3").read_bytes()
    pages = range(len(sound) // PAGE_BYTES)

    for page in sized(chance.sample(pages, 8), pages):
        shutil.rmtree(home)
        home.mkdir()
        damaged = bytearray(sound)
        damaged[page * PAGE_BYTES : (page + 1) * PAGE_BYTES] = chance.randbytes(PAGE_BYTES)
        (home / "ledger.sqlite3").write_bytes(damaged)
        office.write(document)
        office.clock.move(5)  # a new bot does not know the last one's pace
        alerts = len(group.said("已损坏"))

        async def decide():
            await office.start()
            if "已跳过" in await group.tap(waiting, buttons[1]):
                assert office.confirmation("p3")["status"] == "skipped"
                return "not needed: the next decision was stored"
            return await alerted()

        async def alerted(before=alerts):
            await office.feishu.until(lambda: group.said("已损坏")[before:], 30)
            return "told to the chat"

        races = [asyncio.create_task(decide()), asyncio.create_task(alerted())]
        done, _ = await asyncio.wait(races, return_when=asyncio.FIRST_COMPLETED)
        try:
            outcomes[done.pop().result()] += 1
        except UserError as error:
            outcomes["refused at the start"] += "is damaged" in str(error)
        for race in races:
            race.cancel()
        await asyncio.wait(races)
        await office.stop_bot()
        statuses = [office.confirmation(key)["status"] for key in document["phases"]]
        assert statuses in (["skipped", "approved", last] for last in ("pending", "skipped"))

    assert outcomes.total() == sized(8, len(pages))
    for outcome, times in outcomes.items():
        record_property(outcome, times)
