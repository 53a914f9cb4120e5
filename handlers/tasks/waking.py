"""Noting what each phase is cleared for, and waking its agent when that is news."""

from dataclasses import replace
from datetime import timedelta

from handlers.model.status import WAITING, Status
from handlers.steps import Steps, Wake
from handlers.tasks.gates import gate_before
from handlers.tasks.policy import Gate
from handlers.tasks.sighting import Sighting

_KEYS_NAMED = 20
_JUST_BEGUN = timedelta(minutes=1)


def let_the_agent_know(look: Sighting, fell_back: bool) -> Steps[int]:
    """Returns the number of the run's latest wake."""
    news = fell_back
    for key, track in look.tracks.items():
        cleared, latest = _clearance(look, key), _news_of(look, key) or track.news
        if (track.clearance, track.news) != (cleared, latest):
            look.tracks[key] = replace(track, clearance=cleared, news=latest)
            # A go-ahead may still be on its way, and only a later wake takes it back.
            revoked = track.clearance == "approved" != cleared and look.statuses[key] in WAITING
            news = news or latest != track.news or (revoked and look.run.wakes > 0)
    run, agent = look.run, look.run.agent
    if not (news and agent and look.ctx.team.has_gateway) or (run.ending and look.ended):
        return run.wakes
    # A task file may name one of its own agent's conversations, and no other's.
    own = look.task.session_key.lower().startswith(f"agent:{agent}:")
    session = look.task.session_key if own else f"agent:{agent}:main"
    yield Wake(run.id, run.wakes + 1, agent, session, _message(look))
    return run.wakes + 1


def _clearance(look: Sighting, key: str) -> str:
    status, track, request = look.statuses[key], look.tracks[key], look.requests.get(key)
    if status is Status.SKIPPED:
        return "skipped"
    if look.ended:
        return ""
    if status is Status.RUNNING:
        return "approved" * _has_just_begun_rightly(look, key)
    back = look.tracks.get(request.brief.redoes or "") if request and request.is_sent_back else None
    if back and back.redo:
        return "sent_back"
    granted = request is not None and request.grants_start
    return "approved" * (track.due and (granted or gate_before(look, key) is Gate.NONE))


def _has_just_begun_rightly(look: Sighting, key: str) -> bool:
    """An agent may set `running` first, and wait afterwards. A later caller is someone else."""
    track, request = look.tracks[key], look.requests.get(key)
    fresh = track.attempt is not None and look.ctx.now - track.attempt.began < _JUST_BEGUN
    covered = request is not None and request.used and request.content == look.content(key)
    allowed = covered or gate_before(look, key) is not Gate.ASK
    return fresh and allowed and key in look.in_turn and not track.told


def _news_of(look: Sighting, key: str) -> str:
    request, status = look.requests.get(key), look.statuses[key]
    if status is Status.COMPLETED:
        return "" if look.tracks[key].inherited else "completed"
    decided = request.id if request and request.standing and not request.used else ""
    if redo := look.tracks[key].redo:
        return f"{redo.id} {decided}" if status in WAITING else ""
    return decided


def _message(look: Sighting) -> str:
    """All of it is as things stand, so that of several wakes only the last need be delivered."""
    tracks, statuses = look.tracks, look.statuses
    states = {
        "May start now": [k for k, t in tracks.items() if t.due and t.clearance == "approved"],
        "Waiting for a person, do not start": [k for k, r in look.requests.items() if r.is_open],
        "Sent back, do again as its sentBack.feedback says": [
            k for k, t in tracks.items() if t.redo and statuses[k] in WAITING
        ],
        "Skipped, do not run": [key for key in tracks if statuses[key] is Status.SKIPPED],
        "Completed": [key for key in tracks if statuses[key] is Status.COMPLETED],
    }
    lines = (f"{state}: {', '.join(keys[-_KEYS_NAMED:])}" for state, keys in states.items() if keys)
    then = "Read the file afresh, with each approver's comment, and go on. Repeat nothing."
    last = "The task has ended." if look.ended else then
    return "\n".join((f"[phasegate] News of the task in {look.seen.path}", *lines, last))
