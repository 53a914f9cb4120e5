"""Before silence counts for anything, make sure that it was silence.

No platform says that a card was deleted, or that the bot may no longer write. An edit finds out.
"""

from dataclasses import replace
from datetime import timedelta

from handlers.model.post import Post
from handlers.model.request import Request
from handlers.requests.clock import answerable_cards
from handlers.requests.posts import send_card
from handlers.requests.silence import on_tick
from handlers.state import Context
from handlers.steps import Show, Steps

_AT_ONCE = 100  # no fewer than `on_tick` takes
_JUST_SHOWN = timedelta(minutes=1)
# Feishu's buttons work for 14 days, and a waiting card is checked once a day.
_WORN_OUT = {"feishu": timedelta(days=13)}


def check_then_remind(ctx: Context) -> Steps[None]:
    sure = True
    for request in ctx.state.requests_due(ctx.now, _AT_ONCE):
        expired = request.ask and request.ask.expires_at <= ctx.now
        if request.counting_since and not expired:
            sure &= yield from _check(ctx, request)
    if sure:  # or the others are still due at the next tick
        yield from on_tick(ctx)


def _check(ctx: Context, request: Request) -> Steps[bool]:
    """True if all is well. If not, the clock stands until it is."""
    cards = answerable_cards(ctx, request)
    stopped = replace(request, banked=request.waited(ctx.now), counting_since=None)
    late = max((card.late_words_by or ctx.now for card in cards), default=ctx.now)
    if late > ctx.now and _silence_decides(ctx, request):
        # A second short of its deadline, so that it is due again only then.
        yield replace(stopped, banked=request.rules.fall_back_after - 1, counting_since=late)
        return False
    if any(card.shown_at and abs(ctx.now - card.shown_at) < _JUST_SHOWN for card in cards):
        return True
    yield stopped
    for card in cards:
        yield from _show_again(ctx, request, card)
    return False


def _show_again(ctx: Context, request: Request, card: Post) -> Steps[None]:
    if ctx.now - card.created_at > _WORN_OUT.get(card.place.channel, timedelta.max):
        yield from send_card(ctx, request, card.place, instead_of=card)
    elif card.drawn:  # or an edit is on its way already
        yield replace(card, drawn="")
        yield Show(card.place, card.id)


def _silence_decides(ctx: Context, request: Request) -> bool:
    rules = request.rules
    waited = max(request.waited(ctx.now), request.next_reminder)
    return not request.past_deadline and waited >= rules.fall_back_after and rules != rules.held()
