"""A typed yes or no: find the one request that it is about, or decide nothing."""

from cards.card import note
from cards.lists import OFFERS_SHOWN, noted_card
from cards.request import Ending
from handlers.chat.answers import answer, ask_which, refuse, say
from handlers.chat.doubt import in_doubt, just_closed
from handlers.chat.prompts import reply_to_prompt
from handlers.chat.reading import Command, Verdict
from handlers.chat.relay import continues_a_talk, is_for_an_agent, relay
from handlers.chat.scope import replied_to, tags_of
from handlers.chat.settling import refuse_to_decide, settle, too_late
from handlers.events import Message
from handlers.model.post import Post
from handlers.model.request import Request
from handlers.model.team import Approver
from handlers.requests.deciding import (
    approver_behind,
    hold,
    keep_note,
    may_decide,
    why_refused,
)
from handlers.state import Context
from handlers.steps import Steps


def on_verdict(ctx: Context, message: Message, verdict: Verdict) -> Steps[None]:
    addressed = verdict.by_command or message.mentions_bot or message.private
    replied, _ = replied_to(ctx, message)
    if verdict.code:
        request = ctx.state.request(verdict.code)
        if request is None:
            yield from say(ctx, message, "answer.unknown_code", code=verdict.code)
        elif replied and request not in replied:
            yield from say(ctx, message, "answer.wrong_code", code=verdict.code)
        else:
            yield from settle(ctx, message, request, verdict.ending, verdict.comment)
    elif len(replied) == 1:
        yield from settle(ctx, message, replied[0], verdict.ending, verdict.comment)
    elif replied:
        yield from ask_which(ctx, message, [request for request in replied if request.is_open])
    elif message.reply_to is None or _only_in_its_thread(ctx, message):
        yield from _on_bare_word(ctx, message, verdict, addressed)
    elif continues_a_talk(ctx, message):
        yield from relay(ctx, message)
    elif addressed:
        yield from refuse(ctx, message, "answer.not_a_card")


def on_other_words(ctx: Context, message: Message) -> Steps[None]:
    approver, (replied, to_a_card) = approver_behind(ctx, message), replied_to(ctx, message)
    if not replied and is_for_an_agent(ctx, message):
        yield from relay(ctx, message)
        return
    if approver is None:
        return
    request = _open_successor(ctx, replied[0]) if len(replied) == 1 else None
    if request and request.brief.wants_more:
        yield from settle(ctx, message, request, Ending.APPROVED, message.text)
    elif request and may_decide(approver, request):
        if request.rules.other_replies_skip and to_a_card and request == replied[0]:
            yield from settle(ctx, message, request, Ending.SKIPPED, message.text)
        else:
            yield from hold(ctx, request)
            held = ctx.voice.say("answer.held", phase=request.brief.phase, code=request.id)
            yield from answer(ctx, message, note(held), about=request)
    elif message.private:
        yield from ask_which(ctx, message, _open_for(ctx, approver), doubting=False)


def on_prompt_reply(
    ctx: Context, message: Message, prompt: Post, meaning: Verdict | Command | None
) -> Steps[None]:
    """Here any words may decide, so those that could mean something else must not."""
    [request], _ = replied_to(ctx, message)
    approver = approver_behind(ctx, message)
    said = meaning if isinstance(meaning, Verdict) else None
    verdict = reply_to_prompt(ctx, message, prompt, request, said)
    if approver is None or not may_decide(approver, request):
        if said:
            yield from refuse_to_decide(ctx, message, why_refused(approver, request))
    elif verdict and meaning is None and _is_a_note(request, verdict):
        yield from keep_note(request, approver, verdict.comment)
        card = noted_card(ctx.voice, request.question(ctx.now), verdict.comment)
        yield from answer(ctx, message, card)
    elif verdict and not isinstance(meaning, Command):
        yield from on_verdict(ctx, message, verdict)
    elif request.is_open:
        yield from ask_which(ctx, message, [request])
    else:
        yield from too_late(ctx, message, request)


def _is_a_note(request: Request, verdict: Verdict) -> bool:
    """No list of phrases tells every 今天就不发了 from a note, so a note alone approves nothing."""
    return request.is_open and verdict.ending is Ending.APPROVED and not request.brief.wants_text


def _on_bare_word(ctx: Context, message: Message, verdict: Verdict, addressed: bool) -> Steps[None]:
    approver = approver_behind(ctx, message)
    here = ctx.state.open_in(message.place.room, OFFERS_SHOWN + 1)
    if not here and not just_closed(ctx, message) and continues_a_talk(ctx, message):
        yield from relay(ctx, message)
    elif approver is None:
        if here or addressed:
            yield from refuse_to_decide(ctx, message)
    elif len(here) == 1 and not (
        may_decide(approver, here[0]) and in_doubt(ctx, message, here[0], approver, addressed)
    ):
        yield from settle(ctx, message, here[0], verdict.ending, verdict.comment)
    elif here:
        yield from ask_which(ctx, message, here)
    elif message.private and (elsewhere := _open_for(ctx, approver)):
        yield from ask_which(ctx, message, elsewhere)
    elif closed := just_closed(ctx, message):
        yield from too_late(ctx, message, closed[-1])
    elif addressed:
        yield from say(ctx, message, "answer.nothing_open")


def _only_in_its_thread(ctx: Context, message: Message) -> bool:
    """Feishu marks all of a thread as replies to its start. Cards may be set to go to a thread."""
    place = message.place
    return message.reply_to == place.topic and bool(ctx.state.open_in(place.room, limit=1))


def _open_successor(ctx: Context, request: Request) -> Request | None:
    """The request itself or, if it was withdrawn, the one that now stands for its phase."""
    may_have_one = request.withdrawal and not request.ask
    line = ctx.state.requests_of(request.run_id) if may_have_one else [request]
    return next((r for r in line if r.is_open and r.phase_key == request.phase_key), None)


def _open_for(ctx: Context, approver: Approver) -> list[Request]:
    requests = ctx.state.open_requests(tags_of(approver), OFFERS_SHOWN + 1)
    return [request for request in requests if may_decide(approver, request)]
