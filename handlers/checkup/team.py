"""Approvers, bindings and the rules on calls: does each do what its writer must have meant?"""

import re
from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter

from handlers.access import forbidding_rule
from handlers.checkup.finding import Finding, failure, ok, warning
from handlers.model.roster import Binding, Match, normal_id
from handlers.model.team import Team

_GROUP_IDS = {"feishu": r"oc_.+", "telegram": r"-\d+(:.+)?"}
_PERSON_IDS = {"feishu": r"[A-Za-z0-9_-]+", "telegram": r"\d+"}


def check_team(team: Team, imported: Collection[Binding] = ()) -> Iterator[Finding]:
    """`imported` bindings are OpenClaw's, and most of them are for bots that are not ours."""
    yield from _approvers(team)
    faults = [
        *_dead_bindings(team, imported),
        *_unknown_agents(team),
        *_agents_without_a_chat(team),
        *_call_cycle(team),
    ]
    yield from faults or [ok("team.sound", "agents", agents=team.voice.join(team.agents))]


def _approvers(team: Team) -> Iterator[Finding]:
    for channel in dict.fromkeys(channel for channel, _ in team.accounts):
        if names := [each.key for each in team.approvers if each.id_on(channel)]:
            yield ok("approvers.listed", channel, names=team.voice.join(names))
        else:
            yield failure("approvers.none", channel, variable=f"{channel.upper()}_APPROVERS")
    for agent in team.agents if team.approvers else ():
        if not team.approvers_of(agent):
            yield failure("approvers.uncovered", "approvers", agent=agent)


def _dead_bindings(team: Team, imported: Collection[Binding]) -> Iterator[Finding]:
    owners: dict[Match, str] = {}
    for binding in team.router.bindings:
        match, agent = binding.match, binding.agent_id
        first = owners.setdefault(match, agent)
        if binding in imported:
            continue
        names = [name for channel, name in team.accounts if channel == match.channel]
        if not names or match.account_id not in ("*", *names):
            account = f"{match.channel}:{match.account_id}"
            yield failure("binding.no_account", "bindings", agent=agent, account=account)
        elif match.guild_id or match.team_id or match.roles:
            yield failure("binding.foreign", "bindings", agent=agent)
        elif match.peer and not _is_an_id(match.channel, match.peer.kind, match.peer.id):
            peer = f"{match.peer.kind}:{match.peer.id}"
            yield failure("binding.bad_peer", "bindings", agent=agent, peer=peer)
        elif first != agent:
            yield failure("binding.shadowed", "bindings", agent=agent, first=first)


def _is_an_id(channel: str, kind: str, peer: str) -> bool:
    shapes = _PERSON_IDS if kind == "direct" else _GROUP_IDS
    return peer == "*" or bool(re.fullmatch(shapes[channel], peer))


def _unknown_agents(team: Team) -> Iterator[Finding]:
    roster = team.roster
    uses = {
        "bindings": tuple(binding.agent_id for binding in team.router.bindings),
        "tools.agentToAgent.allow": team.agent_to_agent.allow,
        "agents.defaults.subagents.allowAgents": roster.defaults.subagents.allow_agents,
    }
    for name, agent in roster.by_id.items():
        uses[f"agents.{name}.subagents.allowAgents"] = agent.subagents.allow_agents
    for name, access in roster.access_control.items():
        uses[f"agents.accessControl.{name}"] = (name, *(access.can_call or ()), *access.cannot_call)
    known = {*(roster.by_id or team.agents), "main"}
    for key, names in uses.items():
        for name in dict.fromkeys(names or ()):
            if "*" not in name and normal_id(name) not in known:
                yield failure("agent.unknown", key, agent=name, known=", ".join(sorted(known)))


def _agents_without_a_chat(team: Team) -> Iterator[Finding]:
    seated = {seat.agent for seat in team.seats}
    if team.accounts and not team.seats:
        yield warning("agent.no_chats_at_all", "chats")
    elif team.seats and (homeless := [agent for agent in team.agents if agent not in seated]):
        yield warning("agent.no_chat", "bindings", agents=team.voice.join(homeless))


def _call_cycle(team: Team) -> Iterator[Finding]:
    """Among the calls that a rule names. With no rule at all, every team would have a cycle."""
    callers_of = {
        callee: [
            caller
            for caller in team.agents
            if caller != callee
            and _names_its_callees(team, caller)
            and not forbidding_rule(team, caller, callee)
        ]
        for callee in team.agents
    }
    try:
        TopologicalSorter(callers_of).prepare()
    except CycleError as cycle:
        yield warning("agent.cycle", "agents", cycle=" → ".join(cycle.args[1]))


def _names_its_callees(team: Team, name: str) -> bool:
    agent, access = team.roster.by_id.get(name), team.roster.access_control.get(name)
    return bool(
        (agent and agent.subagents.allow_agents)
        or (access and access.can_call)
        or team.roster.defaults.subagents.allow_agents
    )
