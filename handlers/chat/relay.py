"""Talking to agents. What an agent says back is only ever shown."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from cards.card import note
from cards.prose import answer_cards
from handlers.access import forbidding_rule
from handlers.chat.answers import claim, refuse, say
from handlers.events import AgentAnswered, Message
from handlers.model.roster import Access, Peer
from handlers.requests.deciding import approver_behind
from handlers.routing import Inbound, Route
from handlers.state import Context
from handlers.steps import NEWS, Relay, Remember, Say, Steps

_CONVERSATION = timedelta(minutes=30)


def is_for_an_agent(ctx: Context, message: Message) -> bool:
    addressed = message.private or message.mentions_bot
    return ctx.team.has_gateway and addressed and bool(message.text.strip())


def is_a_guest(ctx: Context, message: Message) -> bool:
    """Listed in `allowFrom`, which lets people talk and never decide."""
    guests = ctx.team.guests.get((message.place.bot, message.private), frozenset())
    return message.sender.kind == "person" and not guests.isdisjoint(("*", *message.sender.ids))


def agent_spoke_at(ctx: Context, room: str) -> datetime | None:
    spoke = ctx.state.recall(f"talk {room}")
    return datetime.fromisoformat(spoke) if spoke else None


def continues_a_talk(ctx: Context, message: Message) -> bool:
    """So that a 确认 with no card to land on may be the answer to an agent's own question."""
    spoke = agent_spoke_at(ctx, message.place.room)
    return is_for_an_agent(ctx, message) and spoke is not None and ctx.now - spoke < _CONVERSATION


def relay(ctx: Context, message: Message) -> Steps[None]:
    route, approver = _route(ctx, message), approver_behind(ctx, message)

    def may_talk_to(agent: str | None) -> bool:
        return is_a_guest(ctx, message) or (approver is not None and approver.covers(agent))

    if not may_talk_to(route.agent if route else None):
        yield from refuse(ctx, message, "talk.stranger")
    elif route is None:
        yield from say(ctx, message, "talk.no_agent")
    else:
        agent = _by_keywords(ctx, route.agent, message.text) or route.agent
        agent = agent if may_talk_to(agent) else route.agent
        session = f"agent:{agent}:{route.session_key.split(':', 2)[2]}"
        yield claim(message)
        yield Relay(message.place, message.message_id, agent, session, message.text.strip())


def on_agent_answered(ctx: Context, event: AgentAnswered) -> Steps[None]:
    asked = event.relay
    if event.problem or not event.text.strip():
        key = "talk.failed" if event.problem else "talk.silent"
        ours = event.problem in ("timeout", "aborted", "lost")
        why = ctx.voice.say(f"talk.{event.problem}") if ours else event.problem
        cards = [note(ctx.voice.say(key, agent=asked.agent, why=why))]
    else:
        cards = answer_cards(ctx.voice, asked.agent, event.text)
        yield Remember(f"talk {asked.place.room}", ctx.now.isoformat())
    for card in cards:
        yield Say(asked.place, card, reply_to=asked.message_id, urgency=NEWS)


def _route(ctx: Context, message: Message) -> Route | None:
    router, place = ctx.team.router, message.place
    if not message.private:
        moved_from = {new: old for old, new in ctx.state.moves().items()}
        chats = filter(None, (place.chat, moved_from.get(place.chat)))
        inbounds = [Inbound.at(replace(place, chat=chat)) for chat in chats]
    else:  # OpenClaw knows a Feishu user by the open id, and our settings may use another
        ids = sorted(message.sender.ids, key=lambda user: not user.startswith("ou_"))
        inbounds = [Inbound(place.channel, place.account, Peer(kind="direct", id=i)) for i in ids]
    # OpenClaw's default would have all private chats share one conversation.
    scope = router.session.dm_scope or "per-account-channel-peer"
    router = replace(router, session=router.session.model_copy(update={"dm_scope": scope}))
    routes = [route for inbound in inbounds if (route := router.resolve(inbound))]
    by_peer = [route for route in routes if route.matched_by == "binding.peer"]
    return next(iter(by_peer or routes), None)


def _by_keywords(ctx: Context, bound: str, text: str) -> str | None:
    """If the words fit several agents, choosing is the dispatcher's job."""
    roster = ctx.team.roster
    own, access = roster.by_id.get(bound), roster.access_control.get(bound) or Access()
    if not (bound == roster.default or access.can_call or (own and own.subagents.allow_agents)):
        return None
    named = [a.id for a in roster.by_id.values() if any(_occurs(k, text) for k in a.keywords)]
    return named[0] if len(named) == 1 and not forbidding_rule(ctx.team, bound, named[0]) else None


def _occurs(keyword: str, text: str) -> bool:
    """`art` is not in `start`. Chinese has no spaces, so 写 is in 帮我写."""
    before, after = (end.isascii() and end.isalnum() for end in (keyword[:1], keyword[-1:]))
    pattern = "(?<![a-z0-9])" * before + re.escape(keyword) + "(?![a-z0-9])" * after
    return bool(keyword and re.search(pattern, text, re.IGNORECASE))
