"""Environment variables, and the .env files behind them."""

from collections.abc import Mapping
from difflib import get_close_matches
from io import StringIO
from os.path import expanduser
from pathlib import Path

from dotenv import dotenv_values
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
from bot.settings.config import LanguageName, ZoneName, read_text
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


class Variables:
    """The process's environment, over `.env` in the working folder, over `.env` in the home."""

    def __init__(self, process: Mapping[str, str], folder: Path) -> None:
        self.values = {name: value for name, value in process.items() if value.strip()}
        self._files: dict[str, Path] = {}
        self._add(folder / ".env")
        self.home = folder / expanduser(self.values.get("PHASEGATE_HOME", "~/.phasegate"))
        self._add(self.home / ".env")

    def read(self) -> Environment:
        try:
            return Environment.model_validate({name: self.values.get(name) for name in NAMES})
        except ValidationError as error:
            where, fix = first_fault(error)
            name = to_snake(str(where[0])).upper()
            raise UserError(f"{self._files.get(name, 'environment')}: {name}: {fix}") from None

    def misspelt(self) -> list[str]:
        """Only warnings: a .env is often shared with other programs."""
        unset = [name for name in NAMES if name not in self.values]
        return [
            f'{file}: {name} is not a setting; did you mean "{meant[0]}"?'
            for name, file in self._files.items()
            if name not in NAMES and (meant := get_close_matches(name.upper(), unset, 1, 0.85))
        ]

    def _add(self, file: Path) -> None:
        if file.is_file():
            for name, value in dotenv_values(
                stream=StringIO(read_text(file)), interpolate=False
            ).items():
                if value and name not in self.values:
                    self.values[name], self._files[name] = value, file
