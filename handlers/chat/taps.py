"""A button was pressed. Anyone who sees a card can do that."""

from dataclasses import replace

from cards.card import Action, Verb
from cards.notices import task_asks_always
from cards.request import Ending, Hearing, already_settled, receipt
from handlers.destinations import is_trusted
from handlers.events import Tap
from handlers.model.post import Kind, Post
from handlers.model.request import Request
from handlers.requests.deciding import (
    approver_behind,
    decide,
    decision_by,
    may_decide,
    name_of,
    why_refused,
)
from handlers.requests.posts import drawing
from handlers.state import Context
from handlers.steps import TIDY_UP, Review, Say, Show, Steps, Toast


def on_tap(ctx: Context, tap: Tap) -> Steps[None]:
    if tap.action and tap.action.verb is Verb.ASK_ALWAYS:
        yield from _ask_always(ctx, tap, tap.action)
        return
    # By id, never "the one that is open": an old card must not approve new work.
    request = ctx.state.request(tap.action.target) if tap.action else None
    post = _tapped_post(ctx, tap, request) if request else None
    if tap.action is None or request is None or post is None:
        yield Toast(ctx.voice.say("answer.unknown_button"))
        return

    if request.is_open:
        approver = approver_behind(ctx, tap)
        if approver is None or not may_decide(approver, request):
            yield Toast(ctx.voice.say(why_refused(approver, request)))
            return
        ending = Ending.APPROVED if tap.action.verb is Verb.APPROVE else Ending.SKIPPED
        request = yield from decide(ctx, request, decision_by(ctx, approver, tap, ending))
        toast = Toast(receipt(ctx.voice, request.outcome), "success")
    else:
        toast = Toast(already_settled(ctx.voice, request.outcome), "info")

    if ctx.state.post(post.id) is None:
        yield post
        yield Show(post.place, post.id, TIDY_UP)
    now_shows = drawing(ctx, post.id, Hearing.ALL)
    yield replace(toast, card=now_shows.card if now_shows else None)


def _tapped_post(ctx: Context, tap: Tap, request: Request) -> Post | None:
    """The message under the button, if it is one that offers this request."""
    key = tap.place.message_key(tap.message_id)
    if known := ctx.state.post_at(key):
        here = known.where.chat_key == tap.place.chat_key
        return (
            known if here and request.id in known.request_ids and is_trusted(ctx, known) else None
        )
    for post in ctx.state.posts_of(request.id):
        if post.where.chat_key == tap.place.chat_key and is_trusted(ctx, post):
            # A send that timed out may have arrived all the same. That copy counts as well.
            place = replace(post.where, account=tap.place.account)
            twin = Post(f"twin {key}", Kind.CARD, place, (request.id,), ctx.now)
            return replace(twin, message_id=tap.message_id)
    return None


def _ask_always(ctx: Context, tap: Tap, action: Action) -> Steps[None]:
    """This only ever makes the bot ask more, so the button needs no more proof than an approver."""
    run = ctx.state.run(action.target)
    approver = approver_behind(ctx, tap)
    if run is None or run.ending or run.gone:
        yield Toast(ctx.voice.say("answer.unknown_button"))
    elif approver is None or not approver.covers(run.agent):
        yield Toast(ctx.voice.say("answer.stranger"))
    else:
        fallback = run.fallback and replace(run.fallback, over=True)
        yield replace(run, ask_always=True, fallback=fallback)
        yield Review(run.path)
        card = task_asks_always(ctx.voice, run.name, name_of(approver, tap))
        yield Say(tap.place, card, replaces=tap.message_id, urgency=TIDY_UP)
        yield Toast(card.sections[0].lines[0], "success", card)
