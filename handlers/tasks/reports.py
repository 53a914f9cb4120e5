"""A task as `/status` shows it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from cards.lists import Pace, TaskReport
from handlers.model.request import Request
from handlers.model.run import Run
from handlers.model.status import WAITING
from handlers.model.task import Task
from handlers.model.work import Work, round_elapsed


def report(run: Run, requests: list[Request], now: datetime) -> TaskReport:
    phases: dict[str, tuple[str, str]] = {
        key: (track.name, track.status) for key, track in run.tracks.items()
    }
    works = ((number, track.work) for number, track in enumerate(run.tracks.values(), 1))
    pace = {number: _pace(work, now) for number, work in works if work and work.began}
    for key, track in run.tracks.items():
        if track.work and track.work.retry_at and track.status in WAITING and not run.ending:
            phases[key] = track.name, "retrying"
    halt = run.ending or ("paused" if run.paused else None)
    whole = _report(run.name, halt, run.unattended, phases, requests, now)
    return replace(whole, pace=pace, task_id=run.task_id)


def report_of_file(
    task: Task, run: Run | None, requests: list[Request], now: datetime
) -> TaskReport:
    if run and run.driven and list(run.tracks) == list(task.phases):
        return report(run, requests, now)  # the file only follows the ledger
    phases = {key: (task.title_of(key), phase.status) for key, phase in task.phases.items()}
    unattended = task.execution_mode == "unattended"
    return _report(task.title, task.ending, unattended, phases, requests, now)


def _report(
    name: str,
    ending: str | None,
    unattended: bool,
    phases: Mapping[str, tuple[str, str]],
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


def _pace(work: Work, now: datetime) -> Pace:
    assert work.began is not None
    if work.ended:
        return Pace((work.ended - work.began).total_seconds(), work.attempts)
    elapsed, _ = round_elapsed((now - work.began).total_seconds())
    stepped = ((work.stepped_at or now) - work.began).total_seconds()
    return Pace(elapsed, work.attempts, work.steps, elapsed - stepped)


def _state(status: str, request: Request | None) -> str:
    """The ledger knows of a decision a moment before the file does."""
    if request is None or status not in WAITING:
        return status
    if request.is_open:
        return status if request.brief.early else "asking"
    if request.standing and not request.used:
        return request.standing.status
    return status
