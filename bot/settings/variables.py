"""Environment variables, and the .env files behind them. Scripts wait for this: keep it light."""

from collections.abc import Mapping
from io import StringIO
from os.path import expanduser
from pathlib import Path

from dotenv import dotenv_values

from bot.errors import UserError


class Variables:
    """The process's environment, over `.env` in the working folder, over `.env` in the home."""

    def __init__(self, process: Mapping[str, str], folder: Path) -> None:
        self.values = {name: value for name, value in process.items() if value.strip()}
        self.files: dict[str, Path] = {}  # where each of the others came from
        self._add(folder / ".env")
        self.home = folder / expanduser(self.values.get("PHASEGATE_HOME", "~/.phasegate"))
        self._add(self.home / ".env")

    def _add(self, file: Path) -> None:
        for name, value in read_dotenv(file).items():
            if name not in self.values:
                self.values[name], self.files[name] = value, file


def read_dotenv(file: Path) -> dict[str, str]:
    text = read_text(file) if file.is_file() else ""
    values = dotenv_values(stream=StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value}


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise UserError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
