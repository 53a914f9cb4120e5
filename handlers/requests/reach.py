"""What becomes of open requests when accounts and chats come and go."""

from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

from cards.card import note
from handlers.destinations import is_configured, seats
from handlers.events import Deaf, Joined, Listening, Misheard, Moved, Proven, Unreached
from handlers.model.place import Place
from handlers.model.plan import Alarm
from handlers.model.post import Link, Move
from handlers.model.request import Request
from handlers.model.run import room_tag
from handlers.requests.clock import answerable_cards, start_or_stop
from handlers.requests.posts import leave_to_people, post_cards, try_again
from handlers.state import Context
from handlers.steps import Alive, Review, Say, Steps

# Telegram keeps an unfetched tap this long. Feishu keeps none, but tells the person at once.
_TAP_LIFETIME = timedelta(seconds=150)
_TIME_TO_TAP_AGAIN = timedelta(minutes=10)
_STAYS_DOWN = timedelta(minutes=5)
# Feishu does not hand over what was missed. It offers each message again, at these ages.
_FEISHU_OFFERS = [timedelta(seconds=age) for age in (0, 15, 315, 3_915, 25_515)]


def on_started(ctx: Context) -> Steps[None]:
    """Nothing was heard after the last sign of life, however the last process ended."""
    last = ctx.state.alive_at() or ctx.now
    for link in ctx.state.links().values():
        yield Link(link.bot, link.deaf_since or last, told=link.told)
    for request in ctx.state.open_requests():
        if request.counting_since:
            yield replace(request, banked=request.waited(last), counting_since=None)
    yield Alive(ctx.now)


def on_deaf(ctx: Context, event: Deaf) -> Steps[None]:
    link = ctx.state.links().get(event.bot)
    known = link or Link(event.bot)
    since, failing = known.deaf_since or event.since, known.failing_since or ctx.now
    yield replace(known, deaf_since=since, problem=event.problem, failing_since=failing)
    if known.failing_since is None and not known.told:
        yield Alarm(f"down {event.bot}", failing + _STAYS_DOWN)
    if link and link.deaf_since is None:
        for request in ctx.state.open_requests():
            yield from start_or_stop(ctx, request, event.since)


def on_listening(ctx: Context, event: Listening) -> Steps[None]:
    link = ctx.state.links().get(event.bot)
    away = ctx.now - link.deaf_since if link and link.deaf_since else timedelta()
    yield Link(event.bot, unproven=bool(link and link.unproven))
    yield Alarm(f"down {event.bot}", None)
    if link and link.told:
        for place in _other_chats(ctx, event.bot):
            yield Say(place, note(ctx.voice.say("down.over", bot=event.bot)))
    waiting: dict[Place, None] = {}
    waits = _waits_for_late_words(away)
    for request in ctx.state.open_requests():
        yield from _expect_late_words(ctx, request, event.bot, waits)
        yield from try_again(ctx, request, event.bot)
        if away > _TAP_LIFETIME:
            waiting |= dict.fromkeys(card.place for card in answerable_cards(ctx, request))
    for place in waiting:
        if place.bot == event.bot:
            yield Say(place, note(ctx.voice.say("back", span=ctx.voice.span(away.total_seconds()))))


def on_proven(ctx: Context, event: Proven) -> Steps[None]:
    link = ctx.state.links().get(event.bot) or Link(event.bot, deaf_since=ctx.now)
    yield replace(link, unproven=not event.is_so)
    for request in ctx.state.open_requests():
        yield from post_cards(ctx, request)


def on_misheard(ctx: Context, event: Misheard) -> Steps[None]:
    asking: dict[Place, None] = {}
    for request in ctx.state.open_requests():
        places = [post.place for post in ctx.state.posts_of(request.id) if post.delivered]
        places = [place for place in places if place.bot == event.bot]
        if places and request != (yield from leave_to_people(ctx, request)):
            asking[places[0]] = None
    yield from (Say(place, note(ctx.voice.say("misheard"))) for place in asking)


def report_the_deaf(ctx: Context) -> Steps[None]:
    """An account that is down cannot say so itself."""
    for link in ctx.state.links().values():
        if link.told or not link.failing_since or ctx.now < link.failing_since + _STAYS_DOWN:
            continue
        if places := _other_chats(ctx, link.bot):
            yield replace(link, told=True)
            yield Alarm(f"down {link.bot}", None)
            span = ctx.voice.span(_STAYS_DOWN.total_seconds())
            words = ctx.voice.say("down", bot=link.bot, span=span, problem=link.problem)
            yield from (Say(place, note(words)) for place in places)
        else:  # all are down, and this one may stay so after the others are back
            yield replace(link, failing_since=ctx.now)
            yield Alarm(f"down {link.bot}", ctx.now + _STAYS_DOWN)


def on_joined(ctx: Context, event: Joined) -> Steps[None]:
    if event.place.is_person or is_configured(ctx, event.place):
        for request in ctx.state.open_requests():
            yield from try_again(ctx, request, event.place.bot)


def on_unreached(ctx: Context, event: Unreached) -> Steps[None]:
    """Cards there no longer count, and go to the next in line."""
    if (notice := event.notice) and notice.otherwise:
        yield replace(notice, place=notice.otherwise[0], otherwise=notice.otherwise[1:])
    lost = event.place
    for request in ctx.state.open_in_chat(lost.chat_key):
        for post in ctx.state.posts_of(request.id):
            if any(_within(place, lost) for place in (post.place, post.where)):
                yield replace(post, refused=True)
        yield from post_cards(ctx, request)


def on_moved(ctx: Context, event: Moved) -> Steps[None]:
    """Messages do not keep their ids across the move, so open cards are sent again."""
    if ctx.state.moves().get(event.place.chat) != event.new_chat:
        yield Move(event.place.chat, event.new_chat)
        for run in ctx.state.runs([room_tag(event.place.chat_key)], named="", limit=-1):
            yield Review(run.path)
    if event.notice and not event.notice.replaces:
        yield Say(replace(event.place, chat=event.new_chat), event.notice.card)
    yield from on_unreached(ctx, Unreached(event.place))


def _waits_for_late_words(away: timedelta) -> dict[str, timedelta]:
    pauses = (then - first for first, then in pairwise(_FEISHU_OFFERS) if first < away)
    waits = {"feishu": max(pauses, default=timedelta())}
    if away > _TAP_LIFETIME:
        waits["telegram"] = _TIME_TO_TAP_AGAIN
    return waits


def _expect_late_words(
    ctx: Context, request: Request, bot: str, waits: dict[str, timedelta]
) -> Steps[None]:
    for post in ctx.state.posts_of(request.id):
        if post.place.bot == bot and post.place.channel in waits and post.message_id:
            by = ctx.now + waits[post.place.channel]
            yield replace(post, late_words_by=max(by, post.late_words_by or by))


def _other_chats(ctx: Context, bot: str) -> list[Place]:
    """One chat of each account that works. If they have none, the approvers in private."""
    working = {link.bot for link in ctx.state.links().values() if link.deaf_since is None} - {bot}
    first = {s.place.bot: s.place for s in reversed(seats(ctx)) if s.place.bot in working}
    places = first.values() or [place for place in ctx.team.private_places if place.bot in working]
    return list({place.room: place for place in places}.values())


def _within(place: Place, lost: Place) -> bool:
    return (place.bot, place.chat) == (lost.bot, lost.chat) and lost.topic in (None, place.topic)
