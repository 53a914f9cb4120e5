"""What a caller may do with its ask. None of it decides anything."""

from dataclasses import replace

from cards.request import Ending
from cards.text import last_lines
from handlers.asks.opening import is_fresh
from handlers.events import ApprovalsOpen, ApprovalUnheard, Collected, CommandEnded, Retracted
from handlers.model.request import Request
from handlers.requests.deciding import withdraw
from handlers.requests.posts import redraw
from handlers.state import Context
from handlers.steps import Declined, Found, Steps


def on_collected(ctx: Context, event: Collected) -> Steps[None]:
    """An approval serves one call. That one may come again for a while, if the reply was lost."""
    request = ctx.state.request(event.request_id)
    if not (request and request.ask and request.standing):
        return
    if request.ask.collector is None:
        yield replace(request, ask=replace(request.ask, collector=event.caller))
    elif request.standing.approves and not (
        request.ask.collector == event.caller and is_fresh(ctx, request)
    ):
        return
    yield Found(request)


def on_retracted(ctx: Context, event: Retracted) -> Steps[None]:
    if request := (yield from _callers_own(ctx, event.request_id)):
        if request.is_open:
            request = yield from withdraw(ctx, request, Ending.RETRACTED)
        yield Found(request)


def on_command_ended(ctx: Context, event: CommandEnded) -> Steps[None]:
    request = yield from _callers_own(ctx, event.request_id)
    if request and request.standing and request.standing.approves:
        status = ctx.voice.say("ended.exit", status=event.result.exit_status)
        yield from _add_result(
            ctx, request, status, *(f"› {line}" for line in last_lines(event.result.output))
        )
        yield Found(request)
    elif request:
        yield Declined("conflict", "That ask was not approved.")


def on_approvals_open(ctx: Context, event: ApprovalsOpen) -> Steps[None]:
    """OpenClaw's other clients may answer too, and it forgets its requests when it restarts."""
    for request in ctx.state.open_asks("approval "):
        if request.ask and request.ask.approval_id not in event.approval_ids:
            yield from withdraw(ctx, request, Ending.ELSEWHERE)


def on_approval_unheard(ctx: Context, event: ApprovalUnheard) -> Steps[None]:
    if request := ctx.state.request(event.request_id):
        yield from _add_result(ctx, request, ctx.voice.say("ended.unheard", why=event.why))


def _callers_own(ctx: Context, request_id: str) -> Steps[Request | None]:
    request = ctx.state.request(request_id)
    if request and request.is_a_callers:
        return request
    yield Declined("unknown", "There is no such ask.")
    return None


def _add_result(ctx: Context, request: Request, *lines: str) -> Steps[None]:
    if request.ask and not request.ask.result:
        yield replace(request, ask=replace(request.ask, result=lines))
        yield from redraw(ctx, request)
