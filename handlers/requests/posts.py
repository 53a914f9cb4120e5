"""Keeping each request on show: a card in each chat that should have one, and all of them true."""

from dataclasses import dataclass, replace
from datetime import timedelta

from cards.card import Card
from cards.request import Hearing, as_heard, outcome_card, question_card, with_outcomes
from handlers.destinations import places_for
from handlers.events import Delivered, Vanished
from handlers.model.place import Place
from handlers.model.post import Kind, Position, Post
from handlers.model.request import Request
from handlers.model.run import Night
from handlers.requests.clock import start_or_stop
from handlers.state import Context
from handlers.steps import PROGRESS, TIDY_UP, Show, Steps
from handlers.tasks.policy import night_by, preferences_of

_SOONEST_RETRY, _LATEST_RETRY = timedelta(minutes=1), timedelta(hours=1)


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
            yield from _send_card(ctx, request, place)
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
            yield from _send_card(ctx, request, place)
    if request.retry_at:
        request = replace(request, retry_at=None)
        yield request
    yield from post_cards(ctx, request)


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
    position = post.position or event.position or Position(ctx.now)
    post = replace(
        post, message_id=event.message_id, position=position, landed=event.landed, drawn=event.drawn
    )
    yield post
    if post.is_behind:  # it changed while it was being sent
        yield Show(post.place, post.id, PROGRESS)
    if post.kind is Kind.CARD and (request := _open_request(ctx, post)):
        yield from start_or_stop(ctx, request, ctx.now)


def on_vanished(ctx: Context, event: Vanished) -> Steps[None]:
    post = ctx.state.post(event.post_id)
    if post and post.kind is Kind.CARD and (request := _open_request(ctx, post)):
        yield from _send_card(ctx, request, post.place)
        yield from start_or_stop(ctx, request, ctx.now)


def _served_and_refused(ctx: Context, request: Request) -> tuple[set[str], list[Place]]:
    """The rooms that have or will get a card, and the places that would not take one."""
    cards = [post for post in ctx.state.posts_of(request.id) if post.kind is Kind.CARD]
    served = {post.place.room for post in cards if not post.refused}
    return served, [post.place for post in cards if post.refused]


def _send_card(ctx: Context, request: Request, place: Place) -> Steps[None]:
    post = Post(f"{request.id} {place}", Kind.CARD, place, (request.id,), ctx.now)
    yield post
    yield Show(place, post.id)


def _open_request(ctx: Context, card: Post) -> Request | None:
    request = ctx.state.request(card.request_ids[0])
    return request if request and request.is_open else None


def _look(request: Request) -> str:
    if not request.is_open:
        return request.outcome.ending + "+" * bool(request.outcome.result)
    rules, brief = request.rules, request.brief
    return f"{rules.silence}/{rules.fall_back_after}/{brief.critical}" + "+" * len(brief.exhibits)
