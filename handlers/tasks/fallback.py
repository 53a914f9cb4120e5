"""The unattended spell that silence begins and a person's decision ends."""

from dataclasses import replace

from handlers.model.request import Request
from handlers.model.run import Fallback, Run
from handlers.model.task import Task
from handlers.steps import Edit


def follow_fallback(run: Run, task: Task, requests: list[Request]) -> Run:
    fallback, unattended = run.fallback, task.execution_mode == "unattended"
    falls = ((r.last_decision_before_fallback, r.fell_back_at) for r in requests if r.fell_back_at)
    last_before, began = max(falls, default=(0, None))
    if began and (fallback is None or began != fallback.since):
        earlier = fallback.earlier_mode if fallback and unattended else task.execution_mode
        fallback = Fallback(began, earlier)

    answers = [r.decision.number for r in requests if r.decision and r.decision.approver]
    if fallback:
        answered = any(number > last_before for number in answers)
        changed_back = fallback.written and not unattended
        over = fallback.over or answered or changed_back
        fallback = replace(fallback, written=fallback.written or unattended, over=over)

    # Whoever answers has not abandoned the task.
    return replace(run, fallback=fallback, stale=run.stale and not answers)


def mode_of(run: Run, task: Task) -> str | None:
    if run.fallback and not run.fallback.over:
        return "unattended"
    if run.choice:
        return run.choice.mode
    if run.fallback is None:
        return task.execution_mode
    return run.fallback.earlier_mode if task.execution_mode == "unattended" else task.execution_mode


def mode_edits(run: Run, task: Task) -> list[Edit]:
    """`parallel` also gives the order of the phases, so that word stays."""
    mode = mode_of(run, task)
    return [] if task.execution_mode in (mode, "parallel") else [Edit(("executionMode",), mode)]
