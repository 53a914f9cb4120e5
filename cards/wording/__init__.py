"""Everything the bot says, in the reader's language and time zone."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Literal

from cards.text import one_line
from cards.wording import en, zh

type Language = Literal["zh", "en"]
PHRASES: dict[Language, dict[str, str]] = {"zh": zh.PHRASES, "en": en.PHRASES}

_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
_LONGEST_VALUE = 600


@dataclass(frozen=True)
class Voice:
    language: Language
    zone: tzinfo

    def say(self, key: str, /, **values: object) -> str:
        text = {name: one_line(str(value), _LONGEST_VALUE) for name, value in values.items()}
        return PHRASES[self.language][key].format(**text)

    def time(self, moment: datetime) -> str:
        """Always with the date: a card is often read the morning after."""
        local = moment.astimezone(self.zone)
        month = self.say("months").split()[local.month - 1]
        return self.say("time", month=month, day=local.day, local=f"{local:%H:%M}")

    def span(self, seconds: float) -> str:
        """The largest unit that fits, and the next one if it is not zero."""
        left = max(1, round(seconds))
        counts: list[tuple[str, int]] = []
        for unit, length in _UNITS:
            count, left = divmod(left, length)
            if count or counts:
                counts.append((unit, count))
        return " ".join(self.say(f"span.{unit}", n=count) for unit, count in counts[:2] if count)

    def join(self, items: list[str] | tuple[str, ...]) -> str:
        return PHRASES[self.language]["comma"].join(items)
