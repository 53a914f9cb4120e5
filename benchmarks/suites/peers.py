"""phasegate beside a floor, the platform's usual library, and OpenClaw."""

import asyncio
import time

from benchmarks import actions
from benchmarks.actions import PHASE_GAP, TAP
from benchmarks.contenders.contender import Contender
from benchmarks.contenders.openclaw import OpenClaw
from benchmarks.contenders.phasegate import CRITICAL, FREE, Phasegate, agent_of, task
from benchmarks.contenders.script import Script
from benchmarks.figures import FLOOR, PHASEGATE, Goal, Measure, Table
from benchmarks.platforms import Feishu, Telegram
from benchmarks.rounds import IDLE_MEMORY, LATER_MEMORY, Options, Rounds, Samples, since, timed
from benchmarks.stamps import gaps, phase_command, spawn_phases, stamp_number, stamps

PTB, SDK, OPENCLAW = "python-telegram-bot", "lark-oapi", "OpenClaw"
_AT_ONCE, _ROUND_TRIP = 20, 0.1
_PHASES, _PHASE_SECONDS = 8, 0.1

START = Measure("Start → listening")
TAP_TO_RUN = Measure("Tap → answer, with a command to start")
COMMAND = Measure("Tap → command starts")
BURST = Measure(f"Slowest of {_AT_ONCE} taps at once, {_ROUND_TRIP * 1000:.0f} ms round trip")
CHANGE = Measure("Task file change → card")
_CHARTED = [TAP, COMMAND, START, IDLE_MEMORY]


async def telegram(options: Options) -> Table:
    goals = [
        Goal(TAP, 3, FLOOR),
        Goal(TAP, 0.5, OPENCLAW),
        Goal(BURST, 1.25, FLOOR),
        Goal(COMMAND, 0.5, OPENCLAW),
        Goal(START, 4, FLOOR),
        Goal(IDLE_MEMORY, 2.5, FLOOR),
        Goal(PHASE_GAP, 25, FLOOR),
        Goal(CHANGE, 50),
    ]
    table = Table("Telegram", [FLOOR, PHASEGATE, PTB, OPENCLAW], goals, _CHARTED)
    ours, peers = Phasegate(PHASEGATE, Telegram()), [Script(PTB, Telegram())]
    gateway = [OpenClaw(OPENCLAW, Telegram())] if options.peer else []
    await _compare(Rounds(table, options), Script(FLOOR, Telegram()), ours, *peers, *gateway)
    return table


async def feishu(options: Options) -> Table:
    goals = [Goal(TAP, 1, SDK), Goal(START, 0.5, SDK), Goal(IDLE_MEMORY, 0.5, SDK)]
    table = Table("Feishu", [FLOOR, PHASEGATE, SDK], goals, _CHARTED)
    ours, peer = Phasegate(PHASEGATE, Feishu()), Script(SDK, Feishu())
    await _compare(Rounds(table, options), Script(FLOOR, Feishu()), ours, peer)
    return table


async def _compare(rounds: Rounds, *entrants: Contender) -> None:
    async with rounds.entering(*entrants) as everyone:
        ours = [each for each in everyone if isinstance(each, Phasegate)]
        for bot in ours:
            bot.phase_command = phase_command(_PHASE_SECONDS)
        await rounds.time(START, everyone, _restart, rounds=5)
        for each in everyone:
            await each.ready()
        await rounds.rest(everyone, seconds=10)
        await rounds.time(TAP, everyone, actions.tap, rounds=21)
        await rounds.take([COMMAND, TAP_TO_RUN], everyone, _tap_to_run, rounds=11)
        await rounds.time(CHANGE, ours, _change_a_file, rounds=11)
        await rounds.time(PHASE_GAP, [everyone[0], *ours], _drive, rounds=3)
        rounds.weigh(LATER_MEMORY, everyone)
        if rounds.options.wants(BURST):
            for each in everyone:
                await each.move_away(_ROUND_TRIP)
            await rounds.time(BURST, everyone, _burst, rounds=3)


async def _restart(contender: Contender) -> float:
    took = since(await contender.start())
    await contender.usage.calm(4 * contender.pause)  # the next one must have the machine to itself
    return took


async def _tap_to_run(contender: Contender) -> Samples:
    card = await contender.offer(contender.platform.next_group(), runs=True)
    await contender.calm()
    earlier, tapped = len(stamps(contender.folder)), time.time()
    answered = await timed(contender.tap(card))
    started = await stamp_number(contender.folder, earlier + 1)
    await contender.finish([card])
    return {TAP_TO_RUN: answered, COMMAND: 1000 * (started - tapped)}


async def _burst(contender: Contender) -> float:
    """Each tap is in a chat of its own, so that no bot has a reason to take them in turn."""
    chats = [contender.platform.next_group() for _ in range(_AT_ONCE)]
    cards = await asyncio.gather(*map(contender.offer, chats))
    await asyncio.sleep(3 * _ROUND_TRIP)  # replies to its sends, and its next poll, are in flight
    await contender.calm()
    took = await timed(asyncio.gather(*map(contender.tap, cards)))
    await contender.finish(cards)
    return took


async def _change_a_file(bot: Phasegate) -> float:
    """A phase of a task that the bot knows becomes critical."""
    chat = bot.platform.next_group()
    folder = bot.write(task([FREE] * 5, agentId=agent_of(chat)))
    await bot.usage.calm(3 * bot.pause)
    posted, began = bot.platform.next_post(chat, "Approve"), time.perf_counter()
    bot.write(task([CRITICAL] * 5, agentId=agent_of(chat)), folder)
    await posted
    return since(began)


async def _drive(contender: Contender) -> float:
    """The median gap in one short task."""
    if isinstance(contender, Phasegate):
        folder = contender.write(task([FREE] * _PHASES, driver="phasegate"))
        await stamp_number(folder, 2 * _PHASES)
    else:
        (folder := contender.folder / f"task{time.monotonic_ns()}").mkdir()
        await asyncio.to_thread(spawn_phases, folder, _PHASES, _PHASE_SECONDS)
    return PHASE_GAP.summary(gaps(folder))
