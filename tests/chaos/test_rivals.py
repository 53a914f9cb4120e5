"""Decisions arrive while another program rewrites the task file as fast as it can."""

import asyncio
import shutil
import sys
from asyncio.subprocess import PIPE

import pytest

from tests.chaos import rival
from tests.chaos.form import sized
from tests.desk import CRITICAL, task
from tests.office import AMY

NO_JQ = pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")


@pytest.mark.parametrize(
    "way", [pytest.param("jq", marks=NO_JQ), "rename", "rewrite", "hold_open", "stale_copy"]
)
async def test_every_decision_ends_up_in_the_file(office, way, record_property):
    await office.open("telegram")
    group, rounds, phases = office.groups["telegram"], sized(1, 100), 10
    updates = overwritten = 0
    for number in range(rounds):
        document = task(*[CRITICAL] * phases, executionMode="parallel", count=0)
        office.path = office.tasks / str(number) / "task-progress.json"
        await office.put(document)
        writer = await asyncio.create_subprocess_exec(
            sys.executable, rival.__file__, way, cwd=office.path.parent, stdout=PIPE
        )
        await writer.stdout.readline()
        meant = {}
        for card, key in zip(group.cards, document["phases"], strict=True):
            label, meant[key] = ("跳过", "skipped") if len(meant) % 3 else ("确认", "approved")
            assert f"已{label}" in await office.telegram.tap(AMY, card, label)
            await asyncio.sleep(0.03)  # spreads the taps over the rival's work
        (office.path.parent / "stop").touch()
        made = int((await writer.communicate())[0])
        await office.settle()

        assert {key: office.confirmation(key).get("status") for key in meant} == meant
        assert group.cards == []
        updates, overwritten = updates + made, overwritten + made - office.file["count"]

    if sys.platform == "linux":  # where two races in a row must be lost to bury an update
        assert overwritten <= 1 + updates // 2000
    record_property("decisions", rounds * phases)
    record_property("the rival's updates", updates)
    record_property("of them overwritten", overwritten)


async def test_a_program_that_never_closes_the_file_holds_up_no_decision(office):
    await office.open("telegram")
    await office.put(task(CRITICAL))
    with office.path.open("r+"):
        await office.groups["telegram"].tap(await office.groups["telegram"].card())
        assert office.confirmation("p1")["status"] == "approved"
