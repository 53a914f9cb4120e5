"""A Telegram bot's webhook: its updates are posted one at a time, each until it is taken."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import parse_qsl

from yarl import URL

from bot.sandbox.chat import Json
from bot.sandbox.courier import RETRY_PAUSE, Answer, Courier, Undelivered, is_loopback
from bot.sandbox.refusals import Refusal, Violation
from bot.sandbox.telegram.bot import QueuedUpdate, TelegramBot
from bot.sandbox.telegram.methods import SetWebhook, decode_parameters
from bot.sandbox.webhook import Webhook
from bot.sandbox.world import World

PORTS = (80, 88, 443, 8443)
SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
READ_TIMEOUT = 60
BARRED_IN_ANSWERS = re.compile(r"get.*|(set|delete)Webhook")

# Performs a method, given its name and parameters.
type Caller = Callable[[str, Json], Awaitable[object]]


class TelegramWebhook(Webhook):
    def __init__(
        self, world: World, courier: Courier, bot: TelegramBot, settings: SetWebhook, call: Caller
    ) -> None:
        check_url(settings.url)
        super().__init__(world, courier, settings.url)
        self.info: Json = {"url": settings.url, "max_connections": settings.max_connections}
        self._bot = bot
        self._call = call
        self._headers = {"Content-Type": "application/json"}
        if settings.secret_token:
            self._headers[SECRET_HEADER] = settings.secret_token

    async def _deliver(self) -> None:
        while True:
            update = (await self._world.wait_for(self._bot.unconfirmed))[0]
            if error := await self._post(update):
                date = int(self._world.now().timestamp())
                self.info |= {"last_error_date": date, "last_error_message": error}
                self._world.changed()
                await asyncio.sleep(RETRY_PAUSE)
            else:
                self._bot.discard([update])

    async def _post(self, update: QueuedUpdate) -> str | None:
        """What went wrong, if anything."""
        body = json.dumps(update.hand_over()).encode()
        try:
            answer = await self._courier.post(self.url, self._headers, body, READ_TIMEOUT)
        except TimeoutError:
            return "Read timeout expired"
        except Undelivered as error:
            return str(error)
        if answer.status // 100 != 2:
            return f"Wrong response from the webhook: {answer.status} {answer.reason}"
        await self._perform(_parameters(answer))
        return None

    async def _perform(self, params: Json) -> None:
        if not (method := str(params.pop("method", ""))):
            return
        if BARRED_IN_ANSWERS.fullmatch(method):
            self._world.blame(f"webhook: {method} cannot be called in an answer")
            return
        with suppress(Refusal):  # the bot never learns how such a call ended
            await self._call(method, params)


def check_url(url: str) -> None:
    if is_loopback(url):
        return
    try:
        address = URL(url)
    except ValueError:
        raise Violation("Bad Request: invalid webhook URL specified") from None
    if address.scheme != "https" or not address.host:
        raise Violation("Bad Request: bad webhook: An HTTPS URL must be provided for webhook")
    if address.port not in PORTS:
        raise Violation(f"Bad Request: bad webhook: the port must be one of {PORTS}")


def _parameters(answer: Answer) -> Json:
    """The call in an answer's body. Any other body is ignored."""
    with suppress(ValueError):
        if answer.content_type == "application/x-www-form-urlencoded":
            return decode_parameters(dict(parse_qsl(answer.body.decode())))
        if answer.content_type == "application/json" and isinstance(
            body := json.loads(answer.body), dict
        ):
            return decode_parameters(body)
    return {}
