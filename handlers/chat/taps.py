"""A button was pressed. Anyone who sees a card can do that."""

from dataclasses import replace

from cards.card import Action, Verb
from cards.outcome import already_settled, receipt
from cards.prompt import worded_verbs
from cards.request import Ending, Hearing
from cards.steering import steered, steered_line
from cards.text import printable
from handlers.chat.prompts import ENDINGS, ask_for_words
from handlers.destinations import is_trusted
from handlers.drive.steering import applies, steer
from handlers.events import Tap
from handlers.model.post import Kind, Post, twin_id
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
from handlers.requests.snooze import USUAL_SECONDS, snooze
from handlers.state import Context
from handlers.steps import TIDY_UP, Remember, Say, SendFile, Show, Steps, Toast

_REDRAWN_BY_THE_ANSWER = ("feishu",)


def on_tap(ctx: Context, tap: Tap) -> Steps[None]:
    # By id, never "the one that is open": an old card must not approve new work.
    about = tap.action.target if tap.action and tap.action.verb.is_about_a_request else None
    request = ctx.state.request(about) if about else None
    # Even a refused tap is remembered: by the time of a replay, its sender may be allowed.
    if tap.key and ctx.state.recall(tap.key) is None:
        yield Remember(tap.key)
    elif tap.key and (request is None or request.is_open):  # a closed one tells its outcome
        yield Toast(ctx.voice.say("answer.repeated"), "info")
        return
    if tap.action and not tap.action.verb.is_about_a_request:
        yield from _steer(ctx, tap, tap.action)
        return
    post = _tapped_post(ctx, tap, request) if request else None
    if tap.action is None or request is None or post is None or not _offers(request, tap.action):
        yield Toast(ctx.voice.say("answer.unknown_button"))
        return

    if request.is_open:
        approver = approver_behind(ctx, tap)
        if approver is None or not may_decide(approver, request):
            yield Toast(ctx.voice.say(why_refused(approver, request)))
            return
        toast = yield from _press(ctx, tap, tap.action, approver, request, post)
    else:
        toast = Toast(already_settled(ctx.voice, request.outcome), "info")

    if ctx.state.post(post.id) is None:
        yield post
        yield Show(post.place, post.id, TIDY_UP)
    # An open card is redrawn by an edit, which also has its pictures.
    redraws = tap.place.channel in _REDRAWN_BY_THE_ANSWER
    closed = redraws and not (ctx.state.request(request.id) or request).is_open
    now_shows = drawing(ctx, post.id, Hearing.ALL) if closed else None
    yield replace(toast, card=now_shows.card if now_shows else None)


def _press(
    ctx: Context, tap: Tap, action: Action, approver: Approver, request: Request, post: Post
) -> Steps[Toast]:
    verb, brief, words = action.verb, request.brief, tap.words.strip()
    if verb is Verb.LATER:
        until = yield from snooze(ctx, request, USUAL_SECONDS, name_of(approver, tap))
        return Toast(until, "success")
    if verb is Verb.FILE:
        exhibit = brief.exhibits[action.option - 1]
        yield SendFile(post.where, exhibit, tap.message_id)
        return Toast(ctx.voice.say("file.coming", name=exhibit.name), "info")
    if verb.takes_words and not words:
        private = post.private or post.place.is_person
        yield from ask_for_words(ctx, tap, request, verb, post.where, private)
        return Toast(ctx.voice.say("prompt.sent"), "info")

    decision = decision_by(ctx, approver, tap, ENDINGS[verb], words)
    if action.option:
        decision = replace(decision, choice=brief.options[action.option - 1])
    elif brief.wants_text and decision.approves:
        decision = replace(decision, choice=printable(words), comment=None)
    request = yield from decide(ctx, request, decision)
    if decision.ending is Ending.STOPPED and (run := ctx.state.run(request.run_id)):
        yield replace(request, used=True)  # a resumed task asks again
        yield from steer(ctx, run, Verb.STOP, decision.by)
    return Toast(receipt(ctx.voice, request.outcome), "success")


def _offers(request: Request, action: Action) -> bool:
    brief, verb = request.brief, action.verb
    if verb is Verb.FILE or (verb is Verb.APPROVE and brief.wants_more):
        return 1 <= action.option <= len(brief.exhibits if verb is Verb.FILE else brief.options)
    if action.option or (verb is Verb.GIVE_UP and not brief.stuck):
        return False
    return verb in worded_verbs(brief) or not verb.takes_words


def _tapped_post(ctx: Context, tap: Tap, request: Request) -> Post | None:
    """The message under the button, if it is one that offers this request."""
    key = tap.place.message_key(tap.message_id)
    if known := ctx.state.post_at(key):
        here = known.where.chat_key == tap.place.chat_key
        offers_it = request.id in known.request_ids and is_trusted(ctx, known)
        return known if here and offers_it else None
    for post in ctx.state.posts_of(request.id):
        if post.where.chat_key == tap.place.chat_key and is_trusted(ctx, post):
            # A send that timed out may have arrived all the same. That copy counts as well.
            place = replace(post.where, account=tap.place.account)
            twin = Post(twin_id(key), Kind.CARD, place, (request.id,), ctx.now)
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
        by = name_of(approver, tap)
        yield from steer(ctx, run, action.verb, by)
        card = steered(ctx.voice, action.verb, run.name, by)
        yield Say(tap.place, card, replaces=tap.message_id, urgency=TIDY_UP)
        yield Toast(steered_line(ctx.voice, action.verb, run.name, by), "success", card)
