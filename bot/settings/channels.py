"""The `channels` setting, in the shapes that OpenClaw gives it, and the accounts that it names."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import BeforeValidator, Field, model_validator

from bot.settings.accounts import Account, FeishuAccount, TelegramAccount
from bot.settings.environment import Environment
from handlers.model.roster import AccountId, AgentId, normal_id
from handlers.model.values import Shared, fold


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


def all_accounts(channels: Channels, env: Environment, folder: Path) -> list[Account]:
    """Also those that are disabled. A `tokenFile` is relative to `folder`."""
    feishu = _with_variables(
        channels.feishu.accounts if channels.feishu else {},
        FeishuAccount(),
        credentials={"app_id": env.feishu_app_id, "app_secret": env.feishu_app_secret},
        options={"base_url": env.feishu_domain},
        chats=env.feishu_chats,
    )
    telegram = _with_variables(
        channels.telegram.accounts if channels.telegram else {},
        TelegramAccount(),
        credentials={"bot_token": env.telegram_bot_token},
        options={"api_root": env.telegram_api_root, "proxy": env.telegram_proxy},
        chats=env.telegram_chats,
    )
    return [*feishu, *(account.with_token_file(folder) for account in telegram)]


def _with_variables[A: Account](
    written: dict[str, A],
    blank: A,
    credentials: Mapping[str, object],
    options: Mapping[str, object],
    chats: tuple[str, ...],
) -> Iterator[A]:
    """Variables fill in what an account leaves out. Credentials and chats are the default one's."""
    accounts: dict[str, A] = written
    if not written and (chats or any(credentials.values())):
        accounts = {"default": blank}
    first = "default" if "default" in accounts else next(iter(accounts), None)
    for name, account in accounts.items():
        given = {**credentials, **options} if name == first else options
        update = {k: v for k, v in given.items() if v and k not in account.model_fields_set}
        if name == first:
            update["chats"] = tuple(dict.fromkeys((*account.chats, *chats)))
        yield cast(A, account.model_copy(update=update))
