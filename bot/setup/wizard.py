"""`init`: from no settings to a card that was really answered."""

import asyncio
from dataclasses import replace
from pathlib import Path

from bot.home import Home
from bot.ledger.ledger import Ledger
from bot.settings.config import Config, read_config
from bot.setup.answers import Answers
from bot.setup.console import Console
from bot.setup.editor import Editor
from bot.setup.enrolling import enrol_bot
from bot.setup.files import SettingsFiles
from bot.setup.line import keeping_the_ledger
from bot.setup.meeting import Meeting
from bot.setup.workplace import choose_workplace, find_openclaw
from bot.skill import skill_path
from handlers.checkup.finding import any_failed


class Wizard:
    """Each step is saved as it ends, so that a second run goes on where the first one stopped."""

    def __init__(self, answers: Answers, files: SettingsFiles) -> None:
        settings, asks = files.load(), not (answers.defaults or answers.secret_stdin)
        self.console = Console(settings.team.voice, asks=asks)
        self._answers = answers
        self._editor = Editor(self.console, files, settings)

    def run(self) -> bool:
        """Whether all went well."""
        editor, answers = self._editor, self._answers
        home, config = Home(editor.files.home), self._written_config()
        self._choose_language(config)
        if home.is_occupied():
            raise self.console.error("init.bot_runs", home=home.folder)
        with home.occupied():  # so that no bot starts, and competes for the updates
            Ledger(home.ledger).close()  # or a failure leaves a blank file that cannot be read
            openclaw = find_openclaw(editor, answers)
            workplace = choose_workplace(editor, answers, config, openclaw)
            basics = {"language": self.console.voice.language} | workplace
            account, bot_name = enrol_bot(editor, answers, basics, openclaw)
            meeting = Meeting(editor, answers, account, bot_name)
            with keeping_the_ledger(editor.settings) as engine:
                findings = asyncio.run(meeting.hold(engine))
        self.console.show(findings)
        return not any_failed(findings)

    def wants_the_skill(self) -> Path | None:
        """OpenClaw's folder, if the skill is to be installed there."""
        if (install := self._editor.settings.install) is None:
            return None
        folder, given = install.path.parent, self._answers.skill
        if given is None and skill_path(folder).exists():
            return None
        if self.console.confirm("init.skill", given, self.console.has_a_person):
            return folder
        self.console.say("init.skill_later")
        return None

    def _written_config(self) -> Config:
        file, variables = self._editor.files.config, self._editor.files.variables()
        return read_config(file, variables.values) if file.exists() else Config()

    def _choose_language(self, config: Config) -> None:
        voice, language = self.console.voice, self._answers.language
        variables = self._editor.files.variables().values
        if not (language or config.language or "PHASEGATE_LANGUAGE" in variables):
            chosen = self.console.choose("init.language", ("zh", "en"), voice.language)
            language = "zh" if chosen == "zh" else "en"
        self.console.voice = replace(voice, language=language or voice.language)
