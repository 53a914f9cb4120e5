"""The webhook: the console's challenge, and which requests are really Feishu's."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from typing import NoReturn

from bot.channels.channel import Inbox, TryAgain
from bot.channels.endpoint import Endpoint, Posted, matches
from bot.channels.feishu.api import FeishuApi, Json
from bot.channels.feishu.events import Acknowledge
from bot.channels.feishu.round_trip import RoundTrip
from bot.channels.feishu.seal import SIGNATURE, Seal
from bot.channels.repeats import Repeats
from bot.clock import Clock
from bot.settings.accounts import FeishuAccount, Webhook
from handlers.events import Proven

log = logging.getLogger(__name__)
type Take = Callable[[bytes, Acknowledge], Awaitable[None]]

CHECK_SECONDS = 1.0
_OLDEST = timedelta(hours=24)  # Feishu's last retry comes after about 7


class FeishuWebhook:
    def __init__(
        self, account: FeishuAccount, webhook: Webhook, api: FeishuApi, clock: Clock
    ) -> None:
        self._name = account.bot
        self._app_id = account.app_id
        self._token = account.verification_token.get_secret_value()
        self._seal = Seal(account.encrypt_key.get_secret_value())
        self._clock = clock
        self._endpoint = Endpoint(webhook)
        self._repeats = Repeats()
        self._round_trip = RoundTrip(account, api, clock)
        self._told_proven: bool | None = None
        self._keys_proven = False
        self._doubt: str | None = None

    async def listen(self, take: Take, inbox: Inbox) -> NoReturn:
        await self._endpoint.open(partial(self._receive, take))
        # Once the keys are proven, a stranger's forgery cannot stop the clocks.
        while self._keys_proven or self._doubt is None:
            proven = await self._round_trip.prove()
            if proven != self._told_proven:
                async with inbox.storing([Proven(self._name, proven)]):
                    self._told_proven = proven
            await inbox.all_heard()
            await asyncio.sleep(CHECK_SECONDS)
        raise TryAgain(self._doubt)

    async def close(self) -> None:
        await self._endpoint.close()

    async def _receive(self, take: Take, posted: Posted) -> None:
        if self._round_trip.ends_with(posted.body):
            await posted.answer(200)
            return
        envelope = self._seal.open(posted.body)
        header = envelope["header"] if isinstance(envelope.get("header"), dict) else envelope
        is_challenge = envelope.get("type") == "url_verification"  # encrypted, and not signed
        if fault := self._fault(header, sealed=is_challenge or self._seal.is_on(posted)):
            problem = f"refused a webhook request {fault}"
            log.warning("%s: %s", self._name, problem)
            if posted.header(SIGNATURE):
                self._doubt = problem
            await posted.answer(401)
            return
        self._keys_proven = True
        if is_challenge:
            if (challenge := str(envelope.get("challenge"))) not in self._repeats:
                self._repeats.add(challenge)
                self._round_trip.address_may_change()
            await posted.answer(200, {"challenge": challenge})
            return
        if self._is_stale(header):
            log.warning("%s: refused an event over a day old. Is the clock right?", self._name)
            await posted.answer(400)
            return
        if (event_id := str(header.get("event_id") or "")) in self._repeats:
            await posted.answer(200)
            return

        async def acknowledge(status: int, response: Json | None) -> None:
            if status == 200 and event_id:
                self._repeats.add(event_id)
            await posted.answer(status, response)

        await take(json.dumps(envelope).encode(), acknowledge)

    def _fault(self, header: Json, sealed: bool) -> str | None:
        if not (sealed and header):
            return "that is not signed with encryptKey. Compare that with the console's."
        if self._token and not matches(header.get("token", ""), self._token):
            return "with another token. Compare verificationToken with the console's."
        if header.get("app_id", self._app_id) != self._app_id:
            return "for another app. Give each app its own address in the console."
        return None

    def _is_stale(self, header: Json) -> bool:
        """One with no time is of an older schema, and is passed over."""
        seconds = str(header.get("create_time"))[:10]  # of milliseconds, or a click's microseconds
        return seconds.isdecimal() and int(seconds) < (self._clock.now() - _OLDEST).timestamp()
