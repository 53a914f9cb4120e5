"""A floor or a library's bot, from bots/."""

import sys
from collections.abc import Sequence

from benchmarks.contenders.contender import ROOT, Contender
from benchmarks.figures import FLOOR
from benchmarks.platforms import AMY
from bot.sandbox.chat import ChatMessage


def script(name: str) -> str:
    return str(ROOT / "benchmarks/bots" / f"{name}.py")


class Script(Contender):
    def prepare(self) -> Sequence[str]:
        program = script(f"{self.platform.name}_{'floor' if self.name == FLOOR else 'library'}")
        return [sys.executable, program, self.url, *self.platform.credentials, str(self.command)]

    async def offer(self, chat: str, runs: bool = False) -> ChatMessage:
        card = self.platform.next_post(chat)
        await self.platform.say(AMY, chat, "run" if runs else "gate")
        return await card
