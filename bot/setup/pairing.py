"""Learning a chat's id and a person's from a one-time code that they send."""

import secrets
import time
from dataclasses import replace
from unicodedata import normalize

from bot.setup.console import Console
from bot.setup.line import Line
from handlers.events import ChatEvent, Message
from handlers.model.place import Place
from handlers.steps import Result

_SYMBOLS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none looks like another
_LENGTH = 10  # about 50 bits


class _Code:
    def __init__(self) -> None:
        self.text = "".join(secrets.choice(_SYMBOLS) for _ in range(_LENGTH))
        self.used_in: Message | None = None

    def claim(self, event: ChatEvent) -> list[Result] | None:
        """A forward has no text by the time it gets here."""
        if isinstance(event, Message) and self.text in normalize("NFKC", event.text).upper():
            self.used_in = self.used_in or event
            return []
        return None

    def is_used(self) -> bool:
        return self.used_in is not None


async def pair(console: Console, line: Line, bot_name: str, seconds: float) -> Message | None:
    """The message in which a person sent the code, or None if the time ran out."""
    deadline = time.monotonic() + seconds
    while True:
        code, left = _Code(), deadline - time.monotonic()
        line.claim = code.claim
        span = console.voice.span(round(left, -1) or left)
        console.say(f"pair.{line.account.channel}", code=code.text, bot=bot_name, span=span)
        await line.until(code.is_used, left)
        if code.used_in is None or code.used_in.sender.kind == "person":
            return code.used_in
        console.say("pair.spoilt")  # the whole chat has now seen that code


def chat_of(message: Message) -> Place:
    """A private chat goes by its person's id. A Feishu thread is too brief to be a seat."""
    if message.private:
        return replace(message.place, chat=message.sender.ids[0], topic=None)
    place = message.place
    return replace(place, topic=None) if place.channel == "feishu" else place
