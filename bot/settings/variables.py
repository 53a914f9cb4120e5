"""Environment variables, and the .env files behind them. Scripts wait for this: keep it light."""

from collections.abc import Iterable, Mapping
from io import StringIO
from os.path import expanduser
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from bot.errors import UserError
from bot.textfile import read_text_file


class Variables:
    """The process's environment, over `.env` in the working folder, over `.env` in the home."""

    def __init__(self, process: Mapping[str, str], folder: Path) -> None:
        self.values = {name: value for name, value in process.items() if value.strip()}
        self.files: dict[str, Path] = {}  # where each of the others came from
        self.lines: dict[Path, list[Binding]] = {}
        self._add(folder / ".env")
        self.home = folder / expanduser(self.values.get("PHASEGATE_HOME", "~/.phasegate"))
        self._add(self.home / ".env")

    def _add(self, file: Path) -> None:
        self.lines[file] = _lines(file)
        for name, value in values_in(self.lines[file]).items():
            if name not in self.values:
                self.values[name], self.files[name] = value, file


def read_dotenv(file: Path) -> dict[str, str]:
    return values_in(_lines(file))


def values_in(lines: Iterable[Binding]) -> dict[str, str]:
    last = {line.key: line.value for line in lines}
    return {name: value for name, value in last.items() if name and value}


def read_text(path: Path) -> str:
    try:
        return read_text_file(path).text
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def _lines(file: Path) -> list[Binding]:
    """A folder of this name is somebody's virtual environment."""
    return list(parse_stream(StringIO(read_text(file)))) if file.is_file() else []
