"""Feishu's HTTP API: the tenant token, and its error codes as our errors."""

import asyncio
import json
import logging
import re
from contextlib import suppress
from typing import Any

import aiohttp

from bot.channels.channel import (
    ChannelError,
    ContentRefused,
    CredentialsRejected,
    MessageGone,
    TryAgain,
    Unreachable,
)
from bot.channels.http import UPLOAD_SECONDS, network_errors, open_session
from bot.clock import Clock
from bot.exhibits import Upload
from bot.logs import keep_secret
from bot.settings.accounts import FeishuAccount

log = logging.getLogger(__name__)
Json = dict[str, Any]

_RENEW_EARLY_SECONDS = 300


class _TokenRejected(TryAgain):
    """The tenant token, not the app's secret."""


_REACTIONS: dict[tuple[int, ...], tuple[type[ChannelError], str]] = {
    (99991661, 99991663, 99991664, 99991665, 99991668): (_TokenRejected, ""),
    (10003, 10014, 10015, 1000040345): (
        CredentialsRejected,
        "Check FEISHU_APP_ID and FEISHU_APP_SECRET (appId and appSecret).",
    ),
    (1000040351,): (
        CredentialsRejected,
        "The app is on the other brand: switch FEISHU_DOMAIN (domain) between feishu and lark.",
    ),
    (99991672, 230027): (Unreachable, "Grant that scope in the console, and publish a version."),
    (99991403,): (Unreachable, "This month's API quota is spent. Upgrade the plan, or wait."),
    (230002,): (Unreachable, "Add the bot to the group."),
    (232009,): (Unreachable, "That group was disbanded. Take it out of the settings."),
    (230006,): (Unreachable, "Add the Bot feature to the app, and publish a version."),
    (230013,): (Unreachable, "Widen the app's availability to this person, and publish a version."),
    (230018, 230035): (Unreachable, "Let the bot speak in that group."),
    (99992361,): (Unreachable, "That open id is another app's. Use the union id that /id gives."),
    (230011, 230019, 230031, 230050, 230110, 231003): (MessageGone, ""),
    (230022, 230025, 230028, 230099, 234001, 234006, 234010, 234011, 234039): (ContentRefused, ""),
    (230001,): (ContentRefused, "Compare the chat's id in the settings with what /id says."),
    (1, 1000040343, 230020, 230049, 99991400): (TryAgain, ""),
}


class FeishuApi:
    def __init__(self, account: FeishuAccount, clock: Clock) -> None:
        self.session = open_session(account.base_url)
        self._account = account
        self._clock = clock
        self._token: str | None = None
        self._renew_at = 0.0
        self._renewing = asyncio.Lock()

    async def call(self, method: str, path: str, body: Json | None = None) -> Json:
        """A body with an Upload among its values goes as a form."""
        try:
            return await self._request(
                method, f"/open-apis{path}", body, await self._tenant_token()
            )
        except _TokenRejected:
            self._token = None
            return await self._request(
                method, f"/open-apis{path}", body, await self._tenant_token()
            )

    async def socket_endpoint(self) -> Json:
        keys = {"AppID": self._account.app_id, "AppSecret": self._account.secret}
        endpoint: Json = (await self._request("POST", "/callback/ws/endpoint", keys))["data"]
        return endpoint

    async def _tenant_token(self) -> str:
        async with self._renewing:
            if self._token is None or self._clock.monotonic() >= self._renew_at:
                keys = {"app_id": self._account.app_id, "app_secret": self._account.secret}
                path = "/open-apis/auth/v3/tenant_access_token/internal"
                granted = await self._request("POST", path, keys)
                self._token = str(granted["tenant_access_token"])
                self._renew_at = self._clock.monotonic() + granted["expire"] - _RENEW_EARLY_SECONDS
                keep_secret([self._token])
            return self._token

    async def _request(self, method: str, path: str, body: Json | None, token: str = "") -> Json:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        base = self._account.base_url
        with network_errors(base, "Check the network and FEISHU_DOMAIN (domain)."):
            async with self.session.request(
                method, base + path, headers=headers, **_encoded(body)
            ) as reply:
                answer = _read(await reply.read())
        code = answer["code"]  # the body decides, whatever the HTTP status
        if code == 0:
            return answer
        if log_id := reply.headers.get("X-Tt-Logid"):
            log.info("Feishu's log id for error %s: %s", code, log_id)
        busy = code is None or reply.status == 429 or reply.status >= 500
        kind, fix = next(
            (reaction for codes, reaction in _REACTIONS.items() if code in codes),
            (TryAgain if busy else Unreachable, ""),
        )
        problem = (
            f"Feishu error {code or reply.status}: {str(answer.get('msg'))[:400]}. {fix}".strip()
        )
        reset = reply.headers.get("x-ogw-ratelimit-reset", "")
        if kind is TryAgain and re.fullmatch("[0-9]{1,4}", reset):
            raise TryAgain(problem, int(reset))
        raise kind(problem)


def _read(body: bytes) -> Json:
    """A gateway in between may answer with a page of its own."""
    with suppress(ValueError, RecursionError):
        if isinstance(answer := json.loads(body), dict) and "code" in answer:
            return answer
    return {"code": None, "msg": "an unreadable answer"}


def _encoded(body: Json | None) -> Json:
    if body is None:
        return {}
    if not any(isinstance(value, Upload) for value in body.values()):
        text = json.dumps(body, ensure_ascii=False)
        return {"data": aiohttp.StringPayload(text, content_type="application/json; charset=utf-8")}
    form = aiohttp.FormData(quote_fields=False)
    for name, value in body.items():
        if isinstance(value, Upload):
            form.add_field(name, value.content, filename=value.name)
        else:
            form.add_field(name, value)
    return {"data": form, "timeout": aiohttp.ClientTimeout(total=UPLOAD_SECONDS)}
