"""The real gateway on its own Telegram channel. Its cards are command approvals."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager
from typing import Self

from benchmarks.contenders.contender import Contender
from benchmarks.platforms import AMY, Platform
from bot.sandbox.chat import ChatMessage
from interop import openclaw
from interop.model import Model

_ALLOW, _DENY = "Allow Once", "Deny"
_LAST_WRITES_SECONDS = 2.5  # it tidies the chat after its reply, one call a second


class OpenClaw(Contender):
    """Where a tap is to start nothing it is on Deny, the least work that its cards offer."""

    pause = 0.5

    def __init__(self, name: str, platform: Platform) -> None:
        super().__init__(name, platform)
        self._buttons: dict[ChatMessage, str] = {}
        self._replies: dict[ChatMessage, Awaitable[ChatMessage]] = {}

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        await self.at_exit.enter_async_context(_model())
        return self

    def prepare(self) -> Sequence[str]:
        telegram = self.platform.account(self.url) | {
            "allowFrom": [AMY.number],
            "groupPolicy": "open",
            "groups": {"*": {"requireMention": False}},
            "capabilities": {"inlineButtons": "all"},
            "execApprovals": {"enabled": True, "approvers": [AMY.number], "target": "channel"},
        }
        gateway = openclaw.OpenClaw(self.folder, channels={"telegram": telegram})
        self.environment = gateway.environment
        return openclaw.COMMAND

    async def offer(self, chat: str, runs: bool = False) -> ChatMessage:
        posted = self.platform.next_post(chat, _ALLOW)
        await self.platform.say(AMY, chat, f"EXECUTE `{self.command}`")
        card = await posted
        self._buttons[card] = _ALLOW if runs else _DENY
        self._replies[card] = self.platform.next_post(chat, words="Tool said")
        return card

    async def finish(self, cards: Sequence[ChatMessage]) -> None:
        await asyncio.gather(*map(self._replies.pop, cards))
        await self.usage.calm(_LAST_WRITES_SECONDS)

    def _button_on(self, card: ChatMessage) -> str:
        return self._buttons.pop(card)


@asynccontextmanager
async def _model() -> AsyncIterator[None]:
    await (model := Model()).start(openclaw.MODEL_PORT)
    try:
        yield
    finally:
        await model.runner.cleanup()
