"""Getting a request's pictures and files into a chat. No card waits on one that fails."""

import asyncio
import logging
from dataclasses import replace

from bot.channels.channel import Channel, ChannelError, TryAgain
from bot.exhibits import LARGEST_FILE, Changed, upload_of
from bot.pacing import Pacer
from cards.card import Card, Exhibit, note
from cards.wording import Voice
from handlers.model.post import Post
from handlers.steps import SendFile

log = logging.getLogger(__name__)

_KEYS_KEPT = 256
_TRIES = 3
_PATIENCE_SECONDS = 30


class Showcase:
    def __init__(self, pacer: Pacer, voice: Voice) -> None:
        self._pacer = pacer
        self._voice = voice
        self._keys: dict[tuple[str, str], str | None] = {}  # by who has the picture, and its mark

    async def with_pictures(self, channel: Channel, post: Post, card: Card) -> Card:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                for picture in card.pictures:
                    await self._put_up(channel, post, picture)
        except TimeoutError:
            log.warning("%s: its pictures take too long, so a card goes without.", post.where)
        bot = post.where.bot
        keys = {p.mark: key for p in card.pictures if (key := self._keys.get((bot, p.mark)))}
        return replace(card, picture_keys=keys) if keys else card

    async def _put_up(self, channel: Channel, post: Post, picture: Exhibit) -> None:
        """Once: an upload serves all of a bot's cards, and a photo in the chat only its own."""
        place = post.where
        if any((holder, picture.mark) in self._keys for holder in (place.bot, post.id)):
            return
        try:
            upload = await asyncio.to_thread(upload_of, picture)
            await self._pacer.wait_for(channel.limits(place, editing=False))
            key = await channel.put_up(place, upload, is_new=post.message_id is None)
        except (ChannelError, Changed) as error:
            log.warning("%s: %s is not shown. %s", place, picture.name, error)
            return
        self._keys = dict(list(self._keys.items())[-_KEYS_KEPT:])
        self._keys[place.bot if key else post.id, picture.mark] = key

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
