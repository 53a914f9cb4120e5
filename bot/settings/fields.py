"""The kinds of value that a setting may hold. Each refusal says what to write."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from cards.wording import Language
from handlers.model.values import Names, word

UNSET_VARIABLE = re.compile(r"\$\{(\w+)\}")
BRANDS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}
LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_NOBODY = {"1087968824", "136817688", "777000"}  # shared by all anonymous admins and channels


def _matching(pattern: str, fix: str) -> AfterValidator:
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
    if brand := BRANDS.get(written.lower()):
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
FeishuChats = Annotated[Names, _matching(r"o[cun]_[\w:-]+", "a Feishu chat id starts with oc_")]
FeishuUsers = Annotated[Names, _matching(r"[\w-]+", "write a Feishu union id, such as on_1a2b")]
TelegramChats = Annotated[Names, _matching(r"-?\d+(:topic:\d+)?", "a Telegram chat id is a number")]
TelegramUsers = Annotated[
    Names,
    _matching(r"\d+", "a Telegram user id is a number, not a name"),
    AfterValidator(_somebody),
]


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except KeyError, ValueError, OSError:
        raise ValueError("write an IANA time zone, such as Asia/Shanghai") from None


LanguageName = Annotated[Language, word("zh", "en", zhcn="zh", enus="en")]
ZoneName = Annotated[str, AfterValidator(_zone)]


def gateway_url(written: str) -> str:
    url = urlsplit(re.sub("^http", "ws", written))
    near = url.scheme == "ws" and LOOPBACK.fullmatch(url.hostname or "")
    if not (near or (url.scheme == "wss" and url.hostname)) or url.username or url.query:
        raise ValueError("write ws://127.0.0.1:PORT, or wss://HOST for another machine")
    return url.geturl()
