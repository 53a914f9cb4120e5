"""A button that takes words was pressed without any: ask for them as a reply."""

from dataclasses import replace

from cards.card import Mention, Verb, note
from cards.request import Ending, prompt
from handlers.events import Message, Tap
from handlers.model.place import Place
from handlers.model.post import Kind, Post
from handlers.model.request import Request
from handlers.requests.deciding import hold
from handlers.state import Context
from handlers.steps import ANSWER, Show, Steps

ENDINGS = {
    **dict.fromkeys((Verb.APPROVE, Verb.APPROVE_WITH), Ending.APPROVED),
    **dict.fromkeys((Verb.SKIP, Verb.SKIP_WITH), Ending.SKIPPED),
    Verb.SEND_BACK: Ending.SENT_BACK,
    Verb.GIVE_UP: Ending.STOPPED,
}


def ask_for_words(
    ctx: Context, event: Tap | Message, request: Request, verb: Verb, place: Place, private: bool
) -> Steps[None]:
    """Whoever has begun to answer is not silent, even if they fall asleep over it."""
    request = yield from hold(ctx, request)
    who = () if private else (Mention(event.sender.ids[0], event.sender.name),)
    card = replace(
        note(prompt(ctx.voice, request.question(ctx.now), verb)), mentions=who, wants_reply=True
    )
    name = f"{request.id} {place} {verb} {ctx.now}"
    post = Post(name, Kind.REMINDER, place, (request.id,), ctx.now, card, event.message_id)
    yield replace(post, private=private, asks_for=verb)
    yield Show(place, name, ANSWER)


def prompted(ctx: Context, message: Message) -> Ending | None:
    """What this message does, if it answers such a prompt."""
    post = ctx.state.post_at(message.place.message_key(message.reply_to or ""))
    return ENDINGS[post.asks_for] if post and post.asks_for else None
