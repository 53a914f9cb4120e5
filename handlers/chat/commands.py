"""The chat commands that only report."""

from collections.abc import Callable

from cards.card import Card, note
from cards.help import help_card
from cards.lists import OFFERS_SHOWN, Role, agents_card, history_card, status_card
from handlers.chat.scope import scope
from handlers.destinations import places_for, seats
from handlers.events import Message
from handlers.state import Context
from handlers.tasks.reports import report

_TASKS_SHOWN = 6
_DECISIONS_SHOWN = 10


def id_card(ctx: Context, message: Message) -> Card:
    user = ctx.voice.say("id.user", id=message.sender.ids[0])
    return note(user, ctx.voice.say("id.chat", id=message.place.peer_id))


def _status(ctx: Context, message: Message, name: str) -> Card:
    runs = ctx.state.runs(scope(ctx, message), name, _TASKS_SHOWN + 1)
    asks = []
    if not name:
        # A card may be here only because its own chat cannot be reached.
        asking = ctx.state.open_in(message.place.room, OFFERS_SHOWN)
        waiting = [run for request in asking if (run := ctx.state.run(request.run_id))]
        runs = list({run.id: run for run in (*waiting, *runs)}.values())
        asks = [request.question(ctx.now) for request in asking if request.ask]
    if not (runs or asks):
        return note(ctx.voice.say("status.no_match" if name else "status.none", query=name))
    # Made as they are needed: one task with many questions can fill the card.
    reports = (report(run, ctx.state.requests_of(run.id), ctx.now) for run in runs[:_TASKS_SHOWN])
    return status_card(ctx.voice, reports, asks, more=len(runs) > _TASKS_SHOWN)


def _history(ctx: Context, message: Message, _: str) -> Card:
    requests = ctx.state.decided(scope(ctx, message), _DECISIONS_SHOWN)
    outcomes = [request.outcome for request in requests]
    return history_card(ctx.voice, outcomes) if outcomes else note(ctx.voice.say("history.none"))


def _agents(ctx: Context, *_: object) -> Card:
    team, known = ctx.team, seats(ctx)
    roles = [
        Role(
            agent,
            default=agent == team.roster.default,
            chats=tuple(str(seat.place) for seat in known if seat.agent == agent),
            cards_go_to=tuple(map(str, places_for(ctx, agent, agent))),
            accounts=tuple(
                f"{binding.match.channel}:{binding.match.account_id}"
                for binding in team.router.bindings
                if binding.agent_id == agent and binding.match.peer is None
            ),
            approvers=tuple(each.key for each in team.approvers_of(agent)),
        )
        for agent in team.agents
    ]
    return agents_card(ctx.voice, roles)


def _help(ctx: Context, *_: object) -> Card:
    return help_card(ctx.voice)


REPORTS: dict[str, Callable[[Context, Message, str], Card]] = {
    "status": _status,
    "tasks": _status,
    "history": _history,
    "agents": _agents,
    "help": _help,
    "start": _help,
}
