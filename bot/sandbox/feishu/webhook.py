"""A Feishu app's webhook: the challenge, events until they are taken, and clicks once."""

import asyncio
import json
import secrets
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.sandbox.chat import Json
from bot.sandbox.courier import RETRY_PAUSE, Answer, Courier, Undelivered
from bot.sandbox.feishu.events import CLICK_UNANSWERED
from bot.sandbox.feishu.sealing import seal, signature_headers
from bot.sandbox.refusals import Violation
from bot.sandbox.webhook import Webhook
from bot.sandbox.world import World

CHALLENGE_TIMEOUT = 1.0
# The sum of the pauses before Feishu's four retries.
RETRY_PERIOD = timedelta(hours=7, minutes=5, seconds=15)
JSON_BODY = {"Content-Type": "application/json;charset=utf-8"}


@dataclass(frozen=True)
class Pending:
    body: Json
    expires: datetime


class FeishuWebhook(Webhook):
    def __init__(
        self, world: World, courier: Courier, url: str, encrypt_key: str, verification_token: str
    ) -> None:
        super().__init__(world, courier, url)
        self._encrypt_key = encrypt_key
        self._token = verification_token
        self._pending: deque[Pending] = deque()
        self._open_clicks = 0

    @property
    def idle(self) -> bool:
        return not self._pending and not self._open_clicks

    async def verify(self) -> bool:
        """Whether the address echoes a challenge, which is encrypted but never signed."""
        challenge = secrets.token_hex(16)
        question = {"challenge": challenge, "token": self._token, "type": "url_verification"}
        body = seal(question, self._encrypt_key)
        with suppress(TimeoutError, Undelivered, ValueError):
            answer = await self._courier.post(self.url, dict(JSON_BODY), body, CHALLENGE_TIMEOUT)
            match answer.status, json.loads(answer.body):
                case 200, {"challenge": str(echo)}:
                    return echo == challenge
        return False

    def publish(self, body: Json) -> None:
        self._pending.append(Pending(body, self._world.now() + RETRY_PERIOD))
        self._world.changed()

    def retire(self) -> list[Json]:
        """Stop, and give up the events that have not been taken."""
        self.stop()
        return [event.body for event in self._pending]

    async def click(self, body: Json, on_response: Callable[[bytes], str]) -> str | None:
        self._open_clicks += 1
        try:
            answer = await self._post(body)
            return on_response(answer.body) if answer.status == 200 else None
        except TimeoutError:
            self._world.blame(CLICK_UNANSWERED)
        except Violation as violation:
            self._world.blame(f"webhook: {violation.description}")
        except Undelivered:
            pass  # with nobody listening, a click is lost
        finally:
            self._open_clicks -= 1
            self._world.changed()
        return None

    async def _deliver(self) -> None:
        while True:
            event = (await self._world.wait_for(lambda: self._pending))[0]
            try:
                done = self._world.now() > event.expires or await self._offer(event)
            except Undelivered:
                await asyncio.sleep(RETRY_PAUSE)
                continue
            if done:
                self._pending.popleft()
                self._world.changed()
            else:
                self._pending.rotate(-1)  # an event that fails does not hold up the others
                await asyncio.sleep(RETRY_PAUSE)

    async def _offer(self, event: Pending) -> bool:
        try:
            return (await self._post(event.body)).status == 200
        except TimeoutError:
            self._world.blame("webhook: an event was not answered in time")
            return False

    async def _post(self, envelope: Json) -> Answer:
        header = envelope["header"] | {"token": self._token}
        body = seal(envelope | {"header": header}, self._encrypt_key)
        headers = JSON_BODY | signature_headers(body, self._encrypt_key, self._world.now())
        return await self._courier.post(self.url, headers, body, self._world.answer_timeout)
