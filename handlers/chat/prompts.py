"""A button that takes words was pressed without any: ask for them as a reply."""

from dataclasses import replace

from cards.card import Mention, Verb
from cards.prompt import prompt
from cards.request import Ending
from handlers.chat.reading import Verdict, has_second_thoughts, is_a_question
from handlers.events import Message, Tap
from handlers.model.place import Place
from handlers.model.post import Kind, Post
from handlers.model.request import Request
from handlers.requests.deciding import approver_behind, hold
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
    card = replace(prompt(ctx.voice, request.question(ctx.now), verb), mentions=who)
    name = f"{request.id} {place} {verb} {event.sender.ids[0]} {ctx.now}"
    post = Post(name, Kind.REMINDER, place, (request.id,), ctx.now, card, event.message_id)
    yield replace(post, private=private, asks_for=verb, asks_whom=_approver_key(ctx, event))
    yield Show(place, name, ANSWER)


def prompt_behind(ctx: Context, message: Message) -> Post | None:
    post = ctx.state.post_at(message.place.message_key(message.reply_to or ""))
    return post if post and post.asks_for else None


def reply_to_prompt(
    ctx: Context, message: Message, asked: Post, request: Request, verdict: Verdict | None
) -> Verdict | None:
    """What a reply to a prompt decides, or None if that is in doubt."""
    assert asked.asks_for is not None
    ending, text = ENDINGS[asked.asks_for], message.text.strip()
    if verdict and (verdict.is_spelt_out or verdict.ending in (None, ending)):
        return verdict
    if verdict and (ending, verdict.ending) == (Ending.SKIPPED, Ending.REFUSED):
        return verdict
    if not text or asked.asks_whom != _approver_key(ctx, message):
        return None
    if request.brief.wants_text and not verdict:
        return Verdict(ending, comment=text)  # "no" is an answer like any other
    # 确认 may mean "yes, skip it", and 跳过 "no note after all".
    if verdict and not (ending is Ending.SENT_BACK and verdict.comment):
        return None
    # 能再短些吗？ is feedback, and 不行，太贵 is a reason. Neither is a note to go ahead with.
    doubtful = has_second_thoughts(text, alone=ending is not Ending.APPROVED)
    if doubtful or (is_a_question(text) and ending is not Ending.SENT_BACK):
        return None
    return Verdict(ending, comment=text)


def _approver_key(ctx: Context, event: Tap | Message) -> str | None:
    approver = approver_behind(ctx, event)
    return approver.key if approver else None
