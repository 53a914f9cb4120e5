"""The settings while `init` adds to them."""

from typing import Any

from bot.logs import keep_secret
from bot.settings.load import Settings
from bot.setup.console import Console
from bot.setup.files import Change, SettingsFiles
from bot.setup.json5_edit import DoesNotFit, written


class Editor:
    """`settings` are always those on the disk."""

    def __init__(self, console: Console, files: SettingsFiles, settings: Settings) -> None:
        keep_secret(settings.secrets)
        self.console = console
        self.files = files
        self.settings = settings

    def tried(self, addition: dict[str, Any]) -> Settings:
        """What this addition to the config would give. Nothing is saved."""
        try:
            return self.files.load(Change(addition))
        except DoesNotFit:
            text = written(addition, indent="")
            raise self.console.error("init.by_hand", file=self.files.config, text=text) from None

    def save(self, change: Change) -> None:
        if not change.variables:
            self.tried(change.config)
        for file in self.files.save(change):
            self.console.say("init.saved", file=file)
        self.settings = self.files.load()
