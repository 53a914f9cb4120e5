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
from handlers.tasks.briefs import brief_of
from handlers.tasks.cautions import critical_because
from handlers.tasks.outputs import shows_the_past, was_rolled_back, with_exhibits
from handlers.tasks.policy import Gate, is_marked_critical
from handlers.tasks.sighting import Sighting

_APPROVAL_LIFETIME = timedelta(hours=12)
_ASKED_AHEAD = 8  # each is a card


def stays_skipped(look: Sighting, key: str) -> bool:
    request = look.requests.get(key)
    return bool(
        request
        and request.standing
        and request.standing.skips
        and look.awaits_start(key)
        and request.content == look.content(key)
    )


def is_critical(look: Sighting, key: str) -> bool:
    return (
        look.tracks[key].critical  # for the whole run: an agent cannot talk its way out
        or is_marked_critical(look.task.phases[key], look.ctx.team.always_ask)
        or bool(critical_because(look, key))
    )


def guard(look: Sighting, key: str) -> Steps[None]:
    track = look.tracks[key]
    if track.work and track.status is Status.COMPLETED and not look.task.phases[key].confirmation:
        return  # most of a long task, and nothing about it can change
    due, critical = look.is_due(key), is_critical(look, key)
    if (track.critical, track.due) != (critical, due):
        fresh_after = just_now(look.seen) if due and not track.due else track.fresh_after
        look.tracks[key] = replace(track, critical=critical, due=due, fresh_after=fresh_after)

    if key in look.started:
        yield from _on_start(look, key)
    elif _is_forged(look, key):
        yield from look.alert(key, "forged")
    if (request := look.requests.get(key)) and (why := _lapse(look, key, request)):
        look.requests[key] = yield from withdraw(look.ctx, request, why)
    if due:
        request = look.requests.get(key)
        if request and request.is_open:
            yield from _keep_open(look, key, request)
        elif _is_spent(request) and (look.is_stuck(key) or not look.run.paused):
            yield from _open(look, key, request)


def critical_ahead(look: Sighting) -> list[str]:
    """The next critical phases that could be decided before their turn."""
    return [
        key
        for key in look.task.order.sequence
        if look.tracks[key].critical
        and look.statuses[key] in WAITING
        and not (look.ended or look.is_due(key))
        and _is_spent(look.requests.get(key))
    ][:_ASKED_AHEAD]


def ask_ahead(look: Sighting, keys: list[str]) -> Steps[None]:
    for key in keys:
        yield from _open(look, key, look.requests.get(key))


def gate_of(look: Sighting, key: str) -> Gate:
    return Gate.ASK if look.is_stuck(key) else gate_before(look, key)


def gate_before(look: Sighting, key: str) -> Gate:
    """What a start of this phase needs, or would have needed."""
    request = look.requests.get(key)
    # Once people have been asked, no edit of the file takes the question back.
    if request and request.asked and not request.used:
        return Gate.ASK
    if request and _covers_a_retry(look, key, request):
        return Gate.NONE
    if key in look.run.wary_of or (request and request.asked and look.tracks[key].work):
        return Gate.ASK
    return look.policy.gate(look.task.phases[key], is_critical(look, key))


def _is_spent(request: Request | None) -> bool:
    return request is None or request.withdrawal is not None or request.used or request.is_sent_back


def _covers_a_retry(look: Sighting, key: str, request: Request) -> bool:
    """When the bot makes it or has asked for it, and a second start of the phase can do no harm."""
    track, approved = look.tracks[key], request.standing and request.standing.approves
    ours = (track.work or track.redo) is not None and request.used and bool(approved)
    if not ours or track.critical or was_rolled_back(look, key, request):
        return False
    return request.content == look.content(key)


def _covers(look: Sighting, key: str, request: Request) -> bool:
    """Whether a request is still about this phase as it now is."""
    phase = look.task.phases[key]
    if request.decision and request.decision.ending is Ending.AUTO_APPROVED:
        asks_now = not request.asked and gate_of(look, key) is Gate.ASK
        if asks_now or look.tracks[key].critical:
            return False
    if request.brief.stuck != look.is_stuck(key):
        return False
    if request.brief.early and _has_news_for(look, key, request):
        return False
    if phase.status is Status.COMPLETED and not look.task.driven:  # `output` is often set then
        unfilled = phase.model_copy(update={"output": None}).content(look.agent(key))
        return request.content in (unfilled, look.content(key))
    return request.content == look.content(key)


