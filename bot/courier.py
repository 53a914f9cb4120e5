"""Getting one message into a chat, and reporting how it went."""

import logging
from collections.abc import Mapping

from bot.channels.channel import (
    Channel,
    ChatMoved,
    ContentRefused,
    CredentialsRejected,
    Limit,
    MessageGone,
    Sent,
    TryAgain,
    Unreachable,
)
from bot.engine import Engine, NotStored
from bot.pacing import Pacer
from bot.showcase import Showcase
from cards.card import Card
from cards.withheld import withheld
from cards.wording import Voice
from handlers.events import Delivered, Event, Moved, Unreached, Vanished
from handlers.model.place import Place
from handlers.requests.posts import drawing
from handlers.steps import PROGRESS, Say, SendFile, Show

log = logging.getLogger(__name__)

_TRIES_WITH_REJECTED_CREDENTIALS = 3
_PROGRESS_SHARE = ((2, 3), (10, 60))  # calls in so many seconds: half of a Telegram group's


class Courier:
    def __init__(
        self, channels: Mapping[str, Channel], engine: Engine, pacer: Pacer, voice: Voice
    ) -> None:
        self._channels = channels
        self._engine = engine
        self._pacer = pacer
        self._voice = voice
        self._showcase = Showcase(pacer, voice)

    async def send_file(self, order: SendFile, token: str, failures: int) -> Event | None:
        channel = self._channels.get(order.place.bot)
        if channel and (excuse := await self._showcase.send(channel, order, token, failures)):
            return await self.deliver(
                Say(order.place, excuse, order.reply_to), f"{token}-no", failures
            )
        return None

    async def deliver(self, effect: Show | Say, token: str, failures: int) -> Event | None:
        place, notice = effect.place, effect if isinstance(effect, Say) else None
        channel = self._channels.get(place.bot)
        if channel is None:  # its settings are broken or gone, which was reported at the start
            return Unreached(place, notice)
        try:
            if isinstance(effect, Show):
                return await self._show(channel, effect, token)
            await self._put(channel, place, effect.card, effect.replaces, effect.reply_to, token)
        except MessageGone:
            return Vanished(effect.post_id) if isinstance(effect, Show) else None
        except ChatMoved as moved:
            log.info("%s: %s", place, moved)
            return Moved(place, moved.new_chat, notice)
        except CredentialsRejected as error:
            if failures + 1 < _TRIES_WITH_REJECTED_CREDENTIALS:
                raise TryAgain(str(error)) from None
            return Unreached(place, notice)
        except (Unreachable, ContentRefused) as error:
            log.error("%s: %s", place, error)
            return Unreached(place, notice)
        except TryAgain, NotStored:
            raise
        except Exception:
            # Retried for ever, it would hold up every later message to this chat.
            log.exception("%s: a message could not be sent", place)
            return Unreached(place, notice)
        return None

    async def _show(self, channel: Channel, show: Show, token: str) -> Event | None:
        if show.urgency == PROGRESS:
            share = f"{show.place.chat_key} progress"
            await self._pacer.wait_for([Limit(share, *each) for each in _PROGRESS_SHARE])
        hearing = await channel.hearing(show.place)
        drawn = await self._engine.ask(lambda ctx: drawing(ctx, show.post_id, hearing))
        if drawn is None:
            return None
        post = drawn.post
        card = await self._showcase.with_pictures(channel, post, drawn.card)
        sent, bare = await self._put(
            channel, post.where, card, post.message_id, post.reply_to, token
        )
        return Delivered(post.id, drawn.drawn, sent.message_id, sent.position, sent.landed, bare)

    async def _put(
        self,
        channel: Channel,
        place: Place,
        card: Card,
        message_id: str | None,
        reply_to: str | None,
        token: str,
    ) -> tuple[Sent, bool]:
        """Edit the message if there is one, or send it. True if it had to go without its text."""

        async def put(card: Card, token: str) -> Sent:
            await self._pacer.wait_for(channel.limits(place, editing=message_id is not None))
            if message_id is None:
                return await channel.send(place, card, reply_to, token)
            await channel.edit(place, message_id, card)
            return Sent(message_id, None, place)

        try:
            return await put(card, token), False
        except ContentRefused as error:
            log.warning("%s: %s Sending it without the task's text.", place, error)
            return await put(withheld(self._voice, card), f"{token}-bare"), True
