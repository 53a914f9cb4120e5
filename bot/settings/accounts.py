"""Bots and their credentials, in the shapes that OpenClaw gives `channels`."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, TypeVar
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from handlers.model.roster import AccountId, AgentId
from handlers.model.values import Flag, Items, Shared, Written, fold

UNSET_VARIABLE = re.compile(r"\$\{(\w+)\}")
_BRANDS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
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
        url.scheme == "http" and _LOOPBACK.fullmatch(url.hostname or "")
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
    shape = r"(https?|socks(4|5|5h))://([^/]*@)?([\w.-]+|\[[0-9a-f:]+\]):\d{1,5}/?"
    if proxy and not UNSET_VARIABLE.search(proxy) and not re.fullmatch(shape, proxy):
        raise ValueError("write http://HOST:PORT or socks5://HOST:PORT")
    return written


Secret = Annotated[SecretStr, BeforeValidator(lambda v: v.strip() if isinstance(v, str) else v)]
Domain = Annotated[str, AfterValidator(_domain)]
ApiRoot = Annotated[str, AfterValidator(_api_root)]
Proxy = Annotated[Secret, AfterValidator(_proxy)]
FeishuChats = Annotated[Items, matching(r"o[cun]_[\w:-]+", "a Feishu chat id starts with oc_")]
FeishuUsers = Annotated[Items, matching(r"[\w-]+", "write a Feishu union id, such as on_1a2b")]
TelegramChats = Annotated[Items, matching(r"-?\d+(:topic:\d+)?", "a Telegram chat id is a number")]
TelegramUsers = Annotated[
    Items, matching(r"\d+", "a Telegram user id is a number, not a name"), AfterValidator(_somebody)
]


class FeishuAccount(Shared):
    channel: ClassVar[str] = "feishu"
    credentials: ClassVar[tuple[str, ...]] = ("appid", "appsecret")

    enabled: Flag = True
    chats: FeishuChats = ()
    app_id: str = ""
    app_secret: Secret = SecretStr("")
    base_url: Domain = Field(_BRANDS["feishu"], alias="domain")

    @property
    def secret(self) -> str:
        return self.app_secret.get_secret_value()

    @property
    def secrets(self) -> list[str]:
        return [self.secret]

    @property
    def identity(self) -> str:
        return self.app_id

    @property
    def problem(self) -> str | None:
        """Credentials are checked apart from the rest: only `run` needs them."""
        return _fault(self.app_id, "appId (FEISHU_APP_ID)", r"[\w-]+") or _fault(
            self.secret, "appSecret (FEISHU_APP_SECRET)", r"[!-~]+"
        )


class Topic(Written):
    agent_id: AgentId | None = None


class Group(Written):
    topics: dict[str, Topic] = Field(default_factory=dict)


class TelegramAccount(Shared):
    channel: ClassVar[str] = "telegram"
    credentials: ClassVar[tuple[str, ...]] = ("bottoken", "tokenfile")

    enabled: Flag = True
    chats: TelegramChats = ()
    bot_token: Secret = SecretStr("")
    token_file: Path | None = None
    api_root: ApiRoot = "https://api.telegram.org"
    proxy: Proxy = SecretStr("")
    groups: dict[str, Group] = Field(default_factory=dict)

    @property
    def token(self) -> str:
        if self.token_file:
            return self.token_file.expanduser().read_text("utf-8-sig", "replace").strip()
        return self.bot_token.get_secret_value()

    @property
    def proxy_url(self) -> str | None:
        return self.proxy.get_secret_value() or None

    @property
    def secrets(self) -> list[str]:
        password = urlsplit(self.proxy_url or "").password or ""
        return [self.token, password, unquote(password)]

    @property
    def identity(self) -> str:
        return self.token

    @property
    def problem(self) -> str | None:
        try:
            fault = _fault(self.token, "botToken (TELEGRAM_BOT_TOKEN)", r"\d+:[\w-]+")
        except OSError as error:
            return f"cannot read tokenFile {self.token_file}: {error.strerror}"
        return fault or (self.proxy_url and _fault(self.proxy_url, "proxy", ".+"))


Account = FeishuAccount | TelegramAccount
_A = TypeVar("_A", FeishuAccount, TelegramAccount)


def _fault(value: str, name: str, shape: str) -> str | None:
    if unset := UNSET_VARIABLE.search(value):
        return f"{name} needs the variable {unset[1]}. Set it in .env or the environment."
    if not value:
        return f"{name} is missing. Copy it from the platform."
    if not re.fullmatch(shape, value, re.ASCII):
        return f"{name} has the wrong form. Copy it again, without quotes or spaces."
    return None


class Platform(Shared, Generic[_A]):
    accounts: dict[AccountId, _A] = Field(default_factory=dict)
    default_agent_for_group: dict[str, AgentId] = Field(default_factory=dict)

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        """What stands on the platform itself is the default account, and the others' defaults."""
        own = {key: value for key, value in written.items() if fold(key) != "accounts"}
        accounts = next((value for key, value in written.items() if key not in own), None) or {}
        if isinstance(accounts, list):
            accounts = dict(map(_named, accounts))
        if not isinstance(accounts, dict):
            return written
        credentials = (*FeishuAccount.credentials, *TelegramAccount.credentials)
        shared = {key: value for key, value in own.items() if fold(key) not in credentials}
        accounts = {n: shared | a if isinstance(a, dict) else a for n, a in accounts.items()}
        if shared != own or not accounts:
            accounts["default"] = own | accounts.get("default", {})
        return own | {"accounts": accounts}


def _named(account: Any) -> tuple[str, Any]:
    if not isinstance(account, dict):
        return "default", account
    names = (account.get(key) for key in ("account", "accountId", "id", "name"))
    return str(next(filter(None, names), "default")), account


def _list_as_accounts(written: Any) -> Any:
    return {"accounts": written} if isinstance(written, list) else written


class Channels(Shared):
    feishu: Annotated[Platform[FeishuAccount], BeforeValidator(_list_as_accounts)] | None = None
    telegram: Annotated[Platform[TelegramAccount], BeforeValidator(_list_as_accounts)] | None = None
