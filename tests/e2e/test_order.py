"""What goes first when the ledger or a file is slow, and what must not."""

import asyncio
import os
import threading

from bot.taskfiles import reviewer
from handlers.events import Delivered, Message
from tests.desk import ASKS, driven
from tests.office import case, crew


async def test_a_reply_does_not_pass_the_delivery_of_its_card(office, monkeypatch):
    await office.open("feishu")
    group, engine = office.groups["feishu"], office.app.engine
    storing, may_go_on, in_line, busy = engine.storing, threading.Event(), asyncio.Event(), []

    def behind_slow_work(events, *more, **how):
        if Delivered in map(type, events) and not busy:
            held = engine.ask(lambda _: may_go_on.wait(60))
            busy.append(asyncio.create_task(held, eager_start=True))
            in_line.set()
        elif Message in map(type, events):
            asyncio.get_running_loop().call_soon(may_go_on.set)
        return storing(events, *more, **how)

    monkeypatch.setattr(engine, "storing", behind_slow_work)
    office.write(case("gate-next"))
    await in_line.wait()
    await group.say("跳过", reply_to=group.cards[0])
    assert office.confirmation()["status"] == "skipped"


async def test_an_old_copy_that_looks_untouched_is_written_again(office, monkeypatch):
    await office.open("telegram", agents=crew(main="true"))
    write_edits, writes = reviewer.write_edits, []

    def undone_five_times(reading, edits):
        os.link(office.path, kept := office.path.with_name("kept"))
        writes.append(write_edits(reading, edits))
        kept.replace(office.path) if len(writes) <= 5 else kept.unlink()
        return writes[-1]

    monkeypatch.setattr(reviewer, "write_edits", undone_five_times)
    await office.put(driven(ASKS, agentId="main"))
    assert office.confirmation("p1")["status"] == "pending"


async def test_a_read_that_hangs_holds_up_no_other_task(office, monkeypatch):
    await office.open("telegram")
    read_task, hangs, may_go_on = reviewer.read_task, threading.Event(), threading.Event()

    def slowly(path, *more):
        if "remote" in path:
            hangs.set()
            may_go_on.wait(60)
        return read_task(path, *more)

    monkeypatch.setattr(reviewer, "read_task", slowly)
    office.write(case("gate-next"), office.tasks / "remote/task-progress.json")
    await asyncio.to_thread(hangs.wait)
    office.write(case("gate-next"))
    try:
        assert len(await office.telegram.until(lambda: office.groups["telegram"].cards)) == 1
    finally:
        may_go_on.set()
