"""A typed answer has found its request: decide it, put it off, or ask for more."""

from dataclasses import replace

from cards.card import Verb, note
from cards.outcome import already_settled, receipt
from cards.request import Ending
from cards.text import printable
from handlers.asks.choosing import choice_in
from handlers.chat.answers import answer, claim, refuse
from handlers.chat.prompts import ask_for_words
from handlers.chat.reading import span_in
from handlers.events import Message
from handlers.model.request import Decision, Request
from handlers.model.team import Approver
from handlers.requests.deciding import (
    approver_behind,
    decide,
    decision_by,
    hold,
    may_decide,
    name_of,
    why_refused,
)
from handlers.requests.snooze import USUAL_SECONDS, snooze
from handlers.state import Context
from handlers.steps import Steps


def settle(
    ctx: Context, message: Message, request: Request, ending: Ending | None, comment: str = ""
) -> Steps[None]:
    """An `ending` of None puts the request off."""
    approver = approver_behind(ctx, message)
    if not request.is_open:
        yield from too_late(ctx, message, request)
    elif approver is None or not may_decide(approver, request):
        yield from refuse_to_decide(ctx, message, why_refused(approver, request))
    elif ending in (None, Ending.SENT_BACK) and _answers_its_question(message, request):
        yield from settle(ctx, message, request, Ending.APPROVED, message.text)
    elif ending is None:
        span = span_in(comment)
        words = yield from snooze(ctx, request, span or USUAL_SECONDS, name_of(approver, message))
        unread = comment.strip() and not span and request.brief.can_wait
        how = [ctx.voice.say("answer.later.how")] if unread else []
        yield from answer(ctx, message, note(words, *how), about=request)
    elif ending is Ending.SENT_BACK and not request.brief.redoes:
        yield from hold(ctx, request)
        words = ctx.voice.say("answer.no_way_back", phase=request.brief.phase, code=request.id)
        yield from answer(ctx, message, note(words), about=request)
    elif ending is Ending.SENT_BACK and not comment.strip():
        yield claim(message)
        yield from ask_for_words(
            ctx, message, request, Verb.SEND_BACK, message.place, message.private
        )
    elif decision := _decision(ctx, approver, message, request, ending, comment):
        request = yield from decide(ctx, request, decision)
        yield from answer(ctx, message, note(receipt(ctx.voice, request.outcome)))
    else:
        words = ctx.voice.say("answer.choose", phase=request.brief.phase, code=request.id)
        yield from answer(ctx, message, note(words), about=request)


def too_late(ctx: Context, message: Message, request: Request) -> Steps[None]:
    yield from answer(ctx, message, note(already_settled(ctx.voice, request.outcome)))


def _answers_its_question(message: Message, request: Request) -> bool:
    """An option may itself read "later" or "redo"."""
    is_a_reply = message.reply_to and not message.text.startswith("/")
    return bool(is_a_reply and choice_in(request.brief, message.text))


def _decision(
    ctx: Context,
    approver: Approver,
    message: Message,
    request: Request,
    ending: Ending,
    comment: str,
) -> Decision | None:
    """None for a bare yes to a question that wants more. An option may itself read "reject"."""
    brief = request.brief
    chosen = choice_in(brief, message.text) if brief.options else None
    if chosen is None and not (brief.wants_more and ending is Ending.APPROVED):
        return decision_by(ctx, approver, message, ending, comment)
    if chosen := chosen or choice_in(brief, comment):
        decision = decision_by(ctx, approver, message, Ending.APPROVED, chosen[1])
        return replace(decision, choice=printable(chosen[0]))
    return None


def refuse_to_decide(ctx: Context, message: Message, why: str = "answer.stranger") -> Steps[None]:
    anonymous = message.sender.kind == "anonymous"
    yield from refuse(ctx, message, "answer.anonymous" if anonymous else why)
