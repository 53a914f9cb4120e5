"""What follows when a driven task ends, or loses a phase that is running."""

from dataclasses import replace

from cards.card import note
from cards.steering import push_failed
from cards.text import last_lines
from handlers.destinations import tell
from handlers.drive.progress import show_progress
from handlers.events import Synced
from handlers.model.run import Run
from handlers.model.status import FINISHED, Status
from handlers.state import Context
from handlers.steps import Abort, Log, ReadPlan, Steps, Sync


def wind_up(ctx: Context, before: Run, run: Run) -> Steps[Run]:
    """A command that marks its own task completed is let finish. Any other end cuts it short."""
    under_way = run.attempts_under_way
    cut_short = run.ending in ("stopped", "failed") and run.ending != before.ending
    for key, attempt in before.attempts_under_way.items():
        if cut_short or key not in run.tracks:
            yield Abort(attempt)
    if ctx.team.syncs and _is_all_done(run) and not run.synced:
        yield Sync(run.id, run.name)
        run = replace(run, synced=True)
    if run.gives_way and run.blocks and not under_way:
        yield ReadPlan(run.blocks)
        run = replace(run, blocks=None, gives_way=False)
    return replace(run, synced=False) if run.reopened else run


def abandon(ctx: Context, run: Run) -> Steps[None]:
    """Its file has gone, or holds another run."""
    yield from map(Abort, run.attempts_under_way.values())
    idle = {k: replace(run.tracks[k], status=Status.PENDING) for k in run.attempts_under_way}
    last_seen = replace(run, ending=run.ending or "stopped", tracks=run.tracks | idle)
    yield from show_progress(ctx, last_seen, [])


def on_synced(ctx: Context, event: Synced) -> Steps[None]:
    sync, run = event.sync, ctx.state.run(event.sync.run_id)
    agent = run.agent if run else ctx.team.roster.default
    if event.problem:
        card = push_failed(ctx.voice, sync.task, sync.run_id, last_lines(event.problem))
        yield from tell(
            ctx, agent, agent, replace(card, silent=bool(run and run.is_night(ctx.now)))
        )
    elif sync.again:
        yield from tell(ctx, agent, agent, note(ctx.voice.say("sync.done", task=sync.task)))
    if run:
        yield Log(run.path, "monitor", ctx.now, "push failed" if event.problem else "pushed")


def _is_all_done(run: Run) -> bool:
    """A task that was complete when the bot met it has nothing of ours to push."""
    tracks = run.tracks.values()
    if not (run.driven and run.ending == "completed"):
        return False
    return any(t.is_done_by_us for t in tracks) and all(t.status in FINISHED for t in tracks)
