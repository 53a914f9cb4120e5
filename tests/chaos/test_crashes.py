"""`kill -9` of the real process at random moments, while people decide on both platforms."""

import asyncio
import json
import random
import re
from collections import Counter
from contextlib import closing
from itertools import count

import pytest

from bot.home import Home
from tests.chaos.form import sized
from tests.office import AMY, Office, finish

AGENTS = [f"agent{n}" for n in range(8)]  # each with a group on either platform, and one live task
PHASES = ("p1", "p2", "p3")
WORDS = {"approved": "确认", "skipped": "跳过"}
# A folder is the lock: mkdir fails while another copy of the phase runs.
WORK = """
mkdir "$PHASEGATE_PHASE.lock" || echo "$PHASEGATE_PHASE" >> overlaps
echo "$PHASEGATE_PHASE" >> ran; sleep 0.1; rmdir "$PHASEGATE_PHASE.lock"
"""


@pytest.fixture
async def office(tmp_path):
    """A bot that is killed forgets its pace, so the rate limits are off."""
    async with Office(tmp_path, rate_limits=False) as office:
        office.furnish()
        yield office


class Traffic:
    """Keeps tasks coming, and answers their cards. It remembers what it meant, and was told."""

    def __init__(self, office, chance):
        self.office, self.chance = office, chance
        self.meant = {}  # (task file, phase) → approved or skipped
        self.acknowledged = set()
        self.codes = {}  # every request that a file has shown → (task file, phase)
        self.counts = Counter()
        self.files = []
        self._groups, self._live, self._numbers = {}, {}, count()
        self._seat_agents()

    def _seat_agents(self):
        bindings = []
        for number, agent in enumerate(AGENTS):
            chats = {"feishu": f"oc_{agent}", "telegram": f"-1002{number}"}
            for name, chat in chats.items():
                group = self._groups[agent, name] = self.office.groups[name].at(chat)
                group.platform.add_group(chat, group.bot)
                peer = {"kind": "group", "id": chat}
                bindings.append({"agentId": agent, "match": {"channel": name, "peer": peer}})
        agents = {"list": [{"id": agent, "run": ["sh", "-c", WORK]} for agent in AGENTS]}
        self.office.configure("feishu", "telegram", agents=agents, bindings=bindings)

    async def flow(self, more_tasks=True):
        await asyncio.gather(*(self._serve(agent, more_tasks) for agent in AGENTS))

    async def _serve(self, agent, more_tasks):
        while True:
            await asyncio.sleep(self.chance.uniform(0, 0.15))
            path = self._live.get(agent)
            task = path and json.loads(path.read_bytes())  # a torn file fails here
            if task and task.get("status") != "completed":
                await self._answer(agent, path, task)
            elif more_tasks:
                self._begin_task(agent)
            else:
                return

    def _begin_task(self, agent):
        name = f"t{next(self._numbers)}"
        phases = {key: {"name": key, "critical": True} for key in PHASES}
        path = self._live[agent] = self.office.tasks / name / "task-progress.json"
        task = {"taskId": name, "agentId": agent, "driver": "phasegate", "phases": phases}
        self.office.write(task, path)
        self.files.append(path)

    async def _answer(self, agent, path, task):
        asked = [(k, p["confirmation"]) for k, p in task["phases"].items() if "confirmation" in p]
        if not asked:
            return
        key, code = asked[-1][0], asked[-1][1]["id"]
        self.codes[code] = phase = path, key
        group = self._groups[agent, self.chance.choice(["feishu", "telegram"])]
        cards = [card for card in group.posts[-12:] if code in card.text and card.buttons]
        if not cards:
            return
        meant = self.meant.setdefault(phase, self.chance.choice([*WORDS, "approved"]))
        if phase in self.acknowledged:  # had the decision been lost, this one would take its place
            [opposite] = WORDS.keys() - {meant}
            self.counts["contrary answers after an acknowledgement"] += 1
            await group.platform.say(AMY, group.chat, f"{WORDS[opposite]} {code}")
        elif self.chance.random() < 0.25:
            self.counts["typed answers"] += 1
            await group.platform.say(AMY, group.chat, f"{WORDS[meant]} {code}")
        else:
            self.counts["taps"] += 1
            toast = await group.platform.tap(AMY, cards[-1], WORDS[meant])
            if toast and f"已{WORDS[meant]}" in toast:
                self.acknowledged.add(phase)


async def listening(office):
    for group in office.groups.values():
        await group.platform.until(lambda g=group: g.platform.listening(g.bot), 60)


async def gone(office):
    for group in office.groups.values():
        await group.platform.until(lambda g=group: not g.platform.listening(g.bot), 60)


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.parametrize("seed", range(sized(1, 4)))
async def test_no_kill_loses_a_decision_or_repeats_work(office, phasegate, seed, record_property):
    office.telegram.answer_timeout = 2
    chance, kills = random.Random(seed), sized(4, 250)
    traffic = Traffic(office, chance)
    flowing = asyncio.create_task(traffic.flow())
    for kill in range(kills):
        bot = await phasegate("run")
        if kill % 10 != 1:  # one in ten comes during the start
            await listening(office)
        await asyncio.sleep(chance.uniform(0, 0.8))
        assert bot.returncode is None
        bot.kill()
        assert "Traceback" not in (await finish(bot))[2]
        await gone(office)
        assert not flowing.done(), flowing.result()
    flowing.cancel()

    bot = await phasegate("run")
    logged = asyncio.create_task(bot.stderr.read())
    await asyncio.wait_for(traffic.flow(more_tasks=False), 200)
    bot.terminate()
    assert (await bot.wait(), b"Traceback" in await logged) == (0, False)

    with closing(Home(office.folder / "home").read_ledger()) as ledger:
        trail = list(ledger.audit_trail())
    meant = sorted((str(path), key, status) for (path, key), status in traffic.meant.items())
    assert sorted((r.path, r.phase_key, r.decision.status) for r in trail) == meant
    assert {r.id for r in trail} == traffic.codes.keys(), "a phase was asked about twice"
    for path in traffic.files:
        meant = {key: traffic.meant[path, key] for key in PHASES}
        phases = json.loads(path.read_bytes())["phases"]
        assert {key: phase["confirmation"]["status"] for key, phase in phases.items()} == meant
        assert lines(path.parent / "ran") == [key for key in PHASES if meant[key] == "approved"]
        assert lines(path.parent / "overlaps") == []
        assert [each.name for each in path.parent.glob(".*")] == []
        told = re.findall(
            r"(p\d) \w+ (\w+) by amy", office.read(path.parent / "task-notification.log")
        )
        assert len(told) == len(set(told))

    counts = {
        "kills": kills,
        "tasks": len(traffic.files),
        "decisions": len(trail),
        "of them acknowledged by a toast": len(traffic.acknowledged),
        **traffic.counts,
    }
    for name, value in counts.items():
        record_property(name, value)
