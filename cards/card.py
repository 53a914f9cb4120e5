"""What a message says, apart from how any platform draws it.

Every string in a Card is plain text. Renderers add all the markup, so none can come from outside.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self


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

    def pack(self) -> str:
        return f"{self.verb}:{self.target}"

    @classmethod
    def unpack(cls, data: str) -> Self | None:
        """Read a button's data, or None: a client can send data that is on no button."""
        verb, _, target = data.partition(":")
        known = verb in tuple(Verb) and target.isascii() and target.isalnum()
        return cls(Verb(verb), target) if known else None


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
        """UTF-16 units, the stricter of the platforms' measures."""
        text = "\n".join((self.heading, *self.lines, self.footnote))
        return len(text.encode("utf-16-le")) // 2 + 2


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

    @property
    def buttons(self) -> tuple[Button, ...]:
        return tuple(button for section in self.sections for button in section.buttons)

    @property
    def request_ids(self) -> tuple[str, ...]:
        return tuple(section.request_id for section in self.sections if section.request_id)


def note(*lines: str) -> Card:
    return Card(sections=(Section(lines=lines),))
