"""Long polling."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from telegram import Bot

from bot.channels.telegram.transport import telegram_errors
from bot.channels.telegram.updates import ALLOWED_UPDATES, Take

_POLL_SECONDS = 25
_GRACE_SECONDS = 10
_BATCH = 100


async def poll(
    bot: Bot, take: Take, all_heard: Callable[[], Awaitable[None]], hurry: asyncio.Event
) -> NoReturn:
    """Asking for a higher offset confirms what came before, so that waits for the commit."""
    offset, caught_up = None, False
    while True:
        batch = await (_await_news(bot, offset, hurry) if caught_up else _fetch(bot, offset, 0))
        if batch is None:
            caught_up = False
            continue
        if batch:
            await take(batch)
        # An offset is dropped once it has done its work: update ids can start again lower.
        offset = batch[-1]["update_id"] + 1 if batch else None
        # The backlog is read before any clock runs. Telegram may hand it out singly.
        caught_up = caught_up or not batch
        if caught_up:
            await all_heard()


async def _await_news(
    bot: Bot, offset: int | None, hurry: asyncio.Event
) -> list[dict[str, Any]] | None:
    """None if it was given up. What it would have brought is not confirmed, and comes again."""
    fetch = asyncio.create_task(_fetch(bot, offset, _POLL_SECONDS))
    hurried = asyncio.create_task(hurry.wait())
    try:
        await asyncio.wait([fetch, hurried], return_when=asyncio.FIRST_COMPLETED)
        return fetch.result() if fetch.done() else None
    finally:
        fetch.cancel()
        hurried.cancel()


async def _fetch(bot: Bot, offset: int | None, wait: int) -> list[dict[str, Any]]:
    query = {"offset": offset, "timeout": wait, "limit": _BATCH, "allowed_updates": ALLOWED_UPDATES}
    with telegram_errors():
        batch = await bot.do_api_request("getUpdates", query, read_timeout=wait + _GRACE_SECONDS)
    return list(batch)
