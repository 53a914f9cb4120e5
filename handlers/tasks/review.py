"""A task file was read: compare it with the ledger, and put right whichever is behind."""

from dataclasses import replace

from cards.notices import task_ended, task_found
from cards.request import Ending
from handlers.destinations import places_for
from handlers.drive import outcomes, starts
from handlers.drive.endings import wind_up
from handlers.drive.progress import show_progress
from handlers.events import TaskSeen
from handlers.model.plan import plan_key
from handlers.model.run import SPENT_TAG, Run, agent_tag, checkpoint_tag, plan_tag, room_tag
from handlers.model.status import FINISHED, WAITING, Status
from handlers.requests.deciding import withdraw
from handlers.state import Context
from handlers.steps import Steps
from handlers.tasks import attempts, copies, gates, redo
from handlers.tasks.branches import follow_order
from handlers.tasks.fallback import follow_fallback
from handlers.tasks.mirror import edits_for
from handlers.tasks.night import follow_night
from handlers.tasks.policy import Gate, Policy
from handlers.tasks.rewinding import rewound
from handlers.tasks.runs import Found, current_run
from handlers.tasks.sighting import Sighting
from handlers.tasks.trouble import forget_trouble
from handlers.tasks.waking import let_the_agent_know


def on_task_seen(ctx: Context, seen: TaskSeen) -> Steps[None]:
    task = seen.task
    if task.plan and task.stated_ending == "completed" and not ctx.state.run_at(seen.path):
        return  # forgotten, or from before our time
    found = yield from current_run(ctx, seen)
    run = follow_fallback(found.run, task, found.requests)
    run = replace(run, name=task.title, agent=ctx.team.task_agent(task), driven=task.driven)
    if not task.driven:
        run = replace(run, paused=False, stopped=False)
    tracks = (run.set_aside | run.tracks).items()
    run = replace(run, tracks={key: rewound(track, key, seen, ctx.now) for key, track in tracks})
    ending = "stopped" if run.stopped else None if run.reopened else task.stated_ending
    look = Sighting(
        ctx,
        seen,
        task,
        run,
        Policy.of(ctx, seen, run),
        ended=ending is not None,
        statuses={key: phase.status for key, phase in task.phases.items()},
        requests={request.phase_key: request for request in found.requests},
    )

    # First what has happened, for all phases, since each gate depends on the phases before it.
    yield from _follow_phases(look, found)
    yield from redo.follow_send_backs(look)
    follow_order(look)
    if not look.ended and task.phases and FINISHED.issuperset(look.statuses.values()):
        ending, look.ended = "completed", True
    yield from _go_on(look)
    redo.forget_the_redone(look)
    night = yield from follow_night(look)

    fell_back = bool(run.fallback and not run.fallback.over and not found.run.unattended)
    wakes = run.wakes if task.driven else (yield from let_the_agent_know(look, fell_back))
    yield from _news(look, ending, found.first_sight)
    run = replace(
        run,
        tracks=look.tracks,
        set_aside={k: t for k, t in run.tracks.items() if k not in task.phases and t.is_done_by_us},
        ending=ending,
        ending_told=ending or (None if _resumes(run) else run.ending_told),
        unattended=look.policy.unattended,
        offer_wanted=False,
        wakes=wakes,
        night=night,
        due_at=min(look.wake_at, default=None),
        tags=_tags(look),
    )
    run = yield from wind_up(ctx, look.run, run)
    yield run
    yield from show_progress(ctx, run, list(look.requests.values()))

    yield from forget_trouble(ctx, seen.path, "unreadable")
    edits = [] if _is_history(look) else edits_for(look, found.requests)
    yield from edits or forget_trouble(ctx, seen.path, "unwritable")


def _follow_phases(look: Sighting, found: Found) -> Steps[None]:
    for key, phase in look.task.phases.items():
        if outcomes.is_ours(look, key):
            yield from outcomes.follow(look, key)
        elif redo.is_not_yet_redone(look, key):
            look.tracks[key], look.statuses[key] = look.run.tracks[key], Status.PENDING
        elif copies.is_older_than_its_start(look, key):
            look.tracks[key] = look.run.tracks[key]
            look.statuses[key] = look.tracks[key].status
        elif (yield from attempts.follow(look, key, key in found.inherited)):
            look.started.add(key)
            copies.note_whether_informed(look, key)
            starts.disown_if_unapproved(look, key)
        if gates.stays_skipped(look, key):
            look.skip(key)
        elif phase.status is Status.SKIPPED and look.task.driven:
            yield from starts.undo_unapproved_skip(look, key)
        elif phase.status is Status.RUNNING and not (look.ended or look.tracks[key].work):
            yield from attempts.check_running(look, key)


def _go_on(look: Sighting) -> Steps[None]:
    if look.task.driven:
        yield from starts.fail_the_impossible(look)
    for key in look.task.phases:
        yield from gates.guard(look, key)
    for key, request in look.requests.items():
        if key not in look.task.phases and request.is_open:
            yield from withdraw(look.ctx, request, Ending.DROPPED)
    if look.run.offer_wanted:
        yield from gates.ask_ahead(look, gates.critical_ahead(look))
    if look.task.driven:
        yield from starts.start_the_cleared(look)


def _resumes(run: Run) -> bool:
    """Otherwise a completed task that goes on is a stale copy, and its end is no news."""
    return run.reopened or run.ending_told != "completed"


def _is_history(look: Sighting) -> bool:
    """A task that had ended before the bot met it is left exactly as it is."""
    if look.requests or not (look.task.stated_ending and look.ended):
        return False
    return all(
        t.work is None and (t.inherited or t.status in WAITING) for t in look.tracks.values()
    )


def _news(look: Sighting, ending: str | None, first_sight: bool) -> Steps[None]:
    ctx, task, run = look.ctx, look.task, look.run
    if first_sight and not ending and task.phases:
        yield look.log(f"watching {run.name}")
        alerted = any("bypassed" in track.told for track in look.tracks.values())
        if not (task.driven or alerted or _will_ask(look)):
            card = task_found(ctx.voice, run.name, len(task.phases), run.id)
            yield from look.tell(run.agent, card)
    elif not first_sight and ending and ending != run.ending_told:
        statuses = list(look.statuses.values())
        completed, skipped = statuses.count(Status.COMPLETED), statuses.count(Status.SKIPPED)
        yield look.log(f"task {ending}")
        yield from look.tell(run.agent, task_ended(ctx.voice, run.name, ending, completed, skipped))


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
    if look.task.plan and look.task.stated_ending == "completed" and look.ended:
        tags.add(SPENT_TAG)
    for place in (p for agent in agents for p in places_for(look.ctx, agent, run.agent)):
        tags.add(room_tag(place.room))
    if not look.ended:
        tags.update(checkpoint_tag(files.checkpoint_path) for files in look.seen.files.values())
    if look.task.plan and not look.ended:
        tags.add(plan_tag(plan_key(look.task.plan, run.values)))
    return tuple(sorted(tags))
