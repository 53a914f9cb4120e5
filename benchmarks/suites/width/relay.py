"""The gateway simulator, whose agents answer at once. The floor answers by itself."""

import json
import time
from functools import partial

from benchmarks import actions
from benchmarks.contenders.phasegate import Phasegate, agent_of
from benchmarks.platforms import PATIENCE
from benchmarks.rounds import since, timed
from benchmarks.suites.width.chat import echo
from benchmarks.suites.width.lineup import Lineup
from bot.sandbox.gateway.simulator import GatewaySimulator

_ROUNDS = 5
_ANSWERS = {
    "Relay: message → a short answer": "**pong**",
    # The later parts wait for the chat's rate limit.
    "Relay: message → first part of 1,000 words": "**pong** " + "word " * 999,
}
_WAKE, _APPROVAL = "Relay: tap → the agent's turn", "Relay: command approval → card"


async def measure(lineup: Lineup) -> None:
    if not lineup.wants(*_ANSWERS, _WAKE, _APPROVAL):
        return
    gateways = {bot: await _connect(bot) for bot in lineup.bots}

    async def talk(answer: str, bot: Phasegate) -> float:
        gateways[bot].on_turn = lambda turn: turn.reply(answer)
        return await actions.say(bot, bot.platform.next_group(), "@bench_bot ping", "pong")

    async def wake(bot: Phasegate) -> float:
        card, gateway = await bot.offer(bot.platform.next_group()), gateways[bot]
        await bot.calm()
        turns = len(gateway.turns)
        return await timed(bot.tap(card), gateway.until(lambda: gateway.turns[turns:], PATIENCE))

    async def approval(bot: Phasegate) -> float:
        chat = bot.platform.next_group()
        posted, began = bot.platform.next_post(chat, "Approve"), time.perf_counter()
        gateways[bot].request_approval("make clean", agent_of(chat))
        await posted
        return since(began)

    for name, answer in _ANSWERS.items():
        await lineup.time(name, partial(talk, answer), echo, _ROUNDS)
    await lineup.time(_WAKE, wake, actions.tap, _ROUNDS)
    await lineup.time(_APPROVAL, approval, echo, _ROUNDS)


async def _connect(bot: Phasegate) -> GatewaySimulator:
    """Start the bot again, with its agents on a gateway."""
    agents = ["main", *map(agent_of, bot.platform.groups)]
    gateway = await bot.at_exit.enter_async_context(GatewaySimulator(agents))
    gateway.on_turn = lambda turn: turn.reply("Noted")
    theirs = {"gateway": {"port": gateway.port, "auth": {"token": gateway.token}}}
    (bot.folder / "openclaw.json").write_text(json.dumps(theirs))
    bot.settings["agents"] = {"list": [{"id": agent} for agent in agents]}
    bot.settings["openclaw"] = {"config": "openclaw.json", "execApprovals": True}
    await bot.start()
    await gateway.until(
        lambda: gateway.connected == 2, PATIENCE
    )  # one for turns, one for approvals
    await bot.ready()
    return gateway
