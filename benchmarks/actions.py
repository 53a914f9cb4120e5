"""Rounds that several suites have. Each gives milliseconds."""

from benchmarks.contenders.contender import Contender
from benchmarks.figures import Measure
from benchmarks.platforms import AMY
from benchmarks.rounds import timed

TAP = Measure("Tap → answer")
PHASE_GAP = Measure("Phase's end → next start")


async def tap(contender: Contender) -> float:
    card = await contender.offer(contender.platform.next_group())
    await contender.calm()
    took = await timed(contender.tap(card))
    await contender.finish([card])
    return took


async def say(contender: Contender, chat: str, text: str, answer: str = "") -> float:
    """Until the bot has answered with these words."""
    platform = contender.platform
    return await timed(platform.say(AMY, chat, text), platform.next_post(chat, words=answer))
