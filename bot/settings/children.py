"""What the programs that the bot starts are given."""

import re
from collections.abc import Collection, Mapping
from os.path import expanduser, isfile
from pathlib import Path

from bot.settings.environment import NAMES

_FINDS_THE_BOT = ("PHASEGATE_HOME", "PHASEGATE_CONFIG")
_SOUNDS_SECRET = re.compile("KEY|TOKEN|SECRET|PASSW", re.IGNORECASE)
_SHORTEST_SECRET = 8


def child_environment(process: Mapping[str, str], secrets: Collection[str]) -> dict[str, str]:
    """The bot's own, without its settings and without its secrets under any other name."""
    return {
        name: value
        for name, value in process.items()
        if (name not in NAMES or name in _FINDS_THE_BOT)
        and not any(secret in value for secret in secrets if secret)
    }


def others_secrets(variables: Mapping[str, str]) -> list[str]:
    """A command needs its own API keys, and may well print one as it fails."""
    return [
        value
        for name, value in variables.items()
        if _SOUNDS_SECRET.search(name) and len(value) >= _SHORTEST_SECRET and value[0] != "/"
    ]


def located(command: tuple[str, ...], beside: Path) -> tuple[str, ...]:
    """The program, and a script named right after it, are first looked for beside the config."""

    def locate(word: str) -> str:
        path = (beside / expanduser(word)).absolute()
        return str(path) if isfile(path) else word

    program, *arguments = command
    return (
        locate(program) if "/" in program else program,
        *map(locate, arguments[:1]),
        *command[2:],
    )
