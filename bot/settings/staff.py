"""Agents and bindings, which both phasegate.json5 and openclaw.json may have."""

from typing import Any

from pydantic import Field

from handlers.model.roster import Binding, Roster, Session, Tools
from handlers.model.untyped import at
from handlers.model.values import Written

# Never `run`: agents can edit that file, and it must not choose what the bot executes.
_AGENT = {
    "id": ...,
    "default": ...,
    "keywords": ...,
    "skills": ...,
    "subagents": {"allowAgents": ...},
}

_TAKEN = {
    "agents": {
        "list": _AGENT,
        "entries": {"*": _AGENT},
        "customAgents": {"*": _AGENT},
        "accessControl": {"*": {"canCall": ..., "cannotCall": ...}},
        "ownership": ...,
        "defaults": {"systemAgent": ..., "subagents": {"allowAgents": ...}},
    },
    "bindings": {"agentId": ..., "match": ..., "session": ...},
    "session": ...,
    "tools": {"agentToAgent": {"enabled": ..., "allow": ...}},
}


class Staff(Written):
    """The part that both files have."""

    agents: Roster = Field(default_factory=Roster)
    bindings: tuple[Binding, ...] = ()
    session: Session = Field(default_factory=Session)
    tools: Tools = Field(default_factory=Tools)


def staff_in(theirs: dict[str, Any]) -> Staff:
    """Of an openclaw.json, only the keys that are safe to take."""
    written = theirs.get("bindings")
    for_chats = [
        binding
        for binding in (written if isinstance(written, list) else ())
        if str(at(binding, "match", "channel")).strip().lower() in ("feishu", "telegram")
        and at(binding, "type") in (None, "route")
    ]
    return Staff.model_validate(_only(_TAKEN, theirs | {"bindings": for_chats}))


def joined(ours: Staff, theirs: Staff) -> Staff:
    """What our file says wins, key by key, and our bindings come first."""
    own, other = ours.agents.by_id, theirs.agents.by_id
    if not other:  # with no roster, OpenClaw has this one agent
        other = Roster.model_validate({"list": [{"id": "main"}]}).by_id
    agents = [_over(own[name], other[name]) if name in other else own[name] for name in own]
    agents += [agent for name, agent in other.items() if name not in own]
    roster = Roster.model_construct(
        listed=tuple(agents),
        access_control=theirs.agents.access_control | ours.agents.access_control,
        ownership=ours.agents.ownership or theirs.agents.ownership,
        defaults=_over(ours.agents.defaults, theirs.agents.defaults),
    )
    return Staff.model_construct(
        agents=roster,
        bindings=(*ours.bindings, *theirs.bindings),
        session=_over(ours.session, theirs.session),
        tools=_over(ours.tools, theirs.tools),
    )


def _over[W: Written](ours: W, theirs: W) -> W:
    return theirs.model_copy(update={key: getattr(ours, key) for key in ours.model_fields_set})


def _only(shape: Any, value: Any) -> Any:
    """OpenClaw has hundreds of keys, and one of them may look like a typo of ours."""
    if isinstance(value, list) and shape is not ...:
        return [_only(shape, each) for each in value]
    if shape is ... or not isinstance(value, dict):
        return value
    return {k: _only(s, v) for k, v in value.items() if (s := shape.get(k) or shape.get("*"))}
