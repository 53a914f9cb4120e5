"""Keeping each request on show: a card in each chat that should have one, and all of them true."""

from dataclasses import dataclass, replace
from datetime import timedelta

from cards.card import Card
from cards.outcome import outcome_card, with_outcomes
from cards.prompt import as_heard
from cards.question import question_card
from cards.request import Hearing
from handlers.destinations import places_for
from handlers.events import Delivered, Vanished
from handlers.model.place import Place
from handlers.model.post import Kind, Position, Post, twin_id
from handlers.model.request import Request
from handlers.model.run import Night
from handlers.requests.clock import start_or_stop
from handlers.state import Context
from handlers.steps import PROGRESS, TIDY_UP, Say, Show, Steps
from handlers.tasks.policy import night_by, preferences_of

_SOONEST_RETRY, _LATEST_RETRY = timedelta(minutes=1), timedelta(hours=1)
_MOST_OF_THE_WAIT = 0.75  # a new card leaves people the rest, however long the last one waited


@dataclass(frozen=True)
class Drawing:
    post: Post
    card: Card
    drawn: str


def post_cards(ctx: Context, request: Request) -> Steps[Request]:
    """Send the cards that an open request lacks, and set its clock by those that it has."""
    served, refused = _served_and_refused(ctx, request)
    places = places_for(ctx, request.brief.agent, request.task_agent, refused)
    for place in places:
        if place.room not in served:
            yield from send_card(ctx, request, place)
    unproven = {link.bot for link in ctx.state.links().values() if link.unproven}
    if unproven and any(post.place.bot in unproven for post in ctx.state.posts_of(request.id)):
        request = yield from leave_to_people(ctx, request)
    if refused and not places and not served and request.retry_at is None:
        wait = min(max(ctx.now - request.opened_at, _SOONEST_RETRY), _LATEST_RETRY)
        request = replace(request, retry_at=ctx.now + wait)
        yield request
    return (yield from start_or_stop(ctx, request, ctx.now))


def try_again(ctx: Context, request: Request, bot: str | None = None) -> Steps[None]:
    """Give the chats that refused this request's card another chance, through one bot or all."""
    served, refused = _served_and_refused(ctx, request)
    for place in refused:
        if place.room not in served and bot in (None, place.bot):
            served.add(place.room)
            yield from send_card(ctx, request, place)
    if request.retry_at:
        request = replace(request, retry_at=None)
        yield request
    yield from post_cards(ctx, request)


def send_card(
    ctx: Context, request: Request, place: Place, instead_of: Post | None = None
) -> Steps[None]:
    """An earlier card there stays on record, since people may still reply to it."""
    post = Post(f"{request.id} {place}", Kind.CARD, place, (request.id,), ctx.now)
    for earlier in (ctx.state.post(post.id), instead_of):
        if earlier and earlier.message_id:
            name = twin_id(earlier.where.message_key(earlier.message_id))
            yield replace(earlier, id=name, kind=Kind.FORMER)
            post = replace(post, late_words_by=earlier.late_words_by)
    yield post
    yield Show(place, post.id)


def leave_to_people(ctx: Context, request: Request) -> Steps[Request]:
    """Silence proves nothing where people may not have seen the question, or been heard."""
    if request.rules != request.rules.held():
        request = replace(request, rules=request.rules.held())
        yield request
        yield from redraw(ctx, request)
    return request


def redraw(ctx: Context, request: Request) -> Steps[None]:
    for post in ctx.state.posts_of(request.id):
        if post.kind is not Kind.REMINDER and not post.dropped:
            yield Show(post.place, post.id, TIDY_UP)


def drawing(ctx: Context, post_id: str, hearing: Hearing) -> Drawing | None:
    """What a post should show now, or None if there is nothing to send.

    Drawing late, and not when the effect is queued, merges edits and drops stale questions.
    """
    post = ctx.state.post(post_id)
    if post is None or post.dropped:
        return None
    if post.kind is Kind.PROGRESS and post.card:
        return Drawing(post, post.card, post.digest) if post.is_behind else None
    requests = [request for each in post.request_ids if (request := ctx.state.request(each))]
    outcomes = [request.outcome for request in requests if not request.is_open]
    drawn = " ".join(map(_look, requests))
    if post.message_id is None and post.kind is not Kind.LIST and outcomes:
        return None
    if post.message_id is not None and drawn == post.drawn:
        return None
    if post.card is not None:
        card = as_heard(ctx.voice, with_outcomes(ctx.voice, post.card, outcomes), hearing)
    elif outcomes:
        card = outcome_card(ctx.voice, outcomes[0])
    else:
        card = question_card(ctx.voice, requests[0].question(ctx.now), hearing)
        card = replace(card, silent=present_night(ctx, requests[0]) is not None)
    return Drawing(post, card, drawn)


def present_night(ctx: Context, request: Request) -> Night | None:
    if request.ask:
        night = night_by(ctx, preferences_of(ctx.team, request.task_agent))
    else:
        night = run.night if (run := ctx.state.run(request.run_id)) else None
    return night if night and night.covers(ctx.now) else None


def on_delivered(ctx: Context, event: Delivered) -> Steps[None]:
    post = ctx.state.post(event.post_id)
    if post is None:
        return
    is_new = post.message_id is None
    position = post.position or event.position or Position(ctx.now)
    post = replace(
        post, message_id=event.message_id, position=position, landed=event.landed, drawn=event.drawn
    )
    yield replace(post, shown_at=ctx.now)
    if post.is_behind:  # it changed while it was being sent
        yield Show(post.place, post.id, PROGRESS)
    if post.kind is Kind.CARD and (request := _open_request(ctx, post)):
        if event.bare:
            request = yield from leave_to_people(ctx, request)
        most = max(request.reminded_at, request.rules.fall_back_after * _MOST_OF_THE_WAIT)
        if is_new and request.banked > most and not request.past_deadline:
            request = replace(request, banked=most)
            yield request
        yield from start_or_stop(ctx, request, ctx.now)


def on_vanished(ctx: Context, event: Vanished) -> Steps[None]:
    post = ctx.state.post(event.post_id)
    request = ctx.state.request(post.request_ids[0]) if post and post.kind is Kind.CARD else None
    if post is None or request is None:
        return
    if request.is_open:
        yield from send_card(ctx, request, post.place, instead_of=post)
        request = yield from leave_to_people(ctx, request)
        yield from start_or_stop(ctx, request, ctx.now)
    else:
        yield replace(post, drawn=_look(request))
        outcome = outcome_card(ctx.voice, request.outcome)
        yield Say(post.where, outcome, reply_to=post.message_id, urgency=TIDY_UP)


def _served_and_refused(ctx: Context, request: Request) -> tuple[set[str], list[Place]]:
    """The rooms that have or will get a card, and the places that would not take one."""
    cards = [post for post in ctx.state.posts_of(request.id) if post.kind is Kind.CARD]
    served = {post.place.room for post in cards if not post.refused}
    return served, [post.place for post in cards if post.refused]


def _open_request(ctx: Context, card: Post) -> Request | None:
    request = ctx.state.request(card.request_ids[0])
    return request if request and request.is_open else None


def _look(request: Request) -> str:
    if not request.is_open:
        return request.outcome.ending + "+" * bool(request.outcome.result)
    rules, brief = request.rules, request.brief
    return f"{rules.silence}/{rules.fall_back_after}/{brief.critical}" + "+" * len(brief.exhibits)
