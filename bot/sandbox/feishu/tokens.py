"""Tenant access tokens."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.sandbox.chat import Json
from bot.sandbox.feishu.tenant import FeishuApp
from bot.sandbox.refusals import Refusal, Violation

LIFETIME = timedelta(hours=2)
RENEWAL_WINDOW = timedelta(minutes=30)
TOKEN_MISSING = 99991661
TOKEN_REJECTED = 99991663


@dataclass(frozen=True)
class Grant:
    app: FeishuApp
    expires: datetime


class Tokens:
    def __init__(self, now: Callable[[], datetime]) -> None:
        self._now = now
        self._grants: dict[str, Grant] = {}

    def issue(self, app: FeishuApp) -> Json:
        """Asking again gives the same token, with less time left, until it is nearly spent."""
        now = self._now()
        for token, grant in self._grants.items():
            if grant.app is app and (left := grant.expires - now) >= RENEWAL_WINDOW:
                return {"tenant_access_token": token, "expire": int(left.total_seconds())}
        token = f"t-{secrets.token_hex(16)}"
        self._grants[token] = Grant(app, now + LIFETIME)
        return {"tenant_access_token": token, "expire": int(LIFETIME.total_seconds())}

    def bearer(self, authorization: str) -> FeishuApp:
        scheme, _, token = authorization.partition(" ")
        if scheme != "Bearer" or not token:
            raise Violation("Missing access token for authorization", code=TOKEN_MISSING)
        grant = self._grants.get(token)
        if grant is None or grant.expires <= self._now():
            raise Refusal("Invalid access token for authorization", code=TOKEN_REJECTED)
        return grant.app

    def revoke_all(self) -> None:
        self._grants.clear()
