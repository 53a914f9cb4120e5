"""Who may decide, and the only two ways in which a request closes."""

from dataclasses import replace

from cards.request import Ending
from cards.text import one_line
from handlers.events import Message, Tap
from handlers.model.request import Decision, Request, Rules, Withdrawal, last_decision
from handlers.model.team import Approver
from handlers.requests.posts import redraw
from handlers.state import Context
from handlers.steps import Log, Resolve, Review, Steps

_LONGEST_COMMENT = 1000


def approver_behind(ctx: Context, event: Tap | Message) -> Approver | None:
    if event.sender.kind != "person":
        return None
    return ctx.team.approver(event.place.channel, event.sender.ids)


def may_decide(approver: Approver, request: Request) -> bool:
    return approver.covers(request.brief.agent) and (
        not approver.backup or request.calls_in_backups
    )


def why_refused(approver: Approver | None, request: Request) -> str:
    too_early = approver and approver.covers(request.brief.agent)
    return "answer.backup" if too_early else "answer.stranger"


def name_of(approver: Approver, event: Tap | Message) -> str:
    """People choose their own display names, and one could be "auto"."""
    shown = one_line(event.sender.name, 40)
    return approver.name or (shown if shown.lower() not in ("", "auto") else approver.key)


def decision_by(
    ctx: Context, approver: Approver, event: Tap | Message, ending: Ending, comment: str = ""
) -> Decision:
    return Decision(
        ending,
        ctx.now,
        by=name_of(approver, event),
        via=event.place.channel,
        approver=approver.key,
        user_id=event.sender.ids[0],
        comment=one_line(comment, _LONGEST_COMMENT) or None,
    )


def decide(ctx: Context, request: Request, decision: Decision) -> Steps[Request]:
    """The first decision stands."""
    if not request.is_open:
        return request
    if decision.approves and not decision.comment:
        decision = replace(decision, comment=dict(request.notes).get(decision.approver or ""))
    if request.ask is None:
        decision = replace(
            decision, number=last_decision(ctx.state.requests_of(request.run_id)) + 1
        )
    request = replace(request, decision=decision)
    yield request
    yield from redraw(ctx, request)
    yield log(ctx, request, f"{decision.status} by {decision.by} via {decision.via}")
    if request.ask is None:
        yield Review(request.path)
    elif request.ask.approval_id:
        yield Resolve(request.id, request.ask.approval_id, decision.approves)
    return request


def withdraw(ctx: Context, request: Request, why: Ending) -> Steps[Request]:
    """Close a request, or void its decision, which stays on record."""
    request = replace(request, withdrawal=Withdrawal(why, ctx.now))
    yield request
    yield from redraw(ctx, request)
    yield log(ctx, request, f"withdrawn: {why}")
    return request


def tighten(ctx: Context, request: Request, rules: Rules) -> Steps[Request]:
    """Take from `rules` only what makes an open request safer."""
    tighter = request.rules.tightened(request.rules.held() if request.past_deadline else rules)
    if tighter != request.rules:
        request = replace(request, rules=tighter)
        yield request
        yield from redraw(ctx, request)
    return request


def hold(ctx: Context, request: Request) -> Steps[Request]:
    """Someone has answered, though not yes or no. That is not silence."""
    yield log(ctx, request, "held")
    return (yield from tighten(ctx, request, request.rules.held()))


def keep_note(request: Request, approver: Approver, words: str) -> Steps[None]:
    notes = dict(request.notes) | {approver.key: one_line(words, _LONGEST_COMMENT)}
    yield replace(request, notes=tuple(notes.items()))


def log(ctx: Context, request: Request, what: str) -> Log:
    return Log(request.path, "notification", ctx.now, f"{request.phase_key} {request.id} {what}")
