"""Commands that wait for a person's leave to run."""

from collections.abc import Collection
from dataclasses import dataclass, field
from uuid import uuid4

from bot.sandbox.chat import Json
from bot.sandbox.gateway.connection import Connection
from bot.sandbox.gateway.wire import Misuse, Refused, Resolve, now_ms

_LIFETIME_MS = 30 * 60_000


@dataclass
class Approval:
    request: Json
    id: str = field(default_factory=lambda: str(uuid4()))
    created_at: int = field(default_factory=now_ms)
    decision: str | None = None

    def shown(self) -> Json:
        times = {"createdAtMs": self.created_at, "expiresAtMs": self.created_at + _LIFETIME_MS}
        return {"approvalKind": "exec", "id": self.id, "request": self.request, **times}


class Approvals:
    def __init__(self, connections: Collection[Connection]) -> None:
        self.known: dict[str, Approval] = {}
        self._connections = connections

    def ask(self, request: Json) -> Approval:
        approval = Approval(request)
        if any(connection.approves for connection in self._connections):
            self.known[approval.id] = approval
            self._announce("exec.approval.requested", approval.shown())
        else:
            approval.decision = "deny"
        return approval

    def pending(self, asker: Connection) -> list[Json]:
        visible = self.known.values() if asker.holds("operator.admin") else ()
        return [approval.shown() for approval in visible if approval.decision is None]

    def resolve(self, request: Resolve, asker: Connection) -> Json:
        if request.decision not in ("allow-once", "allow-always", "deny"):
            raise Misuse("invalid decision")
        approval = self.known.get(request.id)
        if approval is None or not asker.holds("operator.admin"):
            raise Refused(
                "unknown or expired approval id", details={"reason": "APPROVAL_NOT_FOUND"}
            )
        if approval.decision is None:
            if request.decision not in approval.request["allowedDecisions"]:
                details = {"reason": "APPROVAL_ALLOW_ALWAYS_UNAVAILABLE"}
                raise Misuse(f"{request.decision} is unavailable for this command", details=details)
            self.settle(approval, request.decision, by="cli")
        elif approval.decision != request.decision:
            details = {"reason": "APPROVAL_ALREADY_RESOLVED"}
            raise Refused("approval already resolved", details=details)
        return {"ok": True}

    def settle(self, approval: Approval, decision: str, by: str) -> None:
        approval.decision = decision
        how = {"decision": decision, "resolvedBy": by, "ts": now_ms()}
        self._announce(
            "exec.approval.resolved", {"id": approval.id, "request": approval.request, **how}
        )

    def _announce(self, event: str, payload: Json) -> None:
        for connection in self._connections:
            if connection.approves:
                connection.announce(event, payload)
