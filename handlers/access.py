"""Which agent may call which. A rule that is not written forbids nothing; any that does, wins."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from handlers.model.roster import Access, normal_id
from handlers.model.team import Team


def forbidding_rule(team: Team, caller: str | None, callee: str) -> str | None:
    """The key in the config that refuses this call, if there is one."""
    return None if caller == callee else next(_refusals(team, caller or "", callee), None)


def _refusals(team: Team, caller: str, callee: str) -> Iterator[str]:
    roster, between = team.roster, team.agent_to_agent
    access = roster.access_control.get(caller) or Access()
    if _names(access.cannot_call, callee):
        yield f"agents.accessControl.{caller}.cannotCall"
    if access.can_call is not None and not _names(access.can_call, callee):
        yield f"agents.accessControl.{caller}.canCall"

    owner, agent = caller, roster.by_id.get(caller)
    allowed = agent.subagents.allow_agents if agent else None
    if allowed is None:
        owner, allowed = "defaults", roster.defaults.subagents.allow_agents
    if allowed is not None and not _names(allowed, callee):
        yield f"agents.{owner}.subagents.allowAgents"

    if not between.enabled:
        yield "tools.agentToAgent.enabled"
    # As in OpenClaw, this one list is no rule while it is empty.
    if between.allow and not all(_names(between.allow, end) for end in (caller, callee)):
        yield "tools.agentToAgent.allow"


def _names(patterns: tuple[str, ...], agent: str) -> bool:
    return any(fnmatchcase(agent, "*".join(map(normal_id, each.split("*")))) for each in patterns)
