"""A typed yes or no: find the one request that it is about, or decide nothing."""

from dataclasses import replace

from cards.card import Verb, note
from cards.lists import OFFERS_SHOWN, noted_card, which_card
from cards.request import Ending, already_settled, receipt
from cards.text import printable
from handlers.asks.choosing import choice_in
from handlers.chat.answers import answer, refuse, say
from handlers.chat.doubt import in_doubt, just_closed
from handlers.chat.prompts import ask_for_words, reply_to_prompt
from handlers.chat.reading import Command, Verdict, span_in
from handlers.chat.relay import continues_a_talk, is_for_an_agent, relay
from handlers.events import Message
from handlers.model.post import Kind, Post
from handlers.model.request import Decision, Request
from handlers.model.run import agent_tag
from handlers.model.team import Approver
from handlers.requests.deciding import (
    approver_behind,
    decide,
    decision_by,
    hold,
    keep_note,
    may_decide,
    name_of,
    why_refused,
)
from handlers.requests.snooze import USUAL_SECONDS, snooze
from handlers.state import Context
from handlers.steps import Remember, Steps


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
    approver, said = (
        approver_behind(ctx, message),
        meaning if isinstance(meaning, Verdict) else None,
    )
    verdict = reply_to_prompt(ctx, message, prompt, request, said)
    if approver is None or not may_decide(approver, request):
        if said:
            yield from _refuse(ctx, message, why_refused(approver, request))
    elif verdict and meaning is None and _is_a_note(request, verdict):
        yield from keep_note(request, approver, verdict.comment)
        yield from answer(
            ctx, message, noted_card(ctx.voice, request.question(ctx.now), verdict.comment)
        )
    elif verdict and not isinstance(meaning, Command):
        yield from on_verdict(ctx, message, verdict)
    elif request.is_open:
        yield from ask_which(ctx, message, [request])
    else:
        yield from answer(ctx, message, note(already_settled(ctx.voice, request.outcome)))


def _is_a_note(request: Request, verdict: Verdict) -> bool:
    """No list of phrases tells every 今天就不发了 from a note, so a note alone approves nothing."""
    return request.is_open and verdict.ending is Ending.APPROVED and not request.brief.wants_text


def tags_of(approver: Approver) -> list[str] | None:
    return None if approver.agents is None else [agent_tag(agent) for agent in approver.agents]


def _on_bare_word(ctx: Context, message: Message, verdict: Verdict, addressed: bool) -> Steps[None]:
    approver = approver_behind(ctx, message)
    here = ctx.state.open_in(message.place.room, OFFERS_SHOWN + 1)
    if not here and not just_closed(ctx, message) and continues_a_talk(ctx, message):
        yield from relay(ctx, message)
    elif approver is None:
        if here or addressed:
            yield from _refuse(ctx, message)
    elif len(here) == 1 and not (
        may_decide(approver, here[0]) and in_doubt(ctx, message, here[0], approver, addressed)
    ):
        yield from settle(ctx, message, here[0], verdict.ending, verdict.comment)
    elif here:
        yield from ask_which(ctx, message, here)
    elif message.private and (elsewhere := _open_for(ctx, approver)):
        yield from ask_which(ctx, message, elsewhere)
    elif closed := just_closed(ctx, message):
        yield from answer(ctx, message, note(already_settled(ctx.voice, closed[-1].outcome)))
    elif addressed:
        yield from say(ctx, message, "answer.nothing_open")


def settle(
    ctx: Context, message: Message, request: Request, ending: Ending | None, comment: str = ""
) -> Steps[None]:
    approver = approver_behind(ctx, message)
    if not request.is_open:
        yield from answer(ctx, message, note(already_settled(ctx.voice, request.outcome)))
    elif approver is None or not may_decide(approver, request):
        yield from _refuse(ctx, message, why_refused(approver, request))
    elif (
        ending in (None, Ending.SENT_BACK)
        and message.reply_to
        and not message.text.startswith("/")
        and choice_in(request.brief, message.text)
    ):
        yield from settle(ctx, message, request, Ending.APPROVED, message.text)  # an option's words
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
        yield Remember(message.shared_key, message.place.bot)
        yield from ask_for_words(
            ctx, message, request, Verb.SEND_BACK, message.place, message.private
        )
    else:
        decision = _decision(ctx, approver, message, request, ending, comment)
        if decision is None:
            words = ctx.voice.say("answer.choose", phase=request.brief.phase, code=request.id)
            yield from answer(ctx, message, note(words), about=request)
            return
        request = yield from decide(ctx, request, decision)
        yield from answer(ctx, message, note(receipt(ctx.voice, request.outcome)))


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


def _only_in_its_thread(ctx: Context, message: Message) -> bool:
    """Feishu marks all of a thread as replies to its start. Cards may be set to go to a thread."""
    place = message.place
    return message.reply_to == place.topic and bool(ctx.state.open_in(place.room, limit=1))


def ask_which(
    ctx: Context, message: Message, requests: list[Request], doubting: bool = True
) -> Steps[None]:
    if requests:
        questions = [request.question(ctx.now) for request in requests]
        yield from answer(ctx, message, which_card(ctx.voice, questions, doubting))
    else:
        yield from say(ctx, message, "answer.nothing_open")


def _refuse(ctx: Context, message: Message, why: str = "answer.stranger") -> Steps[None]:
    anonymous = message.sender.kind == "anonymous"
    yield from refuse(ctx, message, "answer.anonymous" if anonymous else why)


def _open_successor(ctx: Context, request: Request) -> Request | None:
    """The request itself or, if it was withdrawn, the one that now stands for its phase."""
    line = (
        ctx.state.requests_of(request.run_id)
        if request.withdrawal and not request.ask
        else [request]
    )
    return next((r for r in line if r.is_open and r.phase_key == request.phase_key), None)


def _open_for(ctx: Context, approver: Approver) -> list[Request]:
    requests = ctx.state.open_requests(tags_of(approver), OFFERS_SHOWN + 1)
    return [request for request in requests if may_decide(approver, request)]


def replied_to(ctx: Context, message: Message) -> tuple[list[Request], bool]:
    """The requests in the message replied to, and whether that is a card or its reminder."""
    if message.reply_to is None:
        return [], False
    post = ctx.state.post_at(message.place.message_key(message.reply_to))
    # With no post on record, it may be a copy whose sending timed out.
    ids = post.request_ids if post else dict.fromkeys(a.target for a in message.reply_buttons)
    requests = [request for each in ids if (request := ctx.state.request(each))]
    return requests, len(requests) == 1 and (post is None or post.kind is not Kind.LIST)
