"""OpenClaw's own requests to run a command."""

import asyncio
import logging
import time
from typing import NoReturn

from bot.backoff import delays
from bot.engine import Engine
from bot.logs import redact
from bot.openclaw.connection import Refused
from bot.openclaw.frames import Json, object_at, text_at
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
        listed = await _listed(gateway)
        for name, approval in listed.items():
            try:
                query = _query(approval)
            except ArithmeticError, LookupError, TypeError, ValueError:
                log.warning("OpenClaw: cannot read approval %.40r. Answer it there.", name)
            else:
                await engine.handle(Asked(query, name))
        await engine.handle(ApprovalsOpen(frozenset(listed)))


async def resolve(gateway: Gateway, order: Resolve) -> ApprovalUnheard | None:
    """Never `allow-always`: one tap must not open every later command."""
    params = {"id": order.approval_id, "decision": "allow-once" if order.allow else "deny"}
    try:
        await gateway.call(None, "exec.approval.resolve", params)
    except Refused as refusal:
        return ApprovalUnheard(order.request_id, str(refusal))
    return None


async def _listed(gateway: Gateway) -> dict[str, Json]:
    """The open approvals by id. It keeps trying, since no further event may come."""
    waits = delays()
    while True:
        try:
            listed = await gateway.call(None, "exec.approval.list", {})
            return {name: each for each in _objects(listed) if (name := text_at(each, "id"))}
        except Refused as refusal:
            log.warning("OpenClaw: cannot list its command approvals: %s", refusal)
        await asyncio.sleep(next(waits))


def _objects(listed: object) -> list[Json]:
    if not isinstance(listed, list):
        raise Refused({"message": "its answer is no list"})
    return [each for each in listed if isinstance(each, dict)]


def _query(approval: Json) -> Query:
    request = object_at(approval, "request")
    command = redact(text_at(request, "command"))  # with none there is no title, and so no card
    where = [f"{key}: {request[key]}" for key in ("cwd", "nodeId") if request.get(key)]
    if variables := request.get("envKeys"):  # they can change what the command does
        where.append(f"env: {', '.join(variables)}")
    detail = "\n".join((*where, f"$ {command}"))  # whole or too long, and never cut to fit
    return Query.model_validate(
        {
            "title": command.strip()[:LONGEST_TITLE],
            "detail": detail if len(detail) <= LONGEST_DETAIL else "…" * LONGEST_DETAIL,
            "agentId": request.get("agentId"),
            "timeout": max(1, approval["expiresAtMs"] / 1000 - time.time()),
            "kind": "command",
        }
    )
