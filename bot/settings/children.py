"""What the programs that the bot starts are given."""

import re
from collections.abc import Collection, Iterable, Mapping
from os.path import expanduser, isfile
from pathlib import Path
from shutil import which

from bot.settings.environment import NAMES
from cards.secrets import SHORTEST_SECRET

_SOUNDS_SECRET = re.compile(
    "(?<!session)KEY(?!words)|TOKEN|SECRET|PASSW|AUTHORIZATION", re.IGNORECASE
)
_NO_SECRET = re.compile(r".{0,7}|[\d.]+|[/~].*")  # a word, a count or a path


def child_environment(process: Mapping[str, str], secrets: Collection[str]) -> dict[str, str]:
    """The bot's own, without its settings and without its secrets under any other name."""
    # A proxy's password may be a plain word, which is a secret only where it stands in an address.
    telling = [s if len(s) >= SHORTEST_SECRET else f":{s}@" for s in secrets if s]
    return {
        name: value
        for name, value in process.items()
        if (name not in NAMES or name == "PHASEGATE_HOME")
        and not any(form in value for form in telling)
    }


def others_secrets(named: Iterable[tuple[str, str]]) -> list[str]:
    """A command needs its own API keys, and may well print one as it fails."""
    return [
        value
        for name, value in named
        if _SOUNDS_SECRET.search(name) and not _NO_SECRET.fullmatch(value)
    ]


def located(command: tuple[str, ...], beside: Path) -> tuple[str, ...]:
    """The program, and the script that an interpreter is given, may lie beside the config."""

    def locate(word: str) -> str:
        path = (beside / expanduser(word)).absolute()
        return str(path) if isfile(path) else word

    program, *arguments = command
    first = next((n for n, word in enumerate(arguments) if not word.startswith("-")), None)
    if first is not None and re.search("[./]", arguments[first]):
        arguments[first] = locate(arguments[first])
    return (program if "/" not in program and which(program) else locate(program), *arguments)
