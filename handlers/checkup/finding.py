"""The result of one check."""

from dataclasses import dataclass
from typing import Literal

from cards.text import one_line
from cards.wording.setup import SetupVoice

type Level = Literal["ok", "warning", "failure"]


@dataclass(frozen=True)
class Finding:
    level: Level
    check: str  # the key of its phrase. The fix is under `<check>.fix`
    subject: str  # an account, a chat, a key in the settings or a file
    values: dict[str, object]

    def text(self, voice: SetupVoice) -> str:
        said = voice.say(self.check, **self.values)
        return voice.say("finding", subject=one_line(self.subject, 300), text=said)

    def fix(self, voice: SetupVoice) -> str | None:
        return None if self.level == "ok" else voice.say(f"{self.check}.fix", **self.values)


def ok(check: str, subject: object, **values: object) -> Finding:
    return Finding("ok", check, str(subject), values)


def warning(check: str, subject: object, **values: object) -> Finding:
    return Finding("warning", check, str(subject), values)


def failure(check: str, subject: object, **values: object) -> Finding:
    return Finding("failure", check, str(subject), values)


def any_failed(findings: list[Finding]) -> bool:
    return any(finding.level == "failure" for finding in findings)
