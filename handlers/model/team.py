"""The settings that the rules need: who is who, and where. No credentials."""

from dataclasses import dataclass, field
from functools import cached_property

from cards.wording import Voice
from handlers.model.place import Place
from handlers.model.plan import Schedule
from handlers.model.roster import AgentToAgent, Roster, TaskDefaults, normal_id
from handlers.model.task import Phase, Task
from handlers.routing import Inbound, Router

MAX_PARALLEL = 3
ALWAYS_ASK = (
    "batch",
    "permission",
    "config",
    "auth",
    "publish",
    "migration",
    "security",
    "irreversible",
)


@dataclass(frozen=True)
class Approver:
    key: str
    ids: tuple[tuple[str, str], ...]  # each a channel and a user id
    name: str | None = None  # None when the settings give only an id
    agents: frozenset[str] | None = None
    backup: bool = False

    def id_on(self, channel: str) -> str | None:
        return next((user for on, user in self.ids if on == channel), None)

    def covers(self, agent: str | None) -> bool:
        return self.agents is None or agent in self.agents

    def steers(self, agent: str | None) -> bool:
        """A backup only stands in on a request that the others have left waiting."""
        return self.covers(agent) and not self.backup


@dataclass(frozen=True)
class Seat:
    """A configured chat, and the agent that it routes to."""

    place: Place
    agent: str | None = None
    bound: bool = False  # by a binding, and not by default

    @cached_property
    def chat_key(self) -> str:
        return self.place.chat_key


@dataclass(frozen=True)
class Team:
    voice: Voice
    router: Router
    accounts: dict[tuple[str, str], tuple[str, ...]]  # channel and account id → its `chats`
    approvers: tuple[Approver, ...]
    defaults: TaskDefaults
    always_ask: frozenset[str] = frozenset(ALWAYS_ASK)
    agent_to_agent: AgentToAgent = field(default_factory=AgentToAgent)
    max_parallel: int = MAX_PARALLEL
    schedules: tuple[Schedule, ...] = ()
    syncs: bool = False
    has_gateway: bool = False
    # By account, and by whether in private: who may talk to agents besides the approvers.
    guests: dict[tuple[str, bool], frozenset[str]] = field(default_factory=dict)

    @property
    def roster(self) -> Roster:
        return self.router.roster

    @cached_property
    def seats(self) -> tuple[Seat, ...]:
        """Each account's own chats come first: it is surely a member of those."""
        places = [
            Place.of_peer(channel, account, chat)
            for (channel, account), chats in self.accounts.items()
            for chat in chats
        ]
        inbounds = {place: Inbound.at(place) for place in places}
        for match in (binding.match for binding in self.router.bindings):
            if match.peer is None or match.peer.id == "*":
                continue
            for channel, account in self.accounts:
                if match.channel == channel and match.account_id in ("*", account):
                    place = Place.of_peer(channel, account, match.peer.id)
                    inbounds[place] = Inbound.at(place, match.peer)
        routes = {place: self.router.resolve(inbound) for place, inbound in inbounds.items()}
        return tuple(
            Seat(place, route.agent, route.matched_by != "default") if route else Seat(place)
            for place, route in routes.items()
        )

    @cached_property
    def private_places(self) -> tuple[Place, ...]:
        """Each approver's chat with each of our bots."""
        return tuple(
            Place(channel, account, user)
            for channel, account in self.accounts
            for approver in self.approvers
            if (user := approver.id_on(channel))
        )

    @cached_property
    def agents(self) -> tuple[str, ...]:
        bound = (binding.agent_id for binding in self.router.bindings)
        return tuple(dict.fromkeys((*(self.roster.by_id or ["main"]), *bound)))

    def approver(self, channel: str, user_ids: tuple[str, ...]) -> Approver | None:
        return next(
            (a for a in self.approvers if any((channel, u) in a.ids for u in user_ids)), None
        )

    def approvers_of(self, agent: str | None) -> list[Approver]:
        return [approver for approver in self.approvers if approver.covers(agent)]

    def task_agent(self, task: Task) -> str | None:
        return normal_id(task.agent_id) if task.agent_id else self.roster.default

    def phase_agent(self, task: Task, phase: Phase) -> str | None:
        if phase.agent_id:
            return normal_id(phase.agent_id)
        if phase.subagent and (named := normal_id(phase.subagent)) in self.agents:
            return named
        return self.task_agent(task)
