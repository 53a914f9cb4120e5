"""What the bot remembers of chats: its own messages, who else spoke, and whether it can hear."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from hashlib import sha256

from cards.card import Card, Verb
from handlers.model.place import Place


@dataclass(frozen=True, order=True)
class Position:
    """A message's place in its chat, by the platform's clock and not ours."""

    at: datetime
    sequence: int = 0  # Telegram dates only to the second


class Kind(StrEnum):
    CARD = "card"
    FORMER = "former"  # a card that another has replaced: it can be answered, but runs no clock
    REMINDER = "reminder"
    LIST = "list"
    PROGRESS = "progress"


@dataclass(frozen=True)
class Post:
    """A message of ours about requests or a run, so that an answer can be traced to them."""

    id: str
    kind: Kind
    place: Place
    request_ids: tuple[str, ...]
    created_at: datetime
    card: Card | None = None  # None for a request's own card, which is drawn from the request
    reply_to: str | None = None
    message_id: str | None = None
    position: Position | None = None
    landed: Place | None = None  # a message to a Feishu user lands in a chat with another id
    drawn: str = ""  # the state of its requests when it was last drawn
    private: bool = False  # an answer in a private chat
    refused: bool = False
    run_id: str | None = None  # of a progress card
    asks_for: Verb | None = None  # a reply to it is the words for this button
    asks_whom: str | None = None  # if it comes from this approver
    shown_at: datetime | None = None  # when the platform last took it, or an edit of it
    late_words_by: datetime | None = None  # what was typed in an outage may arrive until then

    @property
    def where(self) -> Place:
        return self.landed or self.place

    @property
    def dropped(self) -> bool:
        """Refused before it was ever shown. One that was shown may still be seen and answered."""
        return self.refused and self.message_id is None

    @property
    def digest(self) -> str:
        """What a progress card is `drawn` as."""
        return sha256(repr(self.card).encode()).hexdigest()[:16]

    @property
    def is_behind(self) -> bool:
        return self.kind is Kind.PROGRESS and self.drawn != self.digest

    @property
    def delivered(self) -> bool:
        return self.message_id is not None and not self.refused


def twin_id(message_key: str) -> str:
    """The id of a card that is not the latest that we know to have sent to its chat."""
    return f"twin {message_key}"


@dataclass(frozen=True)
class Chatter:
    """The last two people to speak in a room: for any one sender, enough to find another."""

    room: str
    voices: tuple[tuple[str, Position], ...] = ()


@dataclass(frozen=True)
class Link:
    """Whether one of our accounts is receiving."""

    bot: str
    deaf_since: datetime | None = None
    problem: str | None = None
    failing_since: datetime | None = None  # in this process
    told: bool = False  # the other accounts' chats know that it is down
    unproven: bool = False  # it cannot tell whether taps get through to it


@dataclass(frozen=True)
class Move:
    """A Telegram group became a supergroup, with a new id."""

    old: str
    new: str
