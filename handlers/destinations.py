"""Where an agent's cards and news go."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from cards.card import Card, note
from handlers.model.place import Place
from handlers.model.post import Post
from handlers.model.team import Seat, Team
from handlers.state import Context
from handlers.steps import NEWS, Say, Steps


def seats(ctx: Context) -> Sequence[Seat]:
    """The configured chats, under the ids that they have today."""
    if not (moves := ctx.state.moves()):
        return ctx.team.seats
    return [
        replace(seat, place=replace(seat.place, chat=moves[seat.place.chat]))
        if seat.place.chat in moves
        else seat
        for seat in ctx.team.seats
    ]


def is_configured(ctx: Context, place: Place) -> bool:
    return place.chat_key in [seat.chat_key for seat in seats(ctx)]


def is_trusted(ctx: Context, post: Post) -> bool:
    """A group may have been taken out of the settings since the post was sent."""
    return post.place.is_person or post.private or is_configured(ctx, post.place)


def has_an_approver(ctx: Context, place: Place, agent: str | None) -> bool:
    return any(
        channel == place.channel and (user == place.chat or not place.is_person)
        for approver in ctx.team.approvers_of(agent)
        for channel, user in approver.ids
    )


def places_for(
    ctx: Context, agent: str | None, task_agent: str | None, refused: Collection[Place] = ()
) -> list[Place]:
    """The first in line that can be reached, with one of our bots for each chat.

    If nobody there may decide, the line goes on until somebody may.
    """
    rooms: dict[str, Place] = {}
    first: list[Place] = []
    for tier in _line(ctx, agent, task_agent):
        for place in tier:
            if place not in refused:
                rooms.setdefault(place.room, place)
        if any(has_an_approver(ctx, place, agent) for place in rooms.values()):
            return list(rooms.values())
        first = first or list(rooms.values())
    return first


def tell(
    ctx: Context, agent: str | None, task_agent: str | None, card: Card, urgency: int = NEWS
) -> Steps[None]:
    places = places_for(ctx, agent, task_agent)
    line = dict.fromkeys(place for tier in _line(ctx, agent, task_agent) for place in tier)
    spares = tuple(place for place in line if place not in places)
    for place in places:
        yield Say(place, card, otherwise=spares, urgency=urgency)
        spares = ()  # one copy is enough to pass down the line


def ledger_alerts(team: Team, damaged: bool) -> list[Say]:
    """For every chat, or else each approver. There is no state to ask who is waiting."""
    card = note(team.voice.say("ledger.damaged" if damaged else "ledger.failed"))
    places = [seat.place for seat in team.seats] or team.private_places
    return [Say(place, card) for place in {place.room: place for place in places}.values()]


def _line(ctx: Context, agent: str | None, task_agent: str | None) -> Iterator[list[Place]]:
    known = seats(ctx)
    for owner in dict.fromkeys((agent, task_agent, ctx.team.roster.default)):
        yield [seat.place for seat in known if seat.bound and seat.agent == owner]
    yield [seat.place for seat in known if not seat.bound]
    # Each bot has its own private chat with a person, so one account at a time.
    approvers = ctx.team.approvers_of(agent)
    for channel, account in ctx.team.accounts:
        yield [Place(channel, account, user) for a in approvers if (user := a.id_on(channel))]
