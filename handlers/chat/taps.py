"""A button was pressed. Anyone who sees a card can do that."""

from dataclasses import replace

from cards.card import Action, Verb
from cards.request import Ending, Hearing, already_settled, receipt
from cards.steering import steered
from handlers.destinations import is_trusted
from handlers.drive.steering import applies, steer
from handlers.events import Tap
from handlers.model.post import Kind, Post
from handlers.model.request import Request
from handlers.model.team import Approver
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
from handlers.steps import TIDY_UP, Say, Show, Steps, Toast

_ENDINGS = {Verb.APPROVE: Ending.APPROVED, Verb.SKIP: Ending.SKIPPED, Verb.GIVE_UP: Ending.STOPPED}


def on_tap(ctx: Context, tap: Tap) -> Steps[None]:
    if tap.action and not tap.action.verb.decides:
        yield from _steer(ctx, tap, tap.action)
        return
    # By id, never "the one that is open": an old card must not approve new work.
    request = ctx.state.request(tap.action.target) if tap.action else None
    post = _tapped_post(ctx, tap, request) if request else None
    if tap.action is None or request is None or post is None or not _offers(request, tap.action):
        yield Toast(ctx.voice.say("answer.unknown_button"))
        return

    if request.is_open:
        approver = approver_behind(ctx, tap)
        if approver is None or not may_decide(approver, request):
            yield Toast(ctx.voice.say(why_refused(approver, request)))
            return
        decision = decision_by(ctx, approver, tap, _ENDINGS[tap.action.verb])
        if tap.action.option:
            decision = replace(decision, choice=request.brief.options[tap.action.option - 1])
        request = yield from decide(ctx, request, decision)
        if decision.ending is Ending.STOPPED and (run := ctx.state.run(request.run_id)):
            yield replace(request, used=True)  # a resumed task asks again
            yield from steer(ctx, run, Verb.STOP, decision.by)
        toast = Toast(receipt(ctx.voice, request.outcome), "success")
    else:
        toast = Toast(already_settled(ctx.voice, request.outcome), "info")

    if ctx.state.post(post.id) is None:
        yield post
        yield Show(post.place, post.id, TIDY_UP)
    now_shows = drawing(ctx, post.id, Hearing.ALL)
    yield replace(toast, card=now_shows.card if now_shows else None)


def _offers(request: Request, action: Action) -> bool:
    brief = request.brief
    if action.verb is Verb.APPROVE and brief.wants_more:
        return 1 <= action.option <= len(brief.options)
    return not action.option and (brief.stuck or action.verb is not Verb.GIVE_UP)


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


def _steer(ctx: Context, tap: Tap, action: Action) -> Steps[None]:
    """An approver could send the same as a command, so the button needs no other proof."""
    run, approver = ctx.state.run(action.target), approver_behind(ctx, tap)
    # Asking more is always safe, so even a backup may choose that.
    may = Approver.covers if action.verb is Verb.ASK_ALWAYS else Approver.steers
    if run is None or not applies(action.verb, run):
        yield Toast(ctx.voice.say("answer.unknown_button"))
    elif approver is None or not may(approver, run.agent):
        yield Toast(ctx.voice.say("steer.stranger"))
    else:
        yield from steer(ctx, run, action.verb, name_of(approver, tap))
        card = steered(ctx.voice, action.verb, run.name, name_of(approver, tap))
        yield Say(tap.place, card, replaces=tap.message_id, urgency=TIDY_UP)
        yield Toast(card.sections[0].lines[0], "success", card)
