"""phasegate.json5 and `.env`: a change is tried out before it is written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from bot.errors import UserError
from bot.home import write_privately
from bot.settings.load import CONFIG_FILE, Settings, load_settings, usual_config_file
from bot.settings.variables import Variables, read_text, values_in
from bot.setup.json5_edit import with_added

_NEW_CONFIG = "// Begun by `phasegate init`, and yours to edit. Secrets are in .env.\n{\n}\n"


@dataclass(frozen=True)
class Change:
    config: dict[str, Any] = field(default_factory=dict)  # only ever added
    variables: dict[str, str] = field(default_factory=dict, repr=False)


class SettingsFiles:
    """Those in use already, or else new ones in the home or, with `here`, the working folder."""

    def __init__(self, environment: Mapping[str, str], folder: Path, here: bool) -> None:
        self.environment = environment
        self.folder = folder
        variables = self.variables()
        self.home = variables.home
        named = variables.values.get("PHASEGATE_CONFIG")
        usual = (
            usual_config_file(folder, self.home) or (folder if here else self.home) / CONFIG_FILE
        )
        self.config = folder / Path(named).expanduser() if named else usual
        self._dotenv = (folder if self.config.parent == folder else self.home) / ".env"

    def variables(self) -> Variables:
        return Variables(self.environment, self.folder)

    def load(self, change: Change | None = None, without: tuple[str, ...] = ()) -> Settings:
        """As they would be after the change, in a shell that lacks the variables `without`."""
        change = change or Change()
        if self.config.exists() and change == Change() and not without:
            return load_settings(self.environment, self.folder)
        shell = {k: v for k, v in self.environment.items() if v.strip() and k not in without}
        draft = self.config.with_name(f".{self.config.name}.draft")  # paths are relative to it
        try:
            with _writing():
                _write(draft, self._config_text(change))
            named = {"PHASEGATE_CONFIG": str(draft)}
            return load_settings(change.variables | shell | named, self.folder)
        except UserError as error:
            raise UserError(str(error).replace(str(draft), str(self.config))) from None
        finally:
            if draft.exists():
                draft.unlink()

    def overwritten_by(self, change: Change) -> dict[str, Path]:
        saved = self._saved_variables()
        return {
            name: saved.files[name]
            for name, value in change.variables.items()
            if name in saved.files and saved.values[name] != value
        }

    def save(self, change: Change) -> list[Path]:
        """Gives the files that changed. A variable is set in the file that has it now."""
        texts: dict[Path, str] = {}
        saved = self._saved_variables()
        for name, value in change.variables.items():
            if name not in saved.files or saved.values[name] != value:
                file = saved.files.get(name, self._dotenv)
                texts[file] = _with_variable(texts.get(file) or _text_of(file), name, value)
                if values_in(parse_stream(StringIO(texts[file]))).get(name, "") != value:
                    raise UserError(f"{file}: a quote is never closed. Close it, and try again.")
        if (text := self._config_text(change)) != _text_of(self.config):
            texts[self.config] = text
        with _writing():
            for file, text in texts.items():
                _write(file.resolve(), text)  # through a link, which stays
        return list(texts)

    def _saved_variables(self) -> Variables:
        home = {k: v for k, v in self.environment.items() if k == "PHASEGATE_HOME"}
        return Variables(home, self.folder)

    def _config_text(self, change: Change) -> str:
        return with_added(_text_of(self.config) or _NEW_CONFIG, change.config)


def _text_of(file: Path) -> str:
    return read_text(file) if file.exists() else ""


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_privately(file, text)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}") from None


def _with_variable(text: str, name: str, value: str) -> str:
    others = "".join(e.original.string for e in parse_stream(StringIO(text)) if e.key != name)
    quoted = value.replace("\\", "\\\\").replace("'", "\\'")
    ended = others if others.endswith("\n") or not others else others + "\n"
    return f"{ended}{name}='{quoted}'\n"
