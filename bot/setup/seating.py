"""The settings that give a chat its role, and a person their say."""

import re
from itertools import count
from typing import Any

from bot.setup.console import Console
from handlers.events import Sender
from handlers.model.place import Place
from handlers.model.roster import normal_id
from handlers.model.team import Team
from handlers.model.values import fold

_LONGEST_NAME = 40


def chosen_agent(console: Console, team: Team, named: str | None) -> str:
    agent = normal_id(named or "") or team.roster.default or team.agents[0]
    # With no roster, a binding is all that it takes to make an agent.
    if team.roster.by_id and agent not in (*team.agents, "main"):
        raise console.error("no_such_agent", agents=console.voice.join(team.agents))
    return agent


def role_of(team: Team, place: Place) -> str | None:
    return next((seat.agent for seat in team.seats if seat.place == place), None)


def bindings_for(team: Team, place: Place, agent: str) -> list[dict[str, Any]]:
    if role_of(team, place) == agent:
        return []
    seats = [seat for seat in team.seats if seat.agent == agent]
    # A bound chat takes the cards from those that are the agent's by default, so bind them too.
    by_default = [] if any(seat.bound for seat in seats) else [seat.place for seat in seats]
    return [_binding(each, agent) for each in (*by_default, place)]


def _binding(place: Place, agent: str) -> dict[str, Any]:
    peer = {"kind": "direct" if place.is_person else "group", "id": place.peer_id}
    match = {"channel": place.channel, "accountId": place.account, "peer": peer}
    return {"agentId": agent, "match": match}


def approver_for(team: Team, channel: str, sender: Sender, name: str) -> dict[str, Any]:
    """A name from the terminal may be an approver's already. One from the chat never joins one."""
    if team.approver(channel, sender.ids):
        return {}
    if not (name := plain_name(name)):
        stem, taken = plain_name(sender.name) or "owner", [fold(a.key) for a in team.approvers]
        name = next(each for n in count(1) if fold(each := stem + f"-{n}" * (n > 1)) not in taken)
    return {name: {channel: [sender.ids[0]]}}


def plain_name(written: str) -> str:
    """It becomes a key in the config, where `$include` and `auto` mean something else."""
    name = " ".join(re.sub(r"[^\w.-]", " ", written).split())[:_LONGEST_NAME].strip()
    return "" if name.lower() == "auto" else name
