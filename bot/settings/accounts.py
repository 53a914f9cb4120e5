"""Bots and their credentials, in the shapes that OpenClaw gives `channels`."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from bot.errors import UserError
from bot.settings.variables import read_text
from handlers.model.roster import AccountId, AgentId, normal_id
from handlers.model.values import Flag, Names, Shared, Written, fold, word

UNSET_VARIABLE = re.compile(r"\$\{(\w+)\}")
_BRANDS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}
LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_NOBODY = {"1087968824", "136817688", "777000"}  # shared by all anonymous admins and channels


def matching(pattern: str, fix: str) -> AfterValidator:
    def check(values: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(pattern, value, re.ASCII) for value in values):
            raise ValueError(f"{fix}; send /id to the bot to see it")
        return values

    return AfterValidator(check)


def _somebody(ids: tuple[str, ...]) -> tuple[str, ...]:
    if not _NOBODY.isdisjoint(ids):
        raise ValueError("that id stands for every anonymous sender; send /id as yourself")
    return ids


def _domain(written: str) -> str:
    if brand := _BRANDS.get(written.lower()):
        return brand
    url = urlsplit(written.rstrip("/"))
    private = url.scheme == "https" or (
        url.scheme == "http" and LOOPBACK.fullmatch(url.hostname or "")
    )
    if not private or not url.hostname or url.path or url.username:
        raise ValueError("write feishu, lark, or an https:// address with no path")
    return url.geturl()


def _api_root(written: str) -> str:
    url = urlsplit(written.rstrip("/").removesuffix("/bot"))
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ValueError("write an address such as https://api.telegram.org")
    return url.geturl()


def _proxy(written: SecretStr) -> SecretStr:
    proxy = written.get_secret_value()
    shape = (
        r"(https?|socks(4|5|5h))://([\w.~%!$&*+,;=:-]*@)?([\w.-]+|\[[0-9a-f:]+\]):(?P<port>\d+)/?"
    )
    parts = re.fullmatch(shape, proxy, re.ASCII)
    if proxy and not UNSET_VARIABLE.search(proxy) and not (parts and int(parts["port"]) < 2**16):
        raise ValueError(
            "write http://HOST:PORT or socks5://HOST:PORT; in a password, write # as %23, @ as %40"
        )
    return written


def _webhook_url(written: str) -> str:
    url = urlsplit(written)
    near = url.scheme == "http" and LOOPBACK.fullmatch(url.hostname or "")
    private = near or (url.scheme == "https" and url.hostname)
    if written and not private and not UNSET_VARIABLE.search(written):
        raise ValueError("write the https:// address at which Telegram reaches the bot")
    return written


def _webhook_path(written: str) -> str:
    if not re.fullmatch(r"/[\w.~/-]*", written, re.ASCII):
        raise ValueError("write a path such as /events, of letters, digits and . _ ~ -")
    return written


def _secret(written: Any) -> str:
    if not isinstance(written, str):
        raise ValueError('write it in quotes, or as "${NAME}" to take it from a variable')
    return written.strip()


Secret = Annotated[SecretStr, BeforeValidator(_secret)]
Domain = Annotated[str, AfterValidator(_domain)]
ApiRoot = Annotated[str, AfterValidator(_api_root)]
Proxy = Annotated[Secret, AfterValidator(_proxy)]
Host = Annotated[str, Field(min_length=1)]  # an empty one would mean every interface
Port = Annotated[int, Field(gt=0, lt=2**16)]
WebhookPath = Annotated[str, AfterValidator(_webhook_path)]
WebhookUrl = Annotated[str, AfterValidator(_webhook_url)]
ConnectionMode = Annotated[Literal["websocket", "webhook"], word("websocket", "webhook")]
FeishuChats = Annotated[Names, matching(r"o[cun]_[\w:-]+", "a Feishu chat id starts with oc_")]
FeishuUsers = Annotated[Names, matching(r"[\w-]+", "write a Feishu union id, such as on_1a2b")]
TelegramChats = Annotated[Names, matching(r"-?\d+(:topic:\d+)?", "a Telegram chat id is a number")]
TelegramUsers = Annotated[
    Names, matching(r"\d+", "a Telegram user id is a number, not a name"), AfterValidator(_somebody)
]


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
    base_url: Domain = Field(_BRANDS["feishu"], alias="domain")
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


Account = FeishuAccount | TelegramAccount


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


class Platform[A: (FeishuAccount, TelegramAccount)](Shared):
    accounts: dict[AccountId, A] = Field(default_factory=dict)
    default_agent_for_group: dict[str, AgentId] = Field(default_factory=dict)

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        """What stands on the platform itself is the default account, and the others' defaults."""
        own = {key: value for key, value in written.items() if key != "accounts"}
        accounts = written.get("accounts") or {}
        if not isinstance(accounts, dict | list):
            return written
        entries = accounts.items() if isinstance(accounts, dict) else map(_named, accounts)
        credentials = (*FeishuAccount.credentials, *TelegramAccount.credentials)
        shared = {key: value for key, value in own.items() if fold(key) not in credentials}
        by_id: dict[str, Any] = {}
        for name, account in entries:
            if not isinstance(account, dict) or normal_id(name) in by_id:
                raise ValueError("write each account as an object, under a name of its own")
            account = {key: value for key, value in account.items() if key != "account"}
            by_id[normal_id(name)] = shared | account | {"accountId": name}
        if shared != own or not by_id:
            by_id["default"] = own | by_id.get("default", {})
        return own | {"accounts": by_id}


def _named(account: Any) -> tuple[str, Any]:
    keys = ("account", "accountId", "id", "name") if isinstance(account, dict) else ()
    return str(next(filter(None, (account.get(key) for key in keys)), "default")), account


def _list_as_accounts(written: Any) -> Any:
    return {"accounts": written} if isinstance(written, list) else written


class Channels(Shared):
    feishu: Annotated[Platform[FeishuAccount], BeforeValidator(_list_as_accounts)] | None = None
    telegram: Annotated[Platform[TelegramAccount], BeforeValidator(_list_as_accounts)] | None = None

    @classmethod
    def on_unknown_key(cls, key: str) -> None:
        if fold(key) == "lark":
            raise ValueError('Lark goes under "feishu", with domain: "lark"')
        super().on_unknown_key(key)

    @model_validator(mode="after")
    def _keep_webhooks_apart(self) -> Self:
        """Or one bot would take another's events for its own."""
        accounts: list[Account] = [
            *(self.feishu.accounts.values() if self.feishu else ()),
            *(self.telegram.accounts.values() if self.telegram else ()),
        ]
        owners: dict[object, str] = {}
        for account in accounts:
            if not (account.enabled and (hook := account.webhook)):
                continue
            claims = {"webhookPath": (hook.host, hook.port, hook.path), "webhookUrl": hook.url}
            for key, claim in claims.items():
                if claim and (owner := owners.setdefault(claim, account.bot)) != account.bot:
                    raise ValueError(
                        f"{owner} and {account.bot} have the same webhook; give each its own {key}"
                    )
        return self
