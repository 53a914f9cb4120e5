"""Where a bot's credentials go, given the settings that are already there."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from bot.errors import UserError
from bot.settings.accounts import Account, FeishuAccount, TelegramAccount
from bot.settings.fields import UNSET_VARIABLE
from bot.settings.load import Settings
from bot.setup.files import Change, SettingsFiles
from bot.setup.json5_edit import DoesNotFit

# A field's key in the config, and its variable.
_SPELLINGS = {
    "app_id": ("appId", "FEISHU_APP_ID"),
    "app_secret": ("appSecret", "FEISHU_APP_SECRET"),
    "base_url": ("domain", "FEISHU_DOMAIN"),
    "bot_token": ("botToken", "TELEGRAM_BOT_TOKEN"),
    "api_root": ("apiRoot", "TELEGRAM_API_ROOT"),
    "proxy": ("proxy", "TELEGRAM_PROXY"),
}
_SECRET_FIELDS = ("app_secret", "bot_token", "proxy")
_VARIABLES = tuple(variable for _, variable in _SPELLINGS.values())


def change_for(files: SettingsFiles, account: Account) -> Change | None:
    """The least change after which this bot works, in this shell and in any, as do all others."""
    before = files.load()
    for change in _ways(files, before, account):
        with suppress(UserError, DoesNotFit):
            if all(_holds(files, change, lacks, account) for lacks in ((), _VARIABLES)):
                return change
    return None


def _ways(files: SettingsFiles, before: Settings, account: Account) -> Iterator[Change]:
    values, variables = _values(account), files.variables().values
    siblings = [each for each in before.accounts if each.channel == account.channel]
    yield Change()
    usual = _values(type(account)())
    yield Change(variables={_SPELLINGS[k][1]: v for k, v in values.items() if v != usual[k]})
    for secret in (each.secrets[0] for each in siblings):  # a variable of the user's own naming
        unset = UNSET_VARIABLE.fullmatch(secret)
        for name in [unset[1]] if unset else [n for n, v in variables.items() if v == secret]:
            yield Change(variables={name: account.secrets[0]})
    yield _as_another_account(account, siblings, set(variables))


def _as_another_account(account: Account, siblings: list[Account], taken: set[str]) -> Change:
    names = [each.account_id for each in siblings]
    name = next(each for n in count(1) if (each := f"gate{n if n > 1 else ''}") not in names)
    entry, variables = {}, {}
    for field, value in _values(account).items():
        key, variable = _SPELLINGS[field]
        if field in _SECRET_FIELDS and value:
            stem = re.sub("_", f"_{name.upper()}_", variable, count=1)
            variable = next(v for n in count(1) if (v := stem + f"_{n}" * (n > 1)) not in taken)
            variables[variable], value = value, f"${{{variable}}}"
        entry[key] = value
    # An account that only variables describe is dropped once the file names another.
    accounts = {each: dict[str, str]() for each in names if each == "default"} | {name: entry}
    return Change({"channels": {account.channel: {"accounts": accounts}}}, variables)


def _holds(files: SettingsFiles, change: Change, lacks: tuple[str, ...], account: Account) -> bool:
    before, after = files.load(without=lacks), files.load(change, without=lacks)
    working = [each for each in after.accounts if after.problem_of(each) is None]
    others = [e for e in before.accounts if e.problem is None and e.identity != account.identity]
    same = [_values(each) for each in working if each.identity == account.identity]
    kept = [_values(each) for each in after.accounts]
    return same == [_values(account)] and all(_values(each) in kept for each in others)


def _values(account: Account) -> dict[str, str]:
    match account:
        case FeishuAccount():
            keys = {"app_id": account.app_id, "app_secret": account.secret}
            return keys | {"base_url": account.base_url}
        case TelegramAccount():
            route = {"api_root": account.api_root, "proxy": account.proxy_url or ""}
            return {"bot_token": account.token} | route
