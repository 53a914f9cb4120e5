"""The person at the terminal, or the script in their place."""

import sys
from collections.abc import Iterable

import click

from bot.errors import UserError
from bot.logs import keep_secret, redact
from cards.wording import Voice
from cards.wording.setup import SetupVoice
from handlers.checkup.finding import Finding

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failure": ("✗", "red")}
_YES, _NO = ("y", "yes", "是", "好"), ("n", "no", "否", "不")


class Console:
    """A question takes a line of standard input. With none left, it takes its default."""

    def __init__(self, voice: Voice, *, asks: bool = True, aside: bool = False) -> None:
        self.voice = SetupVoice(voice.language, voice.zone)
        self._asks = asks
        self._aside = aside  # standard output is kept for JSON

    @property
    def has_a_person(self) -> bool:
        return self._asks and sys.stdin.isatty()

    def write(self, text: str = "", end: str = "\n") -> None:
        click.echo(redact(text) + end, nl=False, err=self._aside)

    def say(self, key: str, /, **values: object) -> None:
        self.write(self.voice.say(key, **values))

    def error(self, key: str, /, **values: object) -> UserError:
        return UserError(redact(self.voice.say(key, **values)))

    def error_from(self, finding: Finding) -> UserError:
        return UserError(redact(f"{finding.text(self.voice)}\n{finding.fix(self.voice)}"))

    def show(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            mark, colour = _MARKS[finding.level]
            self.write(f"{click.style(mark, fg=colour)} {finding.text(self.voice)}")
            if fix := finding.fix(self.voice):
                self.write(f"  → {fix}")

    def ask(self, key: str, default: str = "", /, **values: object) -> str:
        hint = f" [{default}]" if default else ""
        return self._line(self.voice.say(key, **values) + hint) or default

    def require(self, key: str, flag: str, *, secret: bool = False) -> str:
        while not (answer := self._line(self.voice.say(key), secret)):
            if not self.has_a_person:
                raise self.error("init.unanswered", flag=flag)
        if secret:
            keep_secret([answer])
        return answer

    def choose(self, key: str, choices: tuple[str, ...], default: str) -> str:
        """By name, or by the number that the question gives it."""
        meanings = {str(n): each for n, each in enumerate(choices, 1)} | {c: c for c in choices}
        return self._pick(key, meanings, str(choices.index(default) + 1), ", ".join(choices))

    def confirm(self, key: str, given: bool | None, default: bool, /, **values: object) -> bool:
        if given is not None:
            return given
        meanings = dict.fromkeys(_YES, "y") | dict.fromkeys(_NO, "n")
        return self._pick(key, meanings, "y" if default else "n", "y, n", **values) == "y"

    def _pick(
        self, key: str, meanings: dict[str, str], default: str, choices: str, /, **values: object
    ) -> str:
        while (answer := self.ask(key, default, **values).lower()) not in meanings:
            # Never the answer itself: a script that is out of step may have sent its secret.
            if not self.has_a_person:
                raise self.error("init.choose", choices=choices)
            self.say("init.choose", choices=choices)
        return meanings[answer]

    def _line(self, question: str, secret: bool = False) -> str:
        if not self._asks:
            return ""
        prompt = self.voice.say("init.prompt", question=question)
        if not self.has_a_person:
            self.write(prompt)
            return sys.stdin.readline().strip()
        try:
            typed = click.prompt(prompt, "", secret, prompt_suffix="", show_default=False)
        except click.Abort:
            raise KeyboardInterrupt from None
        return str(typed).strip()
