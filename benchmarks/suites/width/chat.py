"""Typed words and commands. The floor answers a message with one send."""

from functools import partial

from benchmarks import actions
from benchmarks.contenders.contender import Contender
from benchmarks.contenders.phasegate import Phasegate
from benchmarks.suites.width.lineup import Lineup

_ROUNDS = 5


async def measure(lineup: Lineup) -> None:
    about_a_card = {"approve": "Approved", "/skip too dear": "Skipped", "/later 2h": "💤"}
    for text, answer in about_a_card.items():
        await lineup.time(f"Chat: {text}", partial(_answer_a_card, text, answer), echo, _ROUNDS)
    for text in ("/status", "/history", "/agents", "/help", "/run"):
        await lineup.time(f"Chat: {text}", partial(_command, text), echo, _ROUNDS)


async def echo(floor: Contender) -> float:
    return await actions.say(floor, floor.platform.next_group(), "hello")


async def _answer_a_card(text: str, answer: str, bot: Phasegate) -> float:
    await bot.offer(chat := bot.platform.next_group())
    await bot.calm()
    return await actions.say(bot, chat, text, answer)


async def _command(text: str, bot: Phasegate) -> float:
    return await actions.say(bot, bot.platform.next_group(), text)