def _has_news_for(look: Sighting, key: str, early: Request) -> bool:
    """Whoever approves in advance counts on the phases before it being done."""
    if not set(early.brief.cautions) >= set(critical_because(look, key)):
        return True
    for need in look.task.order.needs[key] if early.decision else ():
        known = need in look.untaken or look.tracks[need].inherited
        if look.statuses[need] is Status.SKIPPED and not known:
            skip = look.requests[need].decision if need in look.requests else None
            if skip is None or (early.decision and skip.number >= early.decision.number):
                return True
    return False


def _on_start(look: Sighting, key: str) -> Steps[None]:
    request = look.requests.get(key)
    approved = request is not None and request.grants_start
    if request and approved and _covers(look, key, request):
        look.requests[key] = replace(request, used=True)
        yield look.requests[key]
        track = look.tracks[key]
        attempt = track.attempt and replace(track.attempt, approval=request.id)
        look.tracks[key] = replace(track, attempt=attempt)
        return
    gate = gate_before(look, key)
    if gate is Gate.ASK:
        yield from look.alert(key, "bypassed")
    if request and (request.is_open or approved):
        why = Ending.BYPASSED if gate is Gate.ASK else Ending.CHANGED
        look.requests[key] = yield from withdraw(look.ctx, request, why)
    if gate is Gate.AUTO:
        yield from _open(look, key, request, used=True)


def _lapse(look: Sighting, key: str, request: Request) -> Ending | None:
    """Why a request, or its unused decision, no longer stands."""
    if _is_spent(request):
        return None
    if not look.awaits_start(key):
        if request.is_open and look.statuses[key] is not Status.SKIPPED:
            return Ending.NOT_DUE  # it was a stale copy of the file that made it look due
        unneeded = key in look.untaken and request.grants_start
        return Ending.DROPPED if request.is_open or unneeded else None
    if look.ended:
        return Ending.TASK_OVER
    due = look.tracks[key].due
    if request.is_open and request.brief.early and due and not look.run.paused:
        return Ending.CAME_DUE  # a new card rings, and shows the result before it
    if not _covers(look, key, request):
        return Ending.CHANGED
    if (request.is_open or request.grants_start) and shows_the_past(look, key, request):
        return Ending.OUTPUT_CHANGED
    if request.decision is None:
        return None if due or request.brief.early else Ending.NOT_DUE
    phase = look.task.phases[key]
    in_file = (phase.claim("id"), phase.claim("status")) == (request.id, "approved")
    expired = not in_file and look.ctx.now - request.decision.at > _APPROVAL_LIFETIME
    return Ending.EXPIRED if expired else None


def _is_forged(look: Sighting, key: str) -> bool:
    phase = look.task.phases[key]
    if look.tracks[key].inherited or phase.claim("status").lower() != "approved":
        return False
    named = look.requests.get(key)
    if named is None or named.id != phase.claim("id"):
        named = look.ctx.state.request(phase.claim("id"))
    ours = named is not None and (named.path, named.phase_key) == (look.seen.path, key)
    return not (ours and named and named.decision and named.decision.approves)


def _open(look: Sighting, key: str, earlier: Request | None, used: bool = False) -> Steps[None]:
    ctx, gate = look.ctx, gate_of(look, key)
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
        brief_of(look, key, earlier, has_card=gate is Gate.ASK),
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
    if (earlier and earlier.turned_down) or key in look.run.wary_of or look.is_stuck(key):
        request = replace(request, rules=request.rules.held())
    yield request
    yield log(ctx, request, "asked")
    look.requests[key] = yield from post_cards(ctx, request)


def _keep_open(look: Sighting, key: str, request: Request) -> Steps[None]:
    critical = look.tracks[key].critical
    # An agent may call a phase completed first, and save its output afterwards.
    brief = with_exhibits(look, key, request.brief)
    if brief.critical != critical:
        brief = replace(brief, critical=critical)
    if brief != request.brief:
        request = replace(request, brief=brief)
        yield request
        yield from redraw(look.ctx, request)
    rules = look.policy.rules(look.task.phases[key], critical)
    look.requests[key] = yield from tighten(look.ctx, request, rules)
