"""Agents and bindings, in the shapes that OpenClaw gives them."""

import re
import shlex
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from handlers.model.preferences import Mode, Preferences
from handlers.model.values import DISTINCT_KEYS, Flag, Items, Names, Shared, Written, fold, word

_TASK_SKILL = "complex-task-subagent"


def normal_id(written: str) -> str:
    """OpenClaw's rule, but for letters outside ASCII: it would make 写作 and 运维 one id."""
    return re.sub(r"[^\w-]+", "-", written.strip().lower())


def _account(written: str) -> str:
    return "*" if written.strip() == "*" else normal_id(written) or "default"


def _command(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    if re.search(r"[|&;<>$`*]", written):
        raise ValueError('no shell reads this; write ["sh", "-c", "…"]')
    return shlex.split(written)


AgentId = Annotated[str, AfterValidator(normal_id)]
AccountId = Annotated[str, AfterValidator(_account)]
Verbatim = Annotated[str, StringConstraints(strip_whitespace=False)]


class TaskDefaults(Written):
    execution_mode: Mode | None = None
    user_preferences: Preferences = Field(default_factory=Preferences)


class Subagents(Shared):
    allow_agents: Names | None = None


class Access(Shared):
    can_call: Names | None = None
    cannot_call: Names = ()


class AgentToAgent(Shared):
    enabled: Flag = True
    allow: Names = ()


class Tools(Shared):
    agent_to_agent: AgentToAgent = Field(default_factory=AgentToAgent)


class Agent(Shared):
    id: AgentId
    default: Flag = False
    run: Annotated[tuple[Verbatim, ...], BeforeValidator(_command)] = ()
    keywords: Items = ()
    subagents: Subagents = Field(default_factory=Subagents)
    skills: TaskDefaults = Field(default_factory=TaskDefaults)

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        skills = written.get("skills")  # a list of names, or each name with its settings
        named = skills.items() if isinstance(skills, dict) else ()
        ours = next((each for name, each in named if fold(name) == fold(_TASK_SKILL)), None)
        return written | {"skills": ours or {}}


class SystemAgent(Written):
    agent_id: AgentId | None = None


class AgentDefaults(Written):
    system_agent: SystemAgent = Field(default_factory=SystemAgent)
    subagents: Subagents = Field(default_factory=Subagents)


class Roster(Shared):
    listed: tuple[Agent, ...] = Field((), alias="list")
    entries: dict[str, Agent] = Field(default_factory=dict)
    custom_agents: dict[str, Agent] = Field(default_factory=dict)
    access_control: Annotated[dict[AgentId, Access], DISTINCT_KEYS] = Field(default_factory=dict)
    ownership: Annotated[str, word("explicit")] | None = None
    defaults: AgentDefaults = Field(default_factory=AgentDefaults)

    @classmethod
    def reshape(cls, written: dict[str, Any]) -> dict[str, Any]:
        """Give each agent in a map its key as its id."""
        return written | {
            key: {
                name: {"id": name} | e if isinstance(e, dict) else e for name, e in agents.items()
            }
            for key in ("entries", "customAgents")
            if isinstance(agents := written.get(key), dict)
        }

    @cached_property
    def by_id(self) -> dict[str, Agent]:
        agents = (*self.listed, *self.entries.values(), *self.custom_agents.values())
        return {agent.id: agent for agent in agents}

    @cached_property
    def default(self) -> str | None:
        """None when ownership is explicit and names nobody."""
        for agent in self.by_id.values():
            if agent.default:
                return agent.id
        if self.ownership and len(self.by_id) > 1:
            return self.defaults.system_agent.agent_id
        return "main" if "main" in self.by_id else next(iter(self.by_id), "main")


class Peer(Shared):
    kind: Annotated[str, word("direct", "group", "channel", dm="direct")]
    id: str


class Match(Shared):
    channel: Annotated[str, AfterValidator(str.lower)]
    account_id: AccountId = "default"
    peer: Peer | None = None
    guild_id: str = ""
    team_id: str = ""
    roles: Items = ()


class Session(Written):
    dm_scope: (
        Annotated[str, word("main", "per-peer", "per-channel-peer", "per-account-channel-peer")]
        | None
    ) = None
    group_scope: Annotated[str, word("main", "per-group")] | None = None


class Binding(Shared):
    agent_id: AgentId
    match: Match
    session: Session = Field(default_factory=Session)
