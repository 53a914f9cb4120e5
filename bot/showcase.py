"""Getting a request's pictures and files into a chat. No card waits on one that fails."""

import asyncio
import logging
from dataclasses import replace

from bot.channels.channel import Channel, ChannelError, TryAgain
from bot.exhibits import LARGEST_FILE, Changed, upload_of
from bot.pacing import Pacer
from cards.card import Card, note
from cards.wording import Voice
from handlers.model.place import Place
from handlers.steps import SendFile

log = logging.getLogger(__name__)

_KEYS_KEPT = 256
_TRIES = 3


class Showcase:
    def __init__(self, pacer: Pacer, voice: Voice) -> None:
        self._pacer = pacer
        self._voice = voice
        self._keys: dict[tuple[str, str], str] = {}

    async def with_pictures(self, channel: Channel, place: Place, card: Card, is_new: bool) -> Card:
        for picture in card.pictures:
            known = place.bot, picture.mark
            try:
                if known not in self._keys:
                    upload = await asyncio.to_thread(upload_of, picture)
                    await self._pacer.wait_for(channel.limits(place, editing=False))
                    if key := await channel.put_up(place, upload, is_new):
                        self._keys = dict(list(self._keys.items())[-_KEYS_KEPT:]) | {known: key}
            except (ChannelError, Changed) as error:
                log.warning("%s: %s is not shown. %s", place, picture.name, error)
        keys = {p.mark: key for p in card.pictures if (key := self._keys.get((place.bot, p.mark)))}
        return replace(card, picture_keys=keys) if keys else card

    async def send(
        self, channel: Channel, order: SendFile, token: str, failures: int
    ) -> Card | None:
        """Returns what to say in its place, if it cannot be sent."""
        shown = order.exhibit
        if shown.size > LARGEST_FILE:
            return note(self._voice.say("file.large", name=shown.name, path=shown.path))
        try:
            upload = await asyncio.to_thread(upload_of, shown)
            await self._pacer.wait_for(channel.limits(order.place, editing=False))
            await channel.send_file(order.place, upload, order.reply_to, token)
        except Changed:
            return note(self._voice.say("file.changed", name=shown.name))
        except ChannelError as error:
            if isinstance(error, TryAgain) and failures + 1 < _TRIES:
                raise
            return note(self._voice.say("file.failed", name=shown.name, why=error))
        return None
