"""What a message says, apart from how any platform draws it.

Every string in a Card is plain text. Renderers add all the markup, so none can come from outside.
"""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Self

from cards.text import units

Style = Literal["bold", "italic", "struck", "code", "block", "link"]


class Tone(StrEnum):
    INFO = "info"
    ASK = "ask"
    ALERT = "alert"
    GOOD = "good"
    MUTED = "muted"


class Verb(StrEnum):
    APPROVE = "approve"
    SKIP = "skip"
    GIVE_UP = "give-up"  # on a failed phase, and so on its task
    # The rest are about a run, and not a request.
    ASK_ALWAYS = "ask-always"
    CONFIRMATION = "confirmation"
    UNATTENDED = "unattended"
    PAUSE = "pause"
    RESUME = "resume"
    STOP = "stop"
    REPLACE = "replace"
    SYNC = "sync"

    @property
    def decides(self) -> bool:
        return self in (Verb.APPROVE, Verb.SKIP, Verb.GIVE_UP)


@dataclass(frozen=True)
class Action:
    """What a button does, and to which request or run."""

    verb: Verb
    target: str
    option: int = 0  # counted from 1

    @property
    def subject(self) -> str:
        return f"{self.target}:{self.option}" if self.option else self.target

    def pack(self) -> str:
        return f"{self.verb}:{self.subject}"

    @classmethod
    def unpack(cls, data: str) -> Self | None:
        """Read a button's data, or None: a client can send data that is on no button."""
        parts = re.fullmatch(r"([a-z-]+):([A-Za-z0-9]+)(?::([0-9]{1,2}))?", data)
        if parts is None or parts[1] not in tuple(Verb):
            return None
        return cls(Verb(parts[1]), parts[2], int(parts[3] or 0))


@dataclass(frozen=True)
class Button:
    label: str
    action: Action


@dataclass(frozen=True)
class Section:
    heading: str = ""
    lines: tuple[str, ...] = ()
    buttons: tuple[Button, ...] = ()
    footnote: str = ""
    # Set when the section offers one request; its outcome later takes the section's place.
    request_id: str | None = None

    @property
    def size(self) -> int:
        return units("\n".join((self.heading, *self.lines, self.footnote))) + 2

    @property
    def rows(self) -> list[tuple[Button, ...]]:
        """An option gets a row to itself: its words are not ours to keep short."""
        others = tuple(button for button in self.buttons if not button.action.option)
        options = [(button,) for button in self.buttons if button.action.option]
        return [*options, others] if others else [*options]


@dataclass(frozen=True)
class Span:
    text: str
    styles: tuple[Style, ...] = ()


@dataclass(frozen=True)
class Mention:
    user_id: str
    name: str


@dataclass(frozen=True)
class Card:
    """With no title, a card is a short note in the flow of the chat."""

    title: str = ""
    tone: Tone = Tone.INFO
    sections: tuple[Section, ...] = ()
    mentions: tuple[Mention, ...] = ()
    # The message with no outside text in it, for when a platform refuses the whole.
    gist: str = ""
    silent: bool = False  # no sound on the phone, where the platform can do that
    prose: tuple[Span, ...] = ()  # an agent's words, in place of all the above

    @property
    def buttons(self) -> tuple[Button, ...]:
        return tuple(button for section in self.sections for button in section.buttons)

    @property
    def request_ids(self) -> tuple[str, ...]:
        return tuple(section.request_id for section in self.sections if section.request_id)


def note(*lines: str) -> Card:
    return Card(sections=(Section(lines=lines),))
