"""python-telegram-bot on aiohttp, and its errors as ours."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import aiohttp
from telegram import error
from telegram.request import BaseRequest, RequestData
from telegram.warnings import PTBUserWarning

from bot.channels.channel import (
    ChannelError,
    ChatMoved,
    ContentRefused,
    Contested,
    CredentialsRejected,
    MessageGone,
    TryAgain,
    Unreachable,
)
from bot.channels.http import CALL_SECONDS, network_errors, open_session

warnings.filterwarnings("ignore", ".*retry_after")
# It would have us call the methods that parse all of an answer. See wire.py.
warnings.filterwarnings("ignore", "Please use 'Bot", PTBUserWarning)

_RIVAL_PAUSE_SECONDS = 5
_NO_SUCH_CHAT = re.compile("chat not found|thread not found|topic_(closed|deleted)|peer_id_invalid")
_NO_RIGHTS = re.compile("not enough rights|have no rights|chat_write_forbidden|chat_restricted")
_NO_SUCH_MESSAGE = re.compile("message to edit not found|can't be edited|message_id_invalid")


class AiohttpRequest(BaseRequest):
    def __init__(self, api_root: str, proxy: str | None) -> None:
        self._api_root = api_root
        self._session = open_session(api_root, proxy)

    @property
    def read_timeout(self) -> float:
        return CALL_SECONDS

    async def initialize(self) -> None:
        """The session opens its connections as they are needed."""

    async def shutdown(self) -> None:
        await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        *_: Any,
        **__: Any,
    ) -> tuple[int, bytes]:
        # A deadline for the whole call, or a dead proxy would hang the poll for ever.
        seconds = read_timeout if isinstance(read_timeout, int | float) else CALL_SECONDS
        form = aiohttp.FormData(
            request_data.json_parameters if request_data else (), quote_fields=False
        )
        for field, (name, content, kind) in (
            request_data.multipart_data.items() if request_data else ()
        ):
            form.add_field(field, content, filename=name, content_type=kind)
        timeout = aiohttp.ClientTimeout(total=seconds)
        with network_errors(self._api_root, "Check the network, or set a proxy (TELEGRAM_PROXY)."):
            async with self._session.request(method, url, data=form, timeout=timeout) as response:
                status, body = response.status, await response.read()
        # A proxy's 400 or 403 says nothing about the message or the chat.
        if not body.lstrip().startswith(b"{"):
            raise TryAgain(
                f"cannot reach Telegram: something else answers (HTTP {status}). If that lasts, "
                "check the proxy, and apiRoot if you set it."
            )
        return status, body


@contextmanager
def telegram_errors() -> Iterator[None]:
    try:
        yield
    except error.TelegramError as refusal:
        if translated := _translate(refusal):
            raise translated from None


def _translate(refusal: error.TelegramError) -> ChannelError | None:
    """None where the refusal means that there was nothing to do."""
    said = refusal.message.lower()[:200]
    match refusal:
        case _ if isinstance(refusal.__cause__, ChannelError):
            return refusal.__cause__
        case error.InvalidToken():
            return CredentialsRejected(
                "Telegram rejected the token. Copy it again from @BotFather into "
                "TELEGRAM_BOT_TOKEN or botToken, and check apiRoot if you set it."
            )
        case error.ChatMigrated():
            return ChatMoved(str(refusal.new_chat_id))
        case error.RetryAfter(retry_after=wait):
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
            return TryAgain("Telegram asks us to slow down", seconds)
        case error.Conflict() if "webhook" in said:
            return TryAgain("this bot has a webhook. Delete it, or give phasegate its own bot.")
        case error.Conflict():
            return Contested(
                "another program polls this bot. Give phasegate its own bot.", _RIVAL_PAUSE_SECONDS
            )
        case error.Forbidden():
            return Unreachable(f"{said}. Add the bot to the chat, or send it /start in private.")
        case error.BadRequest():
            return _bad_request(said)
    return TryAgain(f"Telegram failed: {said}")


def _bad_request(said: str) -> ChannelError | None:
    if "message is not modified" in said:
        return None
    if _NO_SUCH_MESSAGE.search(said):
        return MessageGone(said)
    if _NO_SUCH_CHAT.search(said):
        return Unreachable(
            f"{said}. Add the bot there, or send it /start in private, and compare the setting "
            "with what /id says."
        )
    if _NO_RIGHTS.search(said):
        return Unreachable(f"{said}. Let the bot send messages in that chat.")
    return ContentRefused(said)
