"""What happens when nobody answers: two reminders, the fallback, then a line a day."""

from dataclasses import replace

from cards.card import Mention
from cards.notices import reminder
from cards.request import Ending, Silence
from handlers.model.post import Kind, Post
from handlers.model.request import Decision, Reminder, Request, last_decision
from handlers.requests.clock import answerable_cards
from handlers.requests.deciding import decide, log, may_decide, withdraw
from handlers.requests.posts import present_night, try_again
from handlers.state import Context
from handlers.steps import Review, Say, Show, Steps

_AT_ONCE = 50  # the rest are still due at the next tick, and taps get in between
_ENDINGS = {Silence.APPROVE: Ending.AUTO_APPROVED, Silence.SKIP: Ending.AUTO_SKIPPED}


def on_tick(ctx: Context) -> Steps[None]:
    for request in ctx.state.requests_due(ctx.now, _AT_ONCE):
        if request.ask and request.ask.expires_at <= ctx.now:
            yield from withdraw(ctx, request, Ending.TIMED_OUT)
        elif request.ask and request.counting_since and (night := present_night(ctx, request)):
            yield replace(request, retry_at=night.end)  # no summary would mention it
        elif request.counting_since:
            yield from _remind(ctx, request)
        else:
            yield from try_again(ctx, request)


def _remind(ctx: Context, request: Request) -> Steps[None]:
    rules = request.rules
    # One reminder covers every moment that has passed, so there is never a pile of them.
    waited = max(request.waited(ctx.now), request.next_reminder)
    daily = request.past_deadline and not request.is_snoozed
    falls_back = not request.past_deadline and waited >= rules.fall_back_after
    taken = rules.silence if falls_back else Silence.WAIT
    turns_unattended = falls_back and rules.turns_unattended
    words = reminder(
        ctx.voice,
        request.question(ctx.now),
        waited // 60 * 60 or waited,
        taken=taken,
        turns_unattended=turns_unattended,
        daily=daily,
    )

    reminded = replace(request, reminded_at=waited)

    # The clock runs on through the night. The morning summary tells what it did.
    # Only whoever has tapped Later was promised a word at this hour.
    night = present_night(ctx, request) is not None
    cards = [] if night and not request.is_snoozed else answerable_cards(ctx, request)
    words = replace(words, silent=night)
    for card in cards:
        text = words if daily else replace(words, mentions=_mentions(ctx, reminded, card))
        if taken is Silence.WAIT:
            name = f"{card.id} reminder {waited}"
            yield Post(
                name, Kind.REMINDER, card.where, (request.id,), ctx.now, text, card.message_id
            )
            yield Show(card.where, name)
        else:
            yield Say(card.where, text, reply_to=card.message_id)

    request = reminded
    if cards and not daily:
        sent = Reminder(ctx.now, words.sections[0].lines[0])
        request = replace(request, reminders=(*request.reminders, sent))
    if turns_unattended:
        last = last_decision(ctx.state.requests_of(request.run_id))
        request = replace(request, fell_back_at=ctx.now, last_decision_before_fallback=last)
    yield request
    yield log(ctx, request, f"{'reminded' if cards else 'still waiting'} after {waited:.0f} s")
    if request.ask is None:
        yield Review(request.path)
    if taken in _ENDINGS:
        yield from decide(ctx, request, Decision(_ENDINGS[taken], ctx.now))


def _mentions(ctx: Context, request: Request, card: Post) -> tuple[Mention, ...]:
    if card.place.is_person:
        return ()
    return tuple(
        Mention(user, approver.name or "")
        for approver in ctx.team.approvers_of(request.brief.agent)
        if may_decide(approver, request) and (user := approver.id_on(card.place.channel))
    )
