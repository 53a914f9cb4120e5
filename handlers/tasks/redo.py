"""Sending work back: a completed phase is done again, and the one after it is asked anew."""

from dataclasses import replace

from handlers.model.run import Redo
from handlers.model.status import WAITING, Status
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
    """The file calls it completed only because our edit is not there, or a stale copy undid it."""
    track, phase = look.run.tracks.get(key), look.task.phases[key]
    if not (track and track.redo and track.status in WAITING and phase.status is Status.COMPLETED):
        return False
    knows = isinstance(phase.sent_back, dict) and phase.sent_back.get("id") == track.redo.id
    return not knows and look.seen.files[key].checkpoint_modified <= track.fresh_after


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
