"""Long polling."""

from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from telegram import Bot

from bot.channels.telegram.transport import telegram_errors
from bot.channels.telegram.updates import ALLOWED_UPDATES, Take

_POLL_SECONDS = 25
_GRACE_SECONDS = 10
_BATCH = 100


async def poll(bot: Bot, take: Take, all_heard: Callable[[], Awaitable[None]]) -> NoReturn:
    """Asking for a higher offset confirms what came before, so that waits for the commit."""
    offset, caught_up = None, False
    while True:
        batch = await _fetch(bot, offset, _POLL_SECONDS if caught_up else 0)
        if batch:
            await take(batch)
        # An offset is dropped once it has done its work: update ids can start again lower.
        offset = batch[-1]["update_id"] + 1 if batch else None
        # The backlog is read before any clock runs. Telegram may hand it out singly.
        caught_up = caught_up or not batch
        if caught_up:
            await all_heard()


async def _fetch(bot: Bot, offset: int | None, wait: int) -> list[dict[str, Any]]:
    query = {"offset": offset, "timeout": wait, "limit": _BATCH, "allowed_updates": ALLOWED_UPDATES}
    with telegram_errors():
        batch = await bot.do_api_request("getUpdates", query, read_timeout=wait + _GRACE_SECONDS)
    return list(batch)
