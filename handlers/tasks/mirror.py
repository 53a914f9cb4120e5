"""The edits that make a task file agree with the ledger.

They are worked out afresh at every look, so a write that a rival undid is simply made again.
"""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from handlers.model.request import Request
from handlers.model.run import Redo
from handlers.model.status import FINISHED, WAITING, Status
from handlers.model.task import Phase
from handlers.model.work import Work
from handlers.steps import Edit
from handlers.tasks.fallback import mode_edits
from handlers.tasks.sighting import Sighting


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def confirmation(request: Request) -> dict[str, Any]:
    decision = request.decision
    return {
        "id": request.id,
        "status": decision.status if decision else "pending",
        "requestedAt": timestamp(request.opened_at),
        "decidedAt": decision and timestamp(decision.at),
        "decidedBy": decision and decision.by,
        "via": decision and decision.via,
        "comment": decision and decision.comment,
    }


def edits_for(look: Sighting, requests: list[Request]) -> list[Edit]:
    edits = [edit for key in look.task.phases for edit in _phase_edits(look, key)]
    edits += mode_edits(look.run, look.task) + _notification_edits(look, requests)
    edits += _counter_edits(look, add_missing=bool(edits))
    return [*edits, Edit(("lastUpdated",), timestamp(look.ctx.now))] if edits else []


def _phase_edits(look: Sighting, key: str) -> list[Edit]:
    phase, status, request = look.task.phases[key], look.statuses[key], look.requests.get(key)
    work = look.tracks[key].work
    edits = _work_edits(key, phase, work) if work and work.began else []
    if status is not phase.status:
        edits.append(Edit(("phases", key, "status"), status.value))
        if status is Status.COMPLETED and not work:
            edits.append(Edit(("phases", key, "completedAt"), timestamp(look.ctx.now)))
    attempt, redo = look.tracks[key].attempt, look.tracks[key].redo
    if status in WAITING or (redo and status is Status.RUNNING):
        edits += _redo_edits(key, phase, redo)
    if request and request.withdrawal and attempt and status in (Status.RUNNING, Status.COMPLETED):
        request = look.ctx.state.request(attempt.approval) or request
    if request is None and (phase.confirmation is None or look.tracks[key].inherited):
        return edits  # whatever an inherited one says is history from before our time
    void = request is None or request.withdrawal or (request.used and look.awaits_start(key))
    wanted = confirmation(request) if request and not void else None
    in_our_form = phase.claim("status").lower() in ("pending", "approved", "skipped", "sent_back")
    if wanted != phase.confirmation and (wanted or in_our_form):
        edits.append(Edit(("phases", key, "confirmation"), wanted))
    return edits


def _redo_edits(key: str, phase: Phase, redo: Redo | None) -> list[Edit]:
    """Feedback left from an earlier run would be taken for new."""
    wanted = asdict(redo) if redo else None
    is_ours = isinstance(phase.sent_back, dict) and phase.sent_back.keys() == {
        "id",
        "feedback",
        "by",
    }
    if wanted == phase.sent_back or not (redo or is_ours):
        return []
    return [Edit(("phases", key, "sentBack"), wanted)]


def _work_edits(key: str, phase: Phase, work: Work) -> list[Edit]:
    completed = work.ended if work.status is Status.COMPLETED else None
    written = (phase.started_at, phase.completed_at, phase.retries)
    if written == (work.began, completed, work.attempts - 1):
        return []
    return [
        Edit(("phases", key, "startedAt"), work.began and timestamp(work.began)),
        Edit(("phases", key, "completedAt"), completed and timestamp(completed)),
        Edit(("phases", key, "retries"), work.attempts - 1),
    ]


def _notification_edits(look: Sighting, requests: list[Request]) -> list[Edit]:
    """Add our reminders to those that the file already lists, which may be another tool's."""
    written = look.task.notification if isinstance(look.task.notification, dict) else {}
    listed = written.get("remindersSent")
    listed = listed if isinstance(listed, list) else []
    missing = [
        each for request in requests for each in request.reminders if each.text not in listed
    ]
    if not missing:
        return []
    texts = [*listed, *(each.text for each in missing)]
    last = timestamp(max(each.at for each in missing))
    ours = {"lastReminder": last, "reminderCount": len(texts), "remindersSent": texts}
    return [Edit(("notification",), written | ours)]


def _counter_edits(look: Sighting, add_missing: bool) -> list[Edit]:
    """A file is not rewritten only to gain counters that its author left out."""
    task, statuses = look.task, list(look.statuses.values())
    unfinished = [number for number, s in enumerate(statuses, 1) if s not in FINISHED]
    counters = {
        "currentPhase": (task.current_phase, unfinished[0] if unfinished else len(statuses)),
        "completedPhases": (task.completed_phases, statuses.count(Status.COMPLETED)),
    }
    if task.current_phase == 0 and WAITING.issuperset(statuses):  # also true: nothing has begun
        del counters["currentPhase"]
    edits = [
        Edit((key,), true)
        for key, (written, true) in counters.items()
        if (add_missing if written is None else _is_another_number(written, true))
    ]
    if look.run.stopped:
        edits += [] if task.stated_ending == "stopped" else [Edit(("status",), "stopped")]
    elif statuses and not unfinished and not task.stated_ending:
        edits.append(Edit(("status",), "completed"))
    elif look.run.reopened or (add_missing and task.status is None):
        edits.append(Edit(("status",), "in_progress"))
    return edits


def _is_another_number(written: object, true: int) -> bool:
    """An author who keeps keys here, and not a count, is left to it."""
    return str(written).isdigit() and str(written) != str(true)
