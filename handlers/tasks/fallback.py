"""The unattended spell that silence begins and a person's decision ends."""

from dataclasses import replace

from handlers.model.request import Request
from handlers.model.run import Fallback, Run
from handlers.model.task import Task
from handlers.steps import Edit


def follow_fallback(run: Run, task: Task, requests: list[Request]) -> Run:
    fallback = run.fallback
    began = max((r.fell_back_at for r in requests if r.fell_back_at), default=None)
    if began and began != run.last_fallback_at:
        earlier = fallback.earlier_mode if fallback else task.execution_mode
        fallback = Fallback(began, earlier)

    answers = [r.decision.at for r in requests if r.decision and r.decision.approver]
    if fallback and any(at >= fallback.since for at in answers):
        fallback = replace(fallback, over=True)

    if fallback and task.execution_mode == "unattended":
        chosen = fallback.earlier_mode == "unattended"
        fallback = None if chosen else replace(fallback, written=True)
    elif fallback and (fallback.over or fallback.written):
        fallback = None  # the earlier mode is back, by our hand or another's

    # Whoever answers has not abandoned the task.
    return replace(run, fallback=fallback, last_fallback_at=began, stale=run.stale and not answers)


def mode_edits(run: Run, task: Task) -> list[Edit]:
    """`parallel` also gives the order of the phases, so that word stays."""
    if run.fallback is None or task.execution_mode == "parallel":
        return []
    wanted = run.fallback.earlier_mode if run.fallback.over else "unattended"
    return [] if wanted == task.execution_mode else [Edit(("executionMode",), wanted)]
