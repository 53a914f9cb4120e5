"""Creating a Feishu app, with its scopes, events and callback, by a QR code."""

import asyncio
from io import StringIO
from typing import Any

import segno
lazy from lark_oapi.scene.registration import aregister_app, errors  # takes seconds

from bot.settings.fields import BRANDS
from bot.setup import scopes
from bot.setup.console import Console

_FEISHU, _LARK = BRANDS["feishu"], BRANDS["lark"]
_ACCOUNTS = {_FEISHU: "https://accounts.feishu.cn", _LARK: "https://accounts.larksuite.com"}
_WANTED = {
    "scopes": {"tenant": list(scopes.ALL)},
    "events": {"items": {"tenant": list(scopes.EVENTS)}},
    "callbacks": {"items": list(scopes.CALLBACKS)},
}


def register(console: Console, base_url: str, app_id: str | None, seconds: float) -> dict[str, str]:
    """The account's keys, as the config spells them. An `app_id` names an app to amend."""
    console.say("qr.loading")

    def show(code: dict[str, Any]) -> None:
        console.say("qr.scan", span=console.voice.span(min(seconds, code["expire_in"])))
        if console.has_a_person:
            picture = StringIO()
            segno.make_qr(code["url"], error="L").terminal(picture, compact=True, border=2)
            console.write(picture.getvalue(), end="")
        console.write(code["url"])

    flow = aregister_app(
        show,
        source="phasegate",
        domain=_ACCOUNTS.get(base_url, base_url),
        lark_domain=_ACCOUNTS[_LARK] if base_url in _ACCOUNTS else base_url,
        app_preset=None if app_id else {"name": "phasegate"},
        addons=_WANTED,
        create_only=not app_id,  # the page would also offer the app that OpenClaw listens on
        app_id=app_id,
    )
    try:
        granted = asyncio.run(asyncio.wait_for(flow, seconds))
    except TimeoutError, errors.AppExpiredError:
        raise console.error("qr.expired") from None
    except errors.AppAccessDeniedError:
        raise console.error("qr.declined") from None
    except Exception as error:  # the SDK passes on whatever its HTTP client raises
        cause = getattr(error, "code", type(error).__name__)
        raise console.error("qr.failed", cause=cause) from None
    brand = (granted.get("user_info") or {}).get("tenant_brand")
    domain = brand if base_url in _ACCOUNTS and brand in BRANDS else base_url
    return {"appId": granted["client_id"], "appSecret": granted["client_secret"], "domain": domain}
