"""What the bot says about itself."""

from cards.card import Card, Section
from cards.wording import Voice

_COMMANDS = (
    *("status", "approve", "skip", "back", "later"),
    *("mode", "run", "pause", "resume", "stop", "retry"),
    *("history", "agents", "id", "help"),
)


def help_card(voice: Voice) -> Card:
    deciding = Section(lines=(voice.say("help.deciding"), voice.say("help.holding")))
    commands = Section(lines=tuple(voice.say(f"help.{name}") for name in _COMMANDS))
    return Card(voice.say("help.title"), sections=(deciding, commands))


def command_menu(voice: Voice) -> list[tuple[str, str]]:
    """Each command with the description from its line in the help."""
    return [(name, voice.say(f"help.{name}").partition(" — ")[2]) for name in _COMMANDS]
