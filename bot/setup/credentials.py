"""Getting a bot's credentials: from the settings, the flags, a QR code or the keyboard."""

import sys
from collections.abc import Mapping

from pydantic import ValidationError

from bot.logs import keep_secret
from bot.settings.accounts import Account, FeishuAccount, TelegramAccount
from bot.settings.environment import Environment
from bot.settings.fields import UNSET_VARIABLE
from bot.settings.load import Settings
from bot.setup.answers import Answers
from bot.setup.console import Console
from handlers.model.values import explain
lazy from bot.setup.registration import register


def choose_account(
    console: Console, answers: Answers, settings: Settings, env: Environment
) -> Account:
    platform = _platform(console, answers, settings)
    known = [each for each in settings.accounts if each.channel == platform]
    secret = answers.app_secret if platform == "feishu" else answers.token
    if answers.secret_stdin and not (secret := sys.stdin.readline().strip()):
        raise console.error("init.no_secret_piped")
    keep_secret(filter(None, (secret, answers.proxy)))

    names_a_bot = secret or answers.app_id or answers.qr is not None
    offered = () if names_a_bot else (each for each in known if not each.problem)
    wanted = (a for a in offered if console.confirm("init.reuse", answers.reuse, True, bot=a.bot))
    reused = next(wanted, None)
    named = next((each for each in known if each.identity == answers.app_id), None)
    like = reused or named or next(iter(known), None)  # a second bot takes the first one's route
    if platform == "feishu":
        return _feishu(console, answers, env, secret, like, reused is not None)
    return _telegram(console, answers, env, secret, like, reused is not None)


def _platform(console: Console, answers: Answers, settings: Settings) -> str:
    if answers.platform:
        return answers.platform
    if answers.token or answers.api_root or answers.proxy:
        return "telegram"
    if answers.app_id or answers.app_secret or answers.domain or answers.qr is not None:
        return "feishu"
    # The likeliest is one with a bot and no chat, and then one with neither.
    seated = {seat.place.channel for seat in settings.team.seats}
    order = (*(each.channel for each in settings.accounts), "feishu", "telegram")
    likeliest = next((channel for channel in order if channel not in seated), "feishu")
    return console.choose("init.platform", ("feishu", "telegram"), likeliest)


def _feishu(
    console: Console,
    answers: Answers,
    env: Environment,
    secret: str | None,
    like: Account | None,
    reused: bool,
) -> Account:
    app_id, domain = answers.app_id, answers.domain or env.feishu_domain
    if isinstance(like, FeishuAccount):
        domain = answers.domain or like.base_url
        if reused or like.problem:  # the variables may hold only one of the two keys
            app_id = app_id or like.app_id
        if app_id and like.app_id in ("", app_id) and not UNSET_VARIABLE.search(like.secret):
            secret = secret or like.secret
    by_qr = answers.qr
    if by_qr is None:
        by_qr = not (app_id or secret) and console.choose("init.how", ("qr", "paste"), "qr") == "qr"
    if by_qr:
        base_url = _validated(console, FeishuAccount, {"domain": domain}).base_url
        return _validated(console, FeishuAccount, register(console, base_url, app_id, answers.wait))
    if not (app_id or secret):
        console.say("init.feishu_app")
        domain = domain or console.choose("init.domain", ("feishu", "lark"), "feishu")
    app_id = app_id or console.require("init.app_id", "--app-id")
    secret = secret or console.require("init.app_secret", "--app-secret", secret=True)
    keys = {"appId": app_id, "appSecret": secret, "domain": domain}
    return _validated(console, FeishuAccount, keys)


def _telegram(
    console: Console,
    answers: Answers,
    env: Environment,
    token: str | None,
    like: Account | None,
    reused: bool,
) -> Account:
    api_root = env.telegram_api_root
    proxy = env.telegram_proxy.get_secret_value() if env.telegram_proxy else None
    if isinstance(like, TelegramAccount):
        api_root, proxy = like.api_root, like.proxy_url
        token = like.token if reused else token
    if not token:
        console.say("init.telegram_bot")
        token = console.require("init.token", "--token", secret=True)
    keys = {
        "botToken": token,
        "apiRoot": answers.api_root or api_root,
        "proxy": answers.proxy or proxy,
    }
    return _validated(console, TelegramAccount, keys)


def _validated[A: (FeishuAccount, TelegramAccount)](
    console: Console, kind: type[A], keys: Mapping[str, str | None]
) -> A:
    try:
        account = kind.model_validate(keys)
    except ValidationError as error:
        raise console.error("init.invalid", problem=explain(error)) from None
    keep_secret(account.secrets)
    return account
