"""Whether a task file continues the run that the ledger knows, or begins a new one."""

from dataclasses import dataclass, replace
from datetime import timedelta
from hashlib import sha256

from cards.request import Ending
from handlers.drive.endings import abandon
from handlers.events import FileTrouble, TaskGone, TaskSeen
from handlers.model.request import DAY, Request
from handlers.model.run import Run, checkpoint_tag
from handlers.model.status import FINISHED, WAITING, Status
from handlers.model.task import Task
from handlers.requests.deciding import withdraw
from handlers.state import Context
from handlers.steps import Steps
from handlers.tasks.trouble import forget_trouble, on_file_trouble

# A reset this soon after a skip may be no reset, but a rival writing back an older copy.
_JUST_SKIPPED = timedelta(minutes=10)


@dataclass(frozen=True)
class Found:
    run: Run
    requests: list[Request]
    first_sight: bool = False
    inherited: frozenset[str] = frozenset()  # the phases that began before our watch


def current_run(ctx: Context, seen: TaskSeen) -> Steps[Found]:
    old, task = ctx.state.run_at(seen.path), seen.task
    requests = ctx.state.requests_of(old.id) if old else []
    same = old if old and old.task_id == task.task_id else None
    reopened = bool(same and _reopens(same, task))
    if same and not _starts_afresh(same, task, requests):
        return Found(replace(same, gone=False, reopened=reopened), requests)

    yield from close_requests(ctx, requests)
    if old:
        yield from abandon(ctx, old)
    run = replace(
        new_run(ctx, seen.path, task, after=old),
        reopened=reopened,
        paused=bool(same and same.paused),  # no rewrite of the file takes back a person's halt
        stopped=bool(same and same.stopped),
        stale=seen.read_at - seen.modified > DAY,
        wary_of=tuple(r.phase_key for r in requests if same and _just_skipped(ctx, r)),
    )
    if old and old.fallback and not old.fallback.over:
        run = replace(run, fallback=replace(old.fallback, over=True))
    begun = (key for key, phase in task.phases.items() if phase.status not in WAITING)
    # In a reset that we watched, only what is still finished was done before this run.
    watched = same is not None and not same.gone
    inherited = (key for key in begun if not watched or task.phases[key].status in FINISHED)
    return Found(run, [], first_sight=True, inherited=frozenset(inherited))


def new_run(ctx: Context, path: str, task: Task, after: Run | None = None) -> Run:
    run_id = sha256(f"{path} {ctx.now} {after and after.id}".encode()).hexdigest()[:20]
    return Run(run_id, path, task.task_id, began=ctx.now, values=task.values)


def close_requests(ctx: Context, requests: list[Request]) -> Steps[None]:
    for request in requests:
        if request.is_open:
            yield from withdraw(ctx, request, Ending.TASK_OVER)


def on_task_gone(ctx: Context, event: TaskGone) -> Steps[None]:
    run = ctx.state.run_at(event.path)
    if event.mangled and run and not (run.gone or run.ending):  # a slip with jq, most likely
        yield from on_file_trouble(ctx, FileTrouble(event.path, "unreadable", event.mangled))
        return
    yield from forget_trouble(ctx, event.path, "unreadable")
    if run and not run.gone:
        yield from close_requests(ctx, ctx.state.requests_of(run.id))
        yield from abandon(ctx, run)
        tags = tuple(tag for tag in run.tags if not tag.startswith(checkpoint_tag("")))
        yield replace(run, gone=True, due_at=None, tags=tags)


def _starts_afresh(run: Run, task: Task, requests: list[Request]) -> bool:
    """Resuming a failed task is no reset, and neither is adding a phase to a completed one."""
    if run.gone:  # the same file come back, or a fresh one under the same name?
        ours = {request.id for request in requests}
        starts = {track.work.began for track in run.tracks.values() if track.work} - {None}
        phases = task.phases.values()
        return not any(phase.claim("id") in ours or phase.started_at in starts for phase in phases)
    set_back = any(
        phase.status in WAITING and key in run.tracks and run.tracks[key].status in FINISHED
        for key, phase in task.phases.items()
    )
    return run.ending is not None and set_back and not _is_stale_copy(run, task, requests)


def _reopens(run: Run, task: Task) -> bool:
    """There is work again, under the `status` that we wrote when there was none."""
    if run.reopened:  # and our edit of the status is not in the file yet
        return task.stated_ending is not None
    return task.stated_ending == run.ending == "completed" and any(
        phase.status in WAITING and (key not in run.tracks or run.tracks[key].status in FINISHED)
        for key, phase in task.phases.items()
    )


def _just_skipped(ctx: Context, request: Request) -> bool:
    return request.turned_down and ctx.now - request.outcome.at < _JUST_SKIPPED


def _is_stale_copy(run: Run, task: Task, requests: list[Request]) -> bool:
    """A rival wrote back what it had read before the end. Nobody would reset a task to this."""
    decided = {request.id for request in requests if request.decision}
    for key, phase in task.phases.items():
        if phase.claim("status") == "pending" and phase.claim("id") in decided:
            return True
        attempt = run.tracks[key].attempt if key in run.tracks else None
        same_start = attempt and phase.started_at and attempt.stated_start == phase.started_at
        if phase.status is Status.RUNNING and (same_start or run.driven):
            return True
    return False
