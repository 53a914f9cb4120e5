"""The settings that are variables."""

from difflib import get_close_matches

from pydantic import ValidationError
from pydantic.alias_generators import to_snake

from bot.errors import UserError
from bot.settings.accounts import (
    ApiRoot,
    Domain,
    FeishuChats,
    FeishuUsers,
    Proxy,
    Secret,
    TelegramChats,
    TelegramUsers,
)
from bot.settings.config import LanguageName, ZoneName
from bot.settings.variables import Variables
from handlers.model.values import Items, Written, first_fault


class Environment(Written):
    """Each field is the variable of the same name, in capitals."""

    feishu_app_id: str | None = None
    feishu_app_secret: Secret | None = None
    feishu_domain: Domain | None = None
    feishu_chats: FeishuChats = ()
    feishu_approvers: FeishuUsers = ()
    telegram_bot_token: Secret | None = None
    telegram_api_root: ApiRoot | None = None
    telegram_proxy: Proxy | None = None
    telegram_chats: TelegramChats = ()
    telegram_approvers: TelegramUsers = ()
    phasegate_tasks: Items = ()
    phasegate_language: LanguageName | None = None
    phasegate_timezone: ZoneName | None = None
    phasegate_home: str | None = None
    phasegate_config: str | None = None


NAMES = [field.upper() for field in Environment.model_fields]


def read_environment(variables: Variables) -> Environment:
    try:
        return Environment.model_validate({name: variables.values.get(name) for name in NAMES})
    except ValidationError as error:
        where, fix = first_fault(error)
        name = to_snake(str(where[0])).upper()
        raise UserError(f"{variables.files.get(name, 'environment')}: {name}: {fix}") from None


def misspelt(variables: Variables) -> list[str]:
    """Only warnings: a .env is often shared with other programs."""
    unset = [name for name in NAMES if name not in variables.values]
    return [
        f'{file}: {name} is not a setting; did you mean "{meant[0]}"?'
        for name, file in variables.files.items()
        if name not in NAMES and (meant := get_close_matches(name.upper(), unset, 1, 0.85))
    ]
