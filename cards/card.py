"""What a message says, apart from how any platform draws it.

Every string in a Card is plain text. Renderers add all the markup, so none can come from outside.
"""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import batched
from typing import Literal, Self

from cards.text import units

type Style = Literal["bold", "italic", "struck", "code", "block", "link"]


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
    APPROVE_WITH = "approve-with"  # these three take words
    SKIP_WITH = "skip-with"
    SEND_BACK = "send-back"
    LATER = "later"
    FILE = "file"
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
    def takes_words(self) -> bool:
        return self in (Verb.APPROVE_WITH, Verb.SKIP_WITH, Verb.SEND_BACK)

    @property
    def is_about_a_request(self) -> bool:
        plain = (Verb.APPROVE, Verb.SKIP, Verb.GIVE_UP, Verb.LATER, Verb.FILE)
        return self in plain or self.takes_words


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
class Form:
    """Buttons that take words. Where a card has no text box, each asks for a reply."""

    title: str
    hint: str
    buttons: tuple[Button, ...]
    folded: bool = True


@dataclass(frozen=True)
class Exhibit:
    """A file that is shown with a request."""

    name: str
    path: str
    mark: str  # changes when its content does
    size: int
    is_picture: bool = False
    excerpt: tuple[str, ...] = ()


@dataclass(frozen=True)
class Section:
    heading: str = ""
    lines: tuple[str, ...] = ()
    buttons: tuple[Button, ...] = ()
    footnote: str = ""
    # Set when the section offers one request; its outcome later takes the section's place.
    request_id: str | None = None
    form: Form | None = None
    pictures: tuple[Exhibit, ...] = ()

    @property
    def size(self) -> int:
        return units("\n".join((self.heading, *self.lines, self.footnote))) + 2

    @property
    def rows(self) -> list[tuple[Button, ...]]:
        """The plain answers. An option has its own row: its name may be long."""
        rows: dict[object, list[Button]] = {}
        for button in self.buttons:
            if button not in self.asides:
                rows.setdefault(button if button.action.option else None, []).append(button)
        return list(map(tuple, rows.values()))

    @property
    def asides(self) -> tuple[Button, ...]:
        """The buttons that decide nothing."""
        return tuple(b for b in self.buttons if b.action.verb in (Verb.LATER, Verb.FILE))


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
    wants_reply: bool = False  # from whoever it mentions
    prose: tuple[Span, ...] = ()  # an agent's words, in place of all the above
    picture_keys: dict[str, str] = field(default_factory=dict)  # by mark, once they are uploaded

    @property
    def buttons(self) -> tuple[Button, ...]:
        return tuple(*section.buttons for section in self.sections)

    @property
    def pictures(self) -> tuple[Exhibit, ...]:
        return tuple(*section.pictures for section in self.sections)

    @property
    def request_ids(self) -> tuple[str, ...]:
        return tuple(section.request_id for section in self.sections if section.request_id)


def in_pairs(buttons: tuple[Button, ...]) -> list[tuple[Button, ...]]:
    """A phone cuts the labels of three in a row."""
    return list(batched(buttons, 2, strict=False))


def note(*lines: str) -> Card:
    return Card(sections=(Section(lines=lines),))
