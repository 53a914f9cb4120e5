"""The settings that are variables."""

from collections.abc import Iterator
from difflib import get_close_matches

from dotenv.parser import Binding
from pydantic import ValidationError
from pydantic.alias_generators import to_snake

from bot.errors import UserError
from bot.settings.fields import (
    ApiRoot,
    Domain,
    FeishuChats,
    FeishuUsers,
    LanguageName,
    Proxy,
    Secret,
    TelegramChats,
    TelegramUsers,
    ZoneName,
)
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


def slips(variables: Variables) -> list[str]:
    """Only warnings: a .env is often shared with other programs."""
    unset = [name for name in NAMES if name not in variables.values]
    misspelt = [
        f'{file}: {name} is not a setting; did you mean "{meant[0]}"?'
        for name, file in variables.files.items()
        if name not in NAMES and (meant := get_close_matches(name.upper(), unset, 1, 0.85))
    ]
    files = variables.lines.items()
    return misspelt + [f"{file}: {slip}" for file, lines in files for slip in _lost(lines)]


def _lost(lines: list[Binding]) -> Iterator[str]:
    """Never the line itself: it may hold a secret."""
    given: dict[str, str] = {}
    for line in lines:
        text = line.original.string
        number = line.original.line + text[: -len(text.lstrip())].count("\n")
        if line.error or (line.key and line.value is None and not line.key.isidentifier()):
            yield f"line {number} is ignored; write NAME=value, and close any quotes"
        elif line.key in NAMES:
            if given.get(line.key) not in (None, "", line.value):
                yield f"line {number} sets {line.key} again, and the earlier value is ignored"
            given[line.key] = line.value or ""
