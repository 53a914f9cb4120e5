"""The gate before each phase: when a request opens, stands, or is withdrawn."""

from dataclasses import replace
from datetime import timedelta

from cards.request import Ending
from handlers.model.request import Decision, Request
from handlers.model.status import WAITING, Status
from handlers.requests.codes import new_code
from handlers.requests.deciding import log, tighten, withdraw
from handlers.requests.posts import post_cards, redraw
from handlers.steps import Steps
from handlers.tasks.attempts import just_now
from handlers.tasks.briefs import brief_of, upstream_cautions
from handlers.tasks.policy import Gate, is_marked_critical
from handlers.tasks.sighting import Sighting

_APPROVAL_LIFETIME = timedelta(hours=12)


def stays_skipped(look: Sighting, key: str) -> bool:
    request = look.requests.get(key)
    return bool(
        request
        and request.standing
        and not request.standing.approves
        and look.statuses[key] in WAITING
        and request.content == look.content(key)
    )


def guard(look: Sighting, key: str, started: bool) -> Steps[None]:
    track, due = look.tracks[key], look.is_due(key)
    critical = (
        track.critical  # for the whole run: an agent cannot talk its way out
        or is_marked_critical(look.task.phases[key], look.ctx.team.always_ask)
        or bool(upstream_cautions(look, key))
    )
    if (track.critical, track.due) != (critical, due):
        fresh_after = just_now(look.seen) if due and not track.due else track.fresh_after
        look.tracks[key] = replace(track, critical=critical, due=due, fresh_after=fresh_after)

    if started:
        yield from _on_start(look, key)
    elif _is_forged(look, key):
        yield from look.alert(key, "forged")
    if (request := look.requests.get(key)) and (why := _lapse(look, key, request)):
        look.requests[key] = yield from withdraw(look.ctx, request, why)
    if due:
        request = look.requests.get(key)
        if request is None or request.withdrawal or request.used:
            yield from _open(look, key, request)
        elif request.is_open:
            yield from _keep_open(look, key, request)


def _gate(look: Sighting, key: str) -> Gate:
    request = look.requests.get(key)
    # Once people have been asked, no edit of the file takes the question back.
    if (request and request.asked and not request.used) or key in look.run.wary_of:
        return Gate.ASK
    return look.policy.gate(look.task.phases[key], look.tracks[key].critical)


def _covers(look: Sighting, key: str, request: Request) -> bool:
    """Whether a request is still about this phase as it now is."""
    phase = look.task.phases[key]
    if request.decision and request.decision.ending is Ending.AUTO_APPROVED:
        asks_now = not request.asked and _gate(look, key) is Gate.ASK
        if asks_now or look.tracks[key].critical:
            return False
    if phase.status is Status.COMPLETED:  # agents often fill in `output` along with that
        unfilled = phase.model_copy(update={"output": None}).content(look.agent(key))
        return request.content in (unfilled, look.content(key))
    return request.content == look.content(key)


def _on_start(look: Sighting, key: str) -> Steps[None]:
    request = look.requests.get(key)
    approved = bool(request and request.standing and request.standing.approves and not request.used)
    if request and approved and _covers(look, key, request):
        look.requests[key] = replace(request, used=True)
        yield look.requests[key]
        return
    gate = _gate(look, key)
    if gate is Gate.ASK:
        yield from look.alert(key, "bypassed")
    if request and (request.is_open or approved):
        why = Ending.BYPASSED if gate is Gate.ASK else Ending.CHANGED
        look.requests[key] = yield from withdraw(look.ctx, request, why)
    if gate is Gate.AUTO:
        yield from _open(look, key, request, used=True)


def _lapse(look: Sighting, key: str, request: Request) -> Ending | None:
    """Why a request, or its unused decision, no longer stands."""
    if request.withdrawal or request.used:
        return None
    if look.statuses[key] not in WAITING:
        return Ending.DROPPED if request.is_open else None
    if look.ended:
        return Ending.TASK_OVER
    if not _covers(look, key, request):
        return Ending.CHANGED
    if request.decision is None:
        return None if look.tracks[key].due else Ending.NOT_DUE
    phase = look.task.phases[key]
    in_file = (phase.claim("id"), phase.claim("status")) == (request.id, "approved")
    expired = not in_file and look.ctx.now - request.decision.at > _APPROVAL_LIFETIME
    return Ending.EXPIRED if expired else None


def _is_forged(look: Sighting, key: str) -> bool:
    phase = look.task.phases[key]
    if look.tracks[key].inherited or phase.claim("status").lower() != "approved":
        return False
    named = look.ctx.state.request(phase.claim("id"))
    ours = named is not None and (named.path, named.phase_key) == (look.seen.path, key)
    return not (ours and named and named.decision and named.decision.approves)


def _open(look: Sighting, key: str, earlier: Request | None, used: bool = False) -> Steps[None]:
    ctx, gate = look.ctx, _gate(look, key)
    if gate is Gate.NONE:
        return
    rules = look.policy.rules(look.task.phases[key], look.tracks[key].critical)
    request = Request(
        new_code(ctx, f"{look.run.id} {key}"),
        look.run.id,
        look.seen.path,
        look.task.task_id,
        key,
        look.content(key),
        look.run.agent,
        brief_of(look, key, earlier),
        rules,
        ctx.now,
    )
    if gate is Gate.AUTO:
        decision = Decision(Ending.AUTO_APPROVED, ctx.now)
        look.requests[key] = replace(request, asked=False, decision=decision, used=used)
        yield look.requests[key]
        yield log(ctx, request, "approved by auto")
        return
    # Editing a phase must not be a way to shed a hold or a no, or to shorten the wait.
    if earlier and earlier.asked and earlier.withdrawal:
        request = replace(request, rules=earlier.rules.tightened(rules))
    if (earlier and earlier.turned_down) or key in look.run.wary_of:
        request = replace(request, rules=request.rules.held())
    yield request
    yield log(ctx, request, "asked")
    look.requests[key] = yield from post_cards(ctx, request)


def _keep_open(look: Sighting, key: str, request: Request) -> Steps[None]:
    critical = look.tracks[key].critical
    if critical and not request.brief.critical:
        request = replace(request, brief=replace(request.brief, critical=True))
        yield request
        yield from redraw(look.ctx, request)
    rules = look.policy.rules(look.task.phases[key], critical)
    look.requests[key] = yield from tighten(look.ctx, request, rules)
