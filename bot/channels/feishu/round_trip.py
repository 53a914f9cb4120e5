"""Feishu cannot be asked whether its posts arrive, so we post to our own public address."""

import logging
import secrets
from math import inf

from bot.channels.channel import ChannelError, TryAgain
from bot.channels.feishu.api import FeishuApi
from bot.channels.http import network_errors
from bot.clock import Clock
from bot.settings.accounts import FeishuAccount

log = logging.getLogger(__name__)

_CALL_SECONDS = 15
_ASK_SECONDS = 3600  # each question counts against the month's quota
_AFTER_A_CHANGE_SECONDS = 5  # the console saves an address only once it has passed the challenge
_FIX = "Check the proxy and certificate in front of the bot, and the address in the console."


class RoundTrip:
    def __init__(self, account: FeishuAccount, api: FeishuApi, clock: Clock) -> None:
        self._name = account.bot
        self._app_id = account.app_id
        self._api = api
        self._clock = clock
        self._url: str | None = None
        self._asked_at = self._ask_at = self._good_until = -inf
        self._on_its_way: bytes | None = None

    async def prove(self) -> bool:
        """False if the address is not known. Raises TryAgain if it does not lead here."""
        now = self._clock.monotonic()
        works = self._good_until > -inf
        if now >= min(self._ask_at, inf if works else self._asked_at + _ASK_SECONDS):
            self._url = await self._address()
            self._asked_at, self._good_until = now, -inf
            self._ask_at = self._ask_at if self._ask_at > now else inf
        if self._url and now >= self._good_until:
            self._good_until = -inf
            await self._call(self._url)
            self._good_until = now + _CALL_SECONDS
        return self._url is not None

    def address_may_change(self) -> None:
        self._ask_at = self._clock.monotonic() + _AFTER_A_CHANGE_SECONDS

    def ends_with(self, body: bytes) -> bool:
        """Whether this request is the one that we have sent."""
        if is_ours := body == self._on_its_way:
            self._on_its_way = None
        return is_ours

    async def _address(self) -> str | None:
        path = f"/application/v6/applications/{self._app_id}?lang=zh_cn"
        try:
            app = (await self._api.call("GET", path))["data"]["app"]
        except TryAgain:
            raise
        except ChannelError as error:
            why = str(error)
        else:
            match app.get("callback_info"):
                case {"callback_type": "webhook", "request_url": str(url)} if url:
                    return url
            why = "The console has no address for callbacks."
        log.warning(
            "%s: silence decides nothing, as a lost tap would not show. %s", self._name, why
        )
        return None

    async def _call(self, url: str) -> None:
        self._on_its_way = secrets.token_hex(16).encode()
        with network_errors(url, _FIX):
            async with self._api.session.post(
                url, data=self._on_its_way, allow_redirects=False
            ) as reply:
                status = reply.status
        if self._on_its_way is not None:
            raise TryAgain(f"its public address does not lead to it (HTTP {status}). {_FIX}")
