"""Whether a task file continues the run that the ledger knows, or begins a new one."""

from dataclasses import replace
from hashlib import sha256

from cards.notices import file_trouble
from cards.request import Ending
from handlers.destinations import tell
from handlers.events import FileTrouble, TaskGone, TaskSeen
from handlers.model.request import DAY, Request
from handlers.model.run import Run, checkpoint_tag
from handlers.model.task import FINISHED, WAITING, Status, Task
from handlers.requests.deciding import withdraw
from handlers.state import Context
from handlers.steps import Remember, Steps


def current_run(ctx: Context, seen: TaskSeen) -> Steps[tuple[Run, list[Request] | None]]:
    """The run and its requests so far; None in their place if this is its first sight."""
    old, task = ctx.state.run_at(seen.path), seen.task
    requests = ctx.state.requests_of(old.id) if old else []
    if old and _continues(old, task, requests):
        return replace(old, gone=False), requests

    yield from close_requests(ctx, requests)
    run_id = sha256(f"{seen.path} {ctx.now} {old and old.id}".encode()).hexdigest()[:20]
    run = Run(run_id, seen.path, task.task_id, stale=seen.read_at - seen.modified > DAY)
    if old and old.fallback:
        run = replace(run, fallback=replace(old.fallback, over=True))
    return replace(run, reopened=bool(old and _reset_under_its_ending(old, task))), None


def close_requests(ctx: Context, requests: list[Request]) -> Steps[None]:
    for request in requests:
        if request.is_open:
            yield from withdraw(ctx, request, Ending.TASK_OVER)


def on_task_gone(ctx: Context, event: TaskGone) -> Steps[None]:
    yield from forget_trouble(ctx, event.path, "unreadable")
    if (run := ctx.state.run_at(event.path)) and not run.gone:
        yield from close_requests(ctx, ctx.state.requests_of(run.id))
        tags = tuple(tag for tag in run.tags if not tag.startswith(checkpoint_tag("")))
        yield replace(run, gone=True, due_at=None, tags=tags)


def on_file_trouble(ctx: Context, event: FileTrouble) -> Steps[None]:
    mark = f"{event.kind} {event.path}"
    if ctx.state.recall(mark) is None:
        run = ctx.state.run_at(event.path)
        card = file_trouble(ctx.voice, event.kind, event.path, event.cause)
        yield from tell(ctx, run.agent if run else ctx.team.roster.default, None, card)
    yield Remember(mark)


def forget_trouble(ctx: Context, path: str, kind: str) -> Steps[None]:
    if ctx.state.recall(f"{kind} {path}") is not None:
        yield Remember(f"{kind} {path}", None)


def _continues(run: Run, task: Task, requests: list[Request]) -> bool:
    if run.task_id != task.task_id:
        return False
    if run.gone:  # the same file come back, or a fresh one under the same name?
        ours = {request.id for request in requests}
        return any(phase.claim("id") in ours for phase in task.phases.values())
    if run.ending is None:
        return True
    if task.ending:
        return not _reset_under_its_ending(run, task)
    return run.ending == "completed" and _is_stale_copy(run, task, requests)


def _reset_under_its_ending(run: Run, task: Task) -> bool:
    """Phases were set back, but the `status: completed` that we wrote was left."""
    return (
        run.task_id == task.task_id
        and run.ending == task.stated_ending == "completed"
        and any(
            phase.status in WAITING and key in run.tracks and run.tracks[key].status in FINISHED
            for key, phase in task.phases.items()
        )
    )


def _is_stale_copy(run: Run, task: Task, requests: list[Request]) -> bool:
    """A rival wrote back what it had read before the end. Nobody would reset a task to this."""
    decided = {request.id for request in requests if request.decision}
    for key, phase in task.phases.items():
        if phase.claim("status") == "pending" and phase.claim("id") in decided:
            return True
        attempt = run.tracks[key].attempt if key in run.tracks else None
        same_start = attempt and phase.started_at and attempt.stated_start == phase.started_at
        if phase.status is Status.RUNNING and same_start:
            return True
    return False
