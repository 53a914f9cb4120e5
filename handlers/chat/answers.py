"""Answering a message, once, however many of our bots heard it."""

from dataclasses import replace

from cards.card import Card, note
from cards.lists import which_card
from handlers.events import Message
from handlers.model.post import Kind, Post
from handlers.model.request import Request
from handlers.state import Context
from handlers.steps import ANSWER, Remember, Say, Show, Steps


def answered_by_another_bot(ctx: Context, message: Message, suffix: str = "") -> bool:
    return ctx.state.recall(message.shared_key + suffix) not in (None, message.place.bot)


def claim(message: Message) -> Remember:
    """From here on, our other bots leave this message alone."""
    return Remember(message.shared_key, message.place.bot)


def answer(ctx: Context, message: Message, card: Card, about: Request | None = None) -> Steps[None]:
    """A card that offers requests, or is `about` one, is kept: it may be tapped or replied to."""
    yield claim(message)
    kind, ids = (Kind.REMINDER, (about.id,)) if about else (Kind.LIST, card.request_ids)
    if ids:
        post = Post(message.key, kind, message.place, ids, ctx.now, card, message.message_id)
        yield replace(post, private=message.private)
        yield Show(message.place, message.key, ANSWER)
    else:
        yield Say(message.place, card, reply_to=message.message_id, urgency=ANSWER)


def say(ctx: Context, message: Message, key: str, **values: str) -> Steps[None]:
    yield from answer(ctx, message, note(ctx.voice.say(key, **values)))


def refuse(ctx: Context, message: Message, key: str) -> Steps[None]:
    """A refusal leaves the message to our other bots, which may know the sender by another id."""
    if not answered_by_another_bot(ctx, message, " refused"):
        yield Remember(message.shared_key + " refused", message.place.bot)
        card = note(ctx.voice.say(key))
        yield Say(message.place, card, reply_to=message.message_id, urgency=ANSWER)


def ask_which(
    ctx: Context, message: Message, requests: list[Request], doubting: bool = True
) -> Steps[None]:
    if requests:
        questions = [request.question(ctx.now) for request in requests]
        yield from answer(ctx, message, which_card(ctx.voice, questions, doubting))
    else:
        yield from say(ctx, message, "answer.nothing_open")
