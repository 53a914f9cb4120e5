"""A small bot and a large one, beside the floor of each interface.

The rounds leave their own tasks behind: by the end, each bot has some 50 more.
"""

import json

from benchmarks.contenders.phasegate import CRITICAL, Phasegate, task
from benchmarks.contenders.script import Script
from benchmarks.figures import FLOOR, Table
from benchmarks.load import Load, burden
from benchmarks.platforms import Telegram
from benchmarks.rounds import Options, Rounds
from benchmarks.suites.width import chat, commands, http, mcp, relay
from benchmarks.suites.width.lineup import LARGE, PLAN, SMALL, Lineup

_LOADS = {SMALL: Load(), LARGE: Load(tasks=1000, decisions=100_000)}
_PHASES_OF_THE_PLAN = {SMALL: 5, LARGE: 1000}


async def width(options: Options) -> Table:
    rounds = Rounds(table := Table("Width", [FLOOR, SMALL, LARGE]), options)
    entrants = (Script(FLOOR, Telegram()), *(Phasegate(name, Telegram()) for name in _LOADS))
    async with rounds.entering(*entrants) as everyone:
        bots = [each for each in everyone if isinstance(each, Phasegate)]
        for bot in bots:
            rounds.announce(f"building {bot.name}")
            await burden(bot, _LOADS[bot.name], options.quick)
            _write_plan(bot)
        for each in everyone:
            await each.ready()
        lineup = Lineup(rounds, everyone[0], bots)
        # A bare word needs a chat with one open card, and the relay a restart.
        for interface in (chat, commands, mcp, http, relay):
            await interface.measure(lineup)
    return table


def _write_plan(bot: Phasegate) -> None:
    plan = task([CRITICAL] * _PHASES_OF_THE_PLAN[bot.name], taskId=PLAN)
    (bot.folder / "plans").mkdir()
    (bot.folder / f"plans/{PLAN}.json").write_text(json.dumps(plan))
    bot.settings["plans"] = "plans"
