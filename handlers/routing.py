"""Which agent a chat belongs to, by OpenClaw's rules for bindings."""

from dataclasses import dataclass
from typing import Self

from handlers.model.place import Place
from handlers.model.roster import Binding, Match, Peer, Roster, Session, normal_id

# Most specific first. Inside a tier the earliest binding wins.
_TIERS = (
    "binding.peer",
    "binding.peer.parent",
    "binding.peer.wildcard",
    "binding.guild+roles",
    "binding.guild",
    "binding.team",
    "binding.account",
    "binding.channel",
)


@dataclass(frozen=True)
class Inbound:
    channel: str
    account: str
    peer: Peer
    parent: Peer | None = None
    guild: str = ""
    team: str = ""
    roles: tuple[str, ...] = ()

    @classmethod
    def at(cls, place: Place, peer: Peer | None = None) -> Self:
        kind = "direct" if place.is_person else "group"
        parent = Peer(kind=kind, id=place.chat) if place.topic else None
        return cls(place.channel, place.account, peer or Peer(kind=kind, id=place.peer_id), parent)


@dataclass(frozen=True)
class Route:
    agent: str
    matched_by: str
    session_key: str


@dataclass(frozen=True)
class Router:
    roster: Roster
    bindings: tuple[Binding, ...]
    session: Session

    def resolve(self, inbound: Inbound) -> Route | None:
        """None when nothing matches and the roster has no default agent."""
        channel = inbound.channel.strip().lower()
        account = normal_id(inbound.account) or "default"
        matches = [
            (tier, binding)
            for binding in self.bindings
            if binding.match.channel == channel
            and binding.match.account_id in ("*", account)
            and (tier := _tier(binding.match, inbound))
        ]
        if matches:
            tier, binding = min(matches, key=lambda match: _TIERS.index(match[0]))
            agent, own = binding.agent_id, binding.session
        elif self.roster.default:
            tier, agent, own = "default", self.roster.default, self.session
        else:
            return None
        conversation = self._conversation(own, channel, account, inbound.peer)
        return Route(agent, tier, f"agent:{agent}:{conversation}".lower())

    def _conversation(self, own: Session, channel: str, account: str, peer: Peer) -> str:
        if peer.kind != "direct":
            shared = (own.group_scope or self.session.group_scope) == "main"
            return "main" if shared else f"{channel}:{peer.kind}:{peer.id}"
        return {
            "main": "main",
            "per-peer": f"direct:{peer.id}",
            "per-channel-peer": f"{channel}:direct:{peer.id}",
            "per-account-channel-peer": f"{channel}:{account}:direct:{peer.id}",
        }[own.dm_scope or self.session.dm_scope or "main"]


def _tier(match: Match, inbound: Inbound) -> str | None:
    """Every field that a binding sets must fit. It competes in the tier of the most specific."""
    if (
        match.guild_id not in ("", inbound.guild.strip())
        or match.team_id not in ("", inbound.team.strip())
        or (match.roles and set(match.roles).isdisjoint(map(str.strip, inbound.roles)))
    ):
        return None
    if match.peer:
        return _peer_tier(match.peer, inbound)
    if match.guild_id:
        return "binding.guild+roles" if match.roles else "binding.guild"
    if match.team_id:
        return "binding.team"
    return "binding.channel" if match.account_id == "*" else "binding.account"


def _peer_tier(wanted: Peer, inbound: Inbound) -> str | None:
    def fits(peer: Peer | None) -> bool:  # groups and channels stand in for each other
        if peer is None or (peer.kind == "direct") != (wanted.kind == "direct"):
            return False
        return wanted.id in ("*", peer.id)

    if wanted.id == "*":
        return "binding.peer.wildcard" if fits(inbound.peer) else None
    if fits(inbound.peer):
        return "binding.peer"
    return "binding.peer.parent" if fits(inbound.parent) else None
