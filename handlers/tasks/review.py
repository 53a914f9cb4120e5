"""A task file was read: compare it with the ledger, and put right whichever is behind."""

from dataclasses import replace

from cards.notices import task_ended, task_found
from cards.request import Ending
from handlers.destinations import places_for, tell
from handlers.events import TaskSeen
from handlers.model.run import Run, agent_tag, checkpoint_tag, room_tag
from handlers.model.status import WAITING, Status
from handlers.requests.deciding import withdraw
from handlers.state import Context
from handlers.steps import Steps
from handlers.tasks import attempts, gates
from handlers.tasks.fallback import follow_fallback
from handlers.tasks.mirror import edits_for
from handlers.tasks.policy import Gate, Policy
from handlers.tasks.runs import current_run
from handlers.tasks.sighting import Sighting
from handlers.tasks.trouble import forget_trouble


def on_task_seen(ctx: Context, seen: TaskSeen) -> Steps[None]:
    task = seen.task
    found = yield from current_run(ctx, seen)
    requests, first_sight = found.requests, found.first_sight
    run = follow_fallback(found.run, task, requests)
    run = replace(run, name=task.title, agent=ctx.team.task_agent(task))
    ending = None if run.reopened else task.ending
    look = Sighting(
        ctx,
        seen,
        run,
        Policy.of(ctx.team, task, run),
        ended=ending is not None,
        tracks={},
        statuses={key: phase.status for key, phase in task.phases.items()},
        requests={request.phase_key: request for request in requests},
    )

    # First what has happened, for all phases, since each gate depends on the phases before it.
    started, deadlines = set(), []
    for key, phase in task.phases.items():
        if (yield from attempts.follow(look, key, key in found.inherited)):
            started.add(key)
        if gates.stays_skipped(look, key):
            look.statuses[key] = Status.SKIPPED
        elif phase.status is Status.RUNNING and not look.ended:
            deadlines.append((yield from attempts.check_running(look, key)))
    for key in task.phases:
        yield from gates.guard(look, key, key in started)
    for key, request in look.requests.items():
        if key not in task.phases and request.is_open:
            yield from withdraw(ctx, request, Ending.DROPPED)

    yield from _news(look, ending, first_sight)
    yield replace(
        run,
        tracks=look.tracks,
        ending=ending,
        ending_told=ending or (None if _resumes(run) else run.ending_told),
        unattended=look.policy.unattended,
        due_at=min(filter(None, deadlines), default=None),
        tags=_tags(look),
    )

    yield from forget_trouble(ctx, seen.path, "unreadable")
    edits = [] if _is_history(look) else edits_for(look, requests)
    yield from edits or forget_trouble(ctx, seen.path, "unwritable")


def _resumes(run: Run) -> bool:
    """Otherwise a completed task that goes on is a stale copy, and its end is no news."""
    return run.reopened or run.ending_told != "completed"


def _is_history(look: Sighting) -> bool:
    """A task that had ended before the bot met it is left exactly as it is."""
    untouched = all(t.inherited or t.status in WAITING for t in look.tracks.values())
    return bool(look.task.stated_ending and look.ended and untouched and not look.requests)


def _news(look: Sighting, ending: str | None, first_sight: bool) -> Steps[None]:
    ctx, task, run = look.ctx, look.task, look.run
    if first_sight and not ending and task.phases:
        yield look.log(f"watching {run.name}")
        if not _will_ask(look) and not any("bypassed" in t.told for t in look.tracks.values()):
            card = task_found(ctx.voice, run.name, len(task.phases), run.id)
            yield from tell(ctx, run.agent, run.agent, card)
    elif not first_sight and ending and ending != run.ending_told:
        statuses = list(look.statuses.values())
        completed, skipped = statuses.count(Status.COMPLETED), statuses.count(Status.SKIPPED)
        yield look.log(f"task {ending}")
        card = task_ended(ctx.voice, run.name, ending, completed, skipped)
        yield from tell(ctx, run.agent, run.agent, card)


def _will_ask(look: Sighting) -> bool:
    return any(
        look.policy.gate(phase, look.tracks[key].critical) is Gate.ASK
        for key, phase in look.task.phases.items()
        if phase.status in WAITING
    )


def _tags(look: Sighting) -> tuple[str, ...]:
    run = look.run
    agents = {run.agent, *map(look.agent, look.task.phases)}
    tags = {agent_tag(agent) for agent in agents}
    for place in (p for agent in agents for p in places_for(look.ctx, agent, run.agent)):
        tags.add(room_tag(place.room))
    if not look.ended:
        tags.update(checkpoint_tag(files.checkpoint_path) for files in look.seen.files.values())
    return tuple(sorted(tags))
