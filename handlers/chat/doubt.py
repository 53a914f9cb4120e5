"""When a bare 确认 might be about something other than the one open card."""

from datetime import datetime, timedelta

from handlers.chat.relay import agent_spoke_at
from handlers.events import Message
from handlers.model.post import Chatter, Kind
from handlers.model.request import Request
from handlers.model.team import Approver
from handlers.state import Context
from handlers.steps import Steps

_JUST_CLOSED = timedelta(seconds=30)
_JUST_DECIDED = timedelta(seconds=3)  # by the sender: a word sent twice
_JUST_SPOKE = timedelta(minutes=2)
_JUST_LISTED = timedelta(minutes=10)
_DATE_STEP = timedelta(seconds=1)  # Telegram rounds its dates down


def in_doubt(
    ctx: Context, message: Message, request: Request, approver: Approver, addressed: bool
) -> bool:
    seen = [
        (post.position, post)
        for post in ctx.state.posts_of(request.id)
        if post.where.room == message.place.room
        and post.position
        and post.position < message.position
        and (post.kind is not Kind.LIST or post.position.at > message.position.at - _JUST_LISTED)
    ]
    if not seen:  # the word is older than the card, or the card is in another chat
        return True

    last_word, last_post = max(seen, key=lambda each: each[0])
    if last_post.asks_for:
        return True  # after a prompt for a reason, 确认 may mean "yes, skip it"

    # Once the bot has shown this request alone, an earlier card no longer confuses.
    shown_alone = [p.created_at for _, p in seen if p.kind is Kind.LIST and len(p.request_ids) == 1]
    # Our clock may be behind the platform's. The time since our own post is the same on both.
    since_post = message.position.at + _DATE_STEP - last_word.at
    sent_at = min(_sent_at(ctx, message), last_post.created_at + since_post)
    for other in ctx.state.closed_in(message.place.room, sent_at - _JUST_CLOSED):
        own = other.decision is not None and other.decision.approver == approver.key
        recent = not own or other.outcome.at > sent_at - _JUST_DECIDED
        if recent and not any(other.outcome.at <= shown for shown in shown_alone):
            return True

    spoke = agent_spoke_at(ctx, message.place.room)
    if spoke and not any(post.created_at > spoke for _, post in seen):
        return True  # it may be the answer to an agent's own question

    if not request.brief.critical or addressed:
        return False
    chatter = ctx.state.chatter(message.place.room)
    return any(
        who != message.sender.ids[0]
        and spoke > last_word
        and spoke.at > message.position.at - _JUST_SPOKE
        for who, spoke in (chatter.voices if chatter else ())
    )


def just_closed(ctx: Context, message: Message) -> list[Request]:
    """Counted from when the message was sent: it may reach us hours later."""
    return ctx.state.closed_in(message.place.room, _sent_at(ctx, message) - _JUST_CLOSED)


def note_speaker(ctx: Context, message: Message) -> Steps[None]:
    room, who = message.place.room, message.sender.ids[0]
    if not message.private and ctx.state.open_in(room, limit=1):
        chatter = ctx.state.chatter(room) or Chatter(room)
        others = [voice for voice in chatter.voices if voice[0] != who]
        yield Chatter(room, (*others[-1:], (who, message.position)))


def _sent_at(ctx: Context, message: Message) -> datetime:
    return min(ctx.now, message.position.at + _DATE_STEP)
