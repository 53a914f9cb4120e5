"""A task as `/status` shows it."""

from datetime import datetime

from cards.lists import TaskReport
from handlers.model.request import Request
from handlers.model.run import Run
from handlers.model.status import WAITING, Status
from handlers.model.task import Task


def report(run: Run, requests: list[Request], now: datetime) -> TaskReport:
    phases = {key: (track.name, track.status) for key, track in run.tracks.items()}
    return _report(run.name, run.ending, run.unattended, phases, requests, now)


def report_of_file(task: Task, requests: list[Request], now: datetime) -> TaskReport:
    phases = {key: (task.title_of(key), phase.status) for key, phase in task.phases.items()}
    unattended = task.execution_mode == "unattended"
    return _report(task.title, task.ending, unattended, phases, requests, now)


def _report(
    name: str,
    ending: str | None,
    unattended: bool,
    phases: dict[str, tuple[str, Status]],
    requests: list[Request],
    now: datetime,
) -> TaskReport:
    latest = {request.phase_key: request for request in requests}
    return TaskReport(
        name,
        ending or ("unattended" if unattended else "in_progress"),
        tuple((title, _state(status, latest.get(key))) for key, (title, status) in phases.items()),
        tuple(request.question(now) for request in requests if request.is_open),
    )


def _state(status: Status, request: Request | None) -> str:
    """The ledger knows of a decision a moment before the file does."""
    if request is None or status not in WAITING:
        return status
    if request.is_open:
        return "asking"
    if request.standing and not request.used:
        return request.standing.status
    return status
