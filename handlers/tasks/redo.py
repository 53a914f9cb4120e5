"""Sending work back: a completed phase is done again, and the one after it is asked anew."""

from dataclasses import replace

from handlers.model.run import Redo
from handlers.model.status import WAITING, Status
from handlers.model.task import Phase
from handlers.model.values import fold
from handlers.model.work import Work
from handlers.steps import Steps
from handlers.tasks.attempts import just_now
from handlers.tasks.sighting import Sighting


def way_back(look: Sighting, key: str, named: str = "previous") -> str | None:
    """Never to a phase with branches: those not taken are skipped for good."""
    needs = [need for need in look.task.order.needs[key] if need not in look.untaken]
    target = needs[-1] if needs and fold(named) == "previous" else named
    done = target in needs and look.statuses[target] is Status.COMPLETED
    return target if done and target not in look.task.order.targets else None


def follow_send_backs(look: Sighting) -> Steps[None]:
    for key, request in look.requests.items():
        track, decision, target = look.tracks.get(key), request.decision, request.brief.redoes
        if track and decision and request.is_sent_back and track.sent_back != request.id:
            if look.statuses.get(target or "") in (*WAITING, Status.RUNNING):
                continue  # a stale copy of the file, or its agent is at it: the feedback can wait
            look.tracks[key] = replace(track, sent_back=request.id)
            if look.is_stuck(key):
                work = track.work or Work(Status.PENDING)
                look.set_work(key, replace(work, status=Status.PENDING, failures=0, failure=None))
            if target and look.statuses.get(target) is Status.COMPLETED:
                look.set_back[target] = Redo(request.id, decision.comment or "", decision.by)
    for key, redo in look.set_back.items():
        _set_back(look, key, redo)
        yield look.log(f"{key} sent back by {redo.by}")


def is_not_yet_redone(look: Sighting, key: str) -> bool:
    """The file shows the old attempt: our edit is not there, or a stale copy undid it."""
    track, phase = look.run.tracks.get(key), look.task.phases[key]
    if not (track and track.redo and track.status in WAITING):
        return False
    if has_feedback(phase, track.redo.id):
        return False
    if phase.status is Status.RUNNING and track.attempt and phase.started_at:
        return phase.started_at == track.attempt.stated_start
    is_old = not track.is_fresh(look.seen.files[key].checkpoint_modified)
    return phase.status is Status.COMPLETED and is_old


def has_feedback(phase: Phase, redo_id: str) -> bool:
    return isinstance(phase.sent_back, dict) and phase.sent_back.get("id") == redo_id


def forget_the_redone(look: Sighting) -> None:
    """After the gates, which need to know why it started: a quick phase is never seen running."""
    for key, track in look.tracks.items():
        if track.redo and look.statuses[key] is Status.COMPLETED is look.task.phases[key].status:
            look.tracks[key] = replace(track, redo=None)


def _set_back(look: Sighting, key: str, redo: Redo) -> None:
    track = look.tracks[key]
    look.statuses[key] = Status.PENDING
    look.tracks[key] = replace(
        track,
        status=Status.PENDING,
        fresh_after=just_now(look.seen),
        inherited=False,
        told=(),
        completed_at=None,
        redo=redo,
    )
    if look.task.driven:
        work = track.work or Work(Status.PENDING)
        look.set_work(key, replace(work, status=Status.PENDING, failures=0, failure=None))
