"""What the bot needs from a platform, and the ways in which a platform says no."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import NoReturn, Protocol

from bot.exhibits import Upload
from bot.logs import redact
from cards.card import Card
from cards.request import Hearing
from handlers.events import ChatEvent
from handlers.model.place import Place
from handlers.model.post import Position
from handlers.steps import Result


class ChannelError(Exception):
    """One subclass for each reaction. The message gives the cause and, if there is one, the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class TryAgain(ChannelError):
    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Contested(TryAgain):
    """Another program takes some of the account's updates."""


class Unreachable(ChannelError):
    """Nothing gets into this chat until a person changes something."""


class CredentialsRejected(Unreachable):
    """Final as a rule, though platforms have been seen to say it once by mistake."""


class ContentRefused(ChannelError):
    """Another message might pass."""


class MessageGone(ChannelError):
    """The message to edit, or to reply to, is no longer there."""


class ChatMoved(ChannelError):
    def __init__(self, new_chat: str) -> None:
        super().__init__(f"the group became a supergroup, with the id {new_chat}")
        self.new_chat = new_chat


@dataclass(frozen=True)
class Sent:
    message_id: str
    position: Position | None
    landed: Place


@dataclass(frozen=True)
class Limit:
    """At most `count` calls in any `seconds`, among all calls that give the same scope."""

    scope: str
    count: int
    seconds: float


class Inbox(Protocol):
    def storing(self, events: list[ChatEvent]) -> AbstractAsyncContextManager[list[list[Result]]]:
        """Acknowledge and answer inside the block: the events are then on disk."""

    async def all_heard(self) -> None:
        """The connection works, and nothing that the platform held for us is left unread."""


class Channel(Protocol):
    async def listen(self, inbox: Inbox) -> NoReturn:
        """Receive until the connection fails, and raise why."""

    async def hearing(self, place: Place) -> Hearing: ...
    async def send(self, place: Place, card: Card, reply_to: str | None, token: str) -> Sent: ...
    async def edit(self, place: Place, message_id: str, card: Card) -> None: ...
    async def send_file(self, place: Place, file: Upload, reply_to: str, token: str) -> None: ...

    async def put_up(self, place: Place, picture: Upload, is_new: bool) -> str | None:
        """Get a card's picture on show: returns its key, or sends it ahead of a new card."""

    def typing(self, place: Place, message_id: str) -> AbstractAsyncContextManager[None]:
        """Show that an answer to this message is being worked on, if the platform lets us."""

    def limits(self, place: Place, editing: bool) -> list[Limit]: ...
    async def close(self) -> None: ...
