"""OpenClaw's own requests to run a command."""

import logging
import time
from typing import NoReturn

from bot.engine import Engine
from bot.logs import redact
from bot.openclaw.connection import Json, Refused
from bot.openclaw.gateway import Gateway
from handlers.events import ApprovalsOpen, ApprovalUnheard, Asked
from handlers.model.ask import LONGEST_DETAIL, LONGEST_TITLE, Query
from handlers.steps import Resolve

log = logging.getLogger(__name__)


async def follow_approvals(gateway: Gateway, engine: Engine) -> NoReturn:
    """An event only prompts a look at the list, so that a missed one loses nothing."""
    while True:
        await gateway.approvals_changed.wait()
        gateway.approvals_changed.clear()
        try:
            listed = await gateway.call(None, "exec.approval.list", {})
            asks = [Asked(_query(each), each["id"]) for each in listed]
        except Exception:
            log.exception("OpenClaw: cannot read its command approvals")
            continue
        for ask in asks:
            await engine.handle(ask)
        await engine.handle(ApprovalsOpen(frozenset(each["id"] for each in listed)))


async def resolve(gateway: Gateway, order: Resolve) -> ApprovalUnheard | None:
    """Never `allow-always`: one tap must not open every later command."""
    params = {"id": order.approval_id, "decision": "allow-once" if order.allow else "deny"}
    try:
        await gateway.call(None, "exec.approval.resolve", params)
    except Refused as refusal:
        return ApprovalUnheard(order.request_id, str(refusal))
    return None


def _query(approval: Json) -> Query:
    request = approval["request"]
    command = redact(str(request.get("command") or "?")).encode(errors="replace").decode()
    where = [f"{key}: {request[key]}" for key in ("cwd", "nodeId") if request.get(key)]
    detail = "\n".join((*where, f"$ {command}"))  # whole or too long, and never cut to fit
    return Query.model_validate(
        {
            "title": command.strip()[:LONGEST_TITLE] or "?",
            "detail": detail if len(detail) <= LONGEST_DETAIL else "…" * LONGEST_DETAIL,
            "agentId": request.get("agentId"),
            "timeout": max(1, approval["expiresAtMs"] / 1000 - time.time()),
            "kind": "command",
        }
    )
