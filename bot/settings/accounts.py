"""One bot on each platform: its credentials, its chats, and why it could not connect."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, SecretStr

from bot.errors import UserError
from bot.settings.fields import (
    BRANDS,
    UNSET_VARIABLE,
    ApiRoot,
    ConnectionMode,
    Domain,
    FeishuChats,
    Host,
    Port,
    Proxy,
    Secret,
    TelegramChats,
    WebhookPath,
    WebhookUrl,
)
from bot.settings.variables import read_text
from handlers.model.roster import AccountId, AgentId
from handlers.model.values import Flag, Names, Shared, Written, fold


@dataclass(frozen=True)
class Webhook:
    """Where the bot listens for what a platform posts."""

    host: str
    port: int
    path: str
    url: str | None = field(default=None, repr=False)  # the public one; Feishu's is in its console


class _Account(Shared):
    channel: ClassVar[str]

    other_names = {"groupsenderallowfrom": "groupAllowFrom"}  # noqa: RUF012

    account_id: AccountId = "default"
    enabled: Flag = True
    allow_from: Names = ()
    group_allow_from: Names | None = None
    webhook_host: Host = "127.0.0.1"

    def guests(self, private: bool) -> frozenset[str]:
        """OpenClaw lets an id begin with its channel."""
        listed = (
            self.allow_from if private or self.group_allow_from is None else self.group_allow_from
        )
        return frozenset(each.rpartition(":")[2] for each in listed)

    @property
    def bot(self) -> str:
        return f"{self.channel}:{self.account_id}"


class FeishuAccount(_Account):
    channel: ClassVar[str] = "feishu"
    credentials: ClassVar[tuple[str, ...]] = ("appid", "appsecret")

    chats: FeishuChats = ()
    app_id: str = ""
    app_secret: Secret = SecretStr("")
    base_url: Domain = Field(BRANDS["feishu"], alias="domain")
    connection_mode: ConnectionMode = "websocket"
    encrypt_key: Secret = SecretStr("")
    verification_token: Secret = SecretStr("")
    webhook_port: Port = 3000
    webhook_path: WebhookPath = "/feishu/events"

    @property
    def webhook(self) -> Webhook | None:
        if self.connection_mode != "webhook":
            return None
        return Webhook(self.webhook_host, self.webhook_port, self.webhook_path)

    @property
    def secret(self) -> str:
        return self.app_secret.get_secret_value()

    @property
    def secrets(self) -> list[str]:
        keys = (self.app_secret, self.encrypt_key, self.verification_token)
        return [key.get_secret_value() for key in keys]

    @property
    def identity(self) -> str:
        return self.app_id

    @property
    def problem(self) -> str | None:
        """Credentials are checked apart from the rest: only `run` needs them."""
        return (
            _fault(self.app_id, "appId (FEISHU_APP_ID)", r"[\w-]+")
            or _fault(self.secret, "appSecret (FEISHU_APP_SECRET)", r"[!-~]+")
            or self._webhook_problem()
        )

    def _webhook_problem(self) -> str | None:
        if self.webhook is None:
            return None
        key, token = self.encrypt_key.get_secret_value(), self.verification_token.get_secret_value()
        if not key:
            return (
                "encryptKey is missing, and without one Feishu signs nothing. "
                "Set an Encrypt Key in the console, and copy it."
            )
        return _unset(key, "encryptKey") or _unset(token, "verificationToken")


class Topic(Written):
    agent_id: AgentId | None = None


class Group(Written):
    topics: dict[str, Topic] = Field(default_factory=dict)


class TelegramAccount(_Account):
    channel: ClassVar[str] = "telegram"
    credentials: ClassVar[tuple[str, ...]] = ("bottoken", "tokenfile")

    chats: TelegramChats = ()
    bot_token: Secret = SecretStr("")
    token_file: str | None = None
    api_root: ApiRoot = "https://api.telegram.org"
    proxy: Proxy = SecretStr("")
    groups: dict[str, Group] = Field(default_factory=dict)
    webhook_url: WebhookUrl = Field("", repr=False)
    webhook_secret: Secret = SecretStr("")
    webhook_port: Port = 8787
    webhook_path: WebhookPath = "/telegram-webhook"

    @classmethod
    def on_unknown_key(cls, key: str) -> None:
        if fold(key) != "webhookcertpath":  # OpenClaw's own, and no typo of webhookPath
            super().on_unknown_key(key)

    @property
    def webhook(self) -> Webhook | None:
        if not self.webhook_url:
            return None
        return Webhook(self.webhook_host, self.webhook_port, self.webhook_path, self.webhook_url)

    @property
    def token(self) -> str:
        return self.bot_token.get_secret_value()

    @property
    def proxy_url(self) -> str | None:
        return self.proxy.get_secret_value() or None

    @property
    def secrets(self) -> list[str]:
        password = urlsplit(self.proxy_url or "").password or ""
        return [self.token, password, unquote(password), self.webhook_secret.get_secret_value()]

    @property
    def identity(self) -> str:
        return self.token.partition(":")[0]

    @property
    def problem(self) -> str | None:
        if self.token_file and not self.token:
            return f"tokenFile {self.token_file} is missing, empty or unreadable."
        fault = _fault(self.token, "botToken (TELEGRAM_BOT_TOKEN)", r"\d+:[\w-]+")
        return fault or _unset(self.proxy_url or "", "proxy") or self._webhook_problem()

    def _webhook_problem(self) -> str | None:
        if self.webhook is None:
            return None
        secret = self.webhook_secret.get_secret_value()
        if unset := _unset(self.webhook_url, "webhookUrl") or _unset(secret, "webhookSecret"):
            return unset
        if not re.fullmatch(r"[\w-]{0,256}", secret, re.ASCII):
            return "webhookSecret may have up to 256 letters, digits, _ and -. Or leave it out."
        return None

    def with_token_file(self, folder: Path) -> Self:
        if self.token_file is None:
            return self
        token = ""
        with suppress(UserError):  # shows as `problem`
            token = read_text(folder / os.path.expanduser(self.token_file)).strip()
        return self.model_copy(update={"bot_token": SecretStr(token)})


type Account = FeishuAccount | TelegramAccount


def _unset(value: str, name: str) -> str | None:
    if unset := UNSET_VARIABLE.search(value):
        return f"{name} needs the variable {unset[1]}. Set it in .env or the environment."
    return None


def _fault(value: str, name: str, shape: str) -> str | None:
    if unset := _unset(value, name):
        return unset
    if not value:
        return f"{name} is missing. Copy it from the platform."
    if not re.fullmatch(shape, value, re.ASCII):
        return f"{name} has the wrong form. Copy it again, without quotes or spaces."
    return None
