import asyncio
import threading
from contextlib import closing

import pytest

from bot.ledger.turns import Turns


@pytest.fixture
async def busy():
    """Turns, the task that has the ledger, what ends its work, and a record of all work."""
    begun, may_end, done = threading.Event(), threading.Event(), []

    def slow():
        begun.set()
        may_end.wait(60)
        done.append("slow")

    with closing(Turns()) as turns:
        holder = asyncio.create_task(turns.in_line(slow))
        await asyncio.to_thread(begun.wait)
        yield turns, holder, may_end.set, done
        may_end.set()


async def test_a_tap_passes_the_line(busy):
    turns, _, end, done = busy
    both = asyncio.gather(
        turns.in_line(lambda: done.append("review")), turns.first(lambda: done.append("tap"))
    )
    await asyncio.sleep(0)
    end()
    await both
    assert done == ["slow", "tap", "review"]


async def test_work_whose_caller_has_gone_keeps_its_turn(busy):
    turns, holder, end, done = busy
    holder.cancel()
    await asyncio.wait([holder])
    tap = asyncio.create_task(turns.first(lambda: done.append("tap")))
    await asyncio.sleep(0)
    end()
    await tap
    assert done == ["slow", "tap"]
