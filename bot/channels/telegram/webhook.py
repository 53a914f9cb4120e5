"""The webhook: setting it, taking its updates, and asking Telegram whether they get through."""

import asyncio
import json
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import NoReturn

from telegram import Bot, WebhookInfo

from bot.backoff import delays
from bot.channels.channel import ChannelError, ContentRefused, TryAgain, Unreachable
from bot.channels.endpoint import Endpoint, Posted, matches
from bot.channels.repeats import Repeats
from bot.channels.telegram.transport import telegram_errors
from bot.channels.telegram.updates import ALLOWED_UPDATES, Take
from bot.engine import NotStored
from bot.logs import keep_secret
from bot.settings.accounts import TelegramAccount, Webhook

log = logging.getLogger(__name__)

CHECK_SECONDS = 10.0
STUCK_SECONDS = 5.0  # a backlog that has not moved for this long is not getting through
_GOODBYE_SECONDS = 3


class TelegramWebhook:
    def __init__(self, account: TelegramAccount, webhook: Webhook, bot: Bot) -> None:
        self._name = account.bot
        self._url = account.webhook_url
        self._secret = account.webhook_secret.get_secret_value() or secrets.token_urlsafe(32)
        keep_secret([self._secret])
        self._bot = bot
        self._endpoint = Endpoint(webhook)
        self._repeats = Repeats()
        self._is_set = False
        self._taken_at = 0.0
        # Only a delivery clears it: a backlog also empties when its taps expire.
        self._failure: str | None = None

    async def listen(
        self, take: Take, all_heard: Callable[[], Awaitable[None]], hurry: asyncio.Event
    ) -> NoReturn:
        await self._endpoint.open(partial(self._receive, take))
        if not self._is_set:  # once, or we would snatch it back from a rival for ever
            await self._set()
        while True:
            await self._backlog_drained()
            await all_heard()
            with suppress(TimeoutError):
                async with asyncio.timeout(CHECK_SECONDS):
                    await hurry.wait()

    async def close(self) -> None:
        """Polling works only with no webhook. Telegram keeps the updates meanwhile."""
        try:
            async with asyncio.timeout(_GOODBYE_SECONDS):
                if self._endpoint.is_open and (await self._info()).url == self._url:
                    with telegram_errors():
                        await self._bot.delete_webhook(drop_pending_updates=False)
        except (ChannelError, TimeoutError) as error:
            log.warning("%s: its webhook is still set: %s", self._name, str(error) or "no answer")
        finally:
            await self._endpoint.close()

    async def _receive(self, take: Take, posted: Posted) -> None:
        if not matches(posted.header("X-Telegram-Bot-Api-Secret-Token"), self._secret):
            log.warning("%s: refused a webhook request without its secret", self._name)
            await posted.answer(401)
            return
        if (digest := sha256(posted.body).digest()) in self._repeats:
            await posted.answer(200)
            return
        try:
            update = json.loads(posted.body)
        except ValueError, RecursionError:
            await posted.answer(400)
            return
        try:
            await take([update])
        except NotStored:
            await posted.answer(503)
            return
        self._repeats.add(digest)
        self._taken_at, self._failure = time.monotonic(), None
        await posted.answer(200)

    async def _set(self) -> None:
        try:
            with telegram_errors():
                await self._bot.set_webhook(
                    self._url,
                    max_connections=1,  # so that answers arrive in the order they were given
                    allowed_updates=ALLOWED_UPDATES,
                    secret_token=self._secret,
                )
        except ContentRefused as error:
            raise Unreachable(f"Telegram refused webhookUrl: {error}") from None
        self._is_set = True

    async def _backlog_drained(self) -> None:
        """Goes by what moves, as Telegram goes on reporting its last error once it is over."""
        began, waits = time.monotonic(), delays(0.1, 1)
        while (info := await self._our_info()).pending_update_count:
            if time.monotonic() - max(began, self._taken_at) > STUCK_SECONDS:
                self._failure = info.last_error_message or "its updates wait, and none arrives"
                break
            await asyncio.sleep(next(waits))
        if self._failure:
            raise TryAgain(
                f"Telegram cannot deliver to webhookUrl ({self._failure}). Check the proxy and "
                "certificate in front of the bot, and then send it a message."
            )

    async def _our_info(self) -> WebhookInfo:
        info = await self._info()
        if not info.url:
            self._is_set = False
            raise TryAgain("its webhook was deleted; setting it again")
        if info.url != self._url:
            raise TryAgain("another program took over its webhook. Give phasegate its own bot.")
        return info

    async def _info(self) -> WebhookInfo:
        with telegram_errors():
            return await self._bot.get_webhook_info()
