"""Asking a platform about one account, without taking any of its messages."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Protocol

from bot.channels.channel import Channel
from bot.settings.accounts import Account, TelegramAccount
from handlers.checkup.finding import Finding
from handlers.model.place import Place
from handlers.model.team import Team
lazy from bot.setup.feishu import FeishuProbe
lazy from bot.setup.telegram import TelegramProbe


class Probe(Protocol):
    """Each method may raise a ChannelError."""

    channel: Channel

    async def name(self) -> str:
        """The bot's name, which proves the credentials."""

    async def check_setup(self) -> list[Finding]:
        """What was set at the platform: scopes, or a webhook."""

    async def check_reception(self, seconds: int) -> list[Finding]:
        """Whether a bot could receive now. Never while ours runs."""

    async def check_chat(self, place: Place) -> Finding: ...
    async def close(self) -> None: ...


@asynccontextmanager
async def probing(account: Account, team: Team) -> AsyncIterator[Probe]:
    """A platform's SDK is imported only when an account needs it."""
    probe: Probe
    if isinstance(account, TelegramAccount):
        probe = TelegramProbe(account, team)
    else:
        probe = FeishuProbe(account, team)
    try:
        yield probe
    finally:
        await probe.close()
