"""The same bot with more and more on its hands, all in one chat."""

from functools import partial

from benchmarks import actions
from benchmarks.actions import TAP
from benchmarks.contenders.phasegate import Phasegate
from benchmarks.figures import Goal, Measure, Table
from benchmarks.load import Load, burden
from benchmarks.platforms import Telegram
from benchmarks.rounds import (
    IDLE_CPU,
    IDLE_MEMORY,
    LATER_MEMORY,
    Options,
    Rounds,
    Samples,
    since,
    timed,
)

SMALL, FULL_OUTBOX, OTHER_FILES = "10 open", "1,000 unsent", "100,000 other files"
LOADS = {
    SMALL: Load(),
    "1,000 open": Load(tasks=1000),
    "10,000 open": Load(tasks=1000, open_in_each=10),
    "100,000 decisions": Load(decisions=100_000),
    FULL_OUTBOX: Load(tasks=1010, delivered=False),
    OTHER_FILES: Load(other_files=100_000),
}
LISTENING, RESTARTED = Measure("Restart → listening"), Measure("Restart → its work is done")
STATUS, HISTORY = Measure("/status → answer"), Measure("/history → answer")
CROWDED_TAP = Measure("Tap → answer, in the crowded chat")

_EVERY = list(LOADS)
_GROWN = [name for name in LOADS if name not in (SMALL, OTHER_FILES)]
_GOALS = [
    Goal(TAP, 1.5, SMALL, _GROWN),
    Goal(CROWDED_TAP, 1.5, SMALL, _GROWN),
    Goal(STATUS, 1.5, SMALL, [name for name in _GROWN if name != FULL_OUTBOX]),
    Goal(RESTARTED, 5000, setups=_EVERY),
    Goal(IDLE_MEMORY, 250, setups=_EVERY),
    Goal(LATER_MEMORY, 250, setups=_EVERY),
    Goal(IDLE_CPU, 1, setups=_EVERY),
    Goal(LISTENING, 1.1, SMALL, [OTHER_FILES]),  # no slower, give or take the noise of a start
]

# The bot sends to a group 4 times in 3 s and 20 times a minute, and that wait is not to be timed.
_QUESTIONS, _BETWEEN_QUESTIONS = 9, 0.9


async def growth(options: Options) -> Table:
    rounds = Rounds(table := Table("Growth", list(LOADS), _GOALS), options)
    async with rounds.entering(*(Phasegate(name, Telegram()) for name in LOADS)) as bots:
        for bot in bots:
            rounds.announce(f"building {bot.name}")
            await burden(bot, LOADS[bot.name], options.quick)
        waiting = {
            bot: [m for m in bot.platform.messages(bot.platform.crowd) if m.buttons] for bot in bots
        }

        async def tap_a_waiting_card(bot: Phasegate) -> float:
            return await timed(bot.tap(waiting[bot].pop()))

        await rounds.take([LISTENING, RESTARTED], bots, _restart, rounds=2)
        for bot in bots:
            await bot.ready()
        await rounds.rest(bots, seconds=20)
        free_to_answer = [bot for bot in bots if bot.name != FULL_OUTBOX]
        for measure, command, answer in (
            (STATUS, "/status", "Step 0"),
            (HISTORY, "/history", "Step 9"),
        ):
            ask = partial(_ask, command, answer)
            await rounds.time(measure, free_to_answer, ask, _QUESTIONS, _BETWEEN_QUESTIONS)
        await rounds.time(TAP, bots, actions.tap, rounds=11)
        await rounds.time(CROWDED_TAP, bots, tap_a_waiting_card, rounds=9)
        rounds.weigh(LATER_MEMORY, bots)
    return table


async def _restart(bot: Phasegate) -> Samples:
    listening = since(began := await bot.start())
    return {LISTENING: listening, RESTARTED: 1000 * (await bot.usage.calm(0.5) - began)}


async def _ask(command: str, answer: str, bot: Phasegate) -> float:
    return await actions.say(bot, bot.platform.crowd, command, answer)
