"""What came of the bot's own attempts: completion, a retry, or failure for good."""

from dataclasses import replace
from datetime import timedelta
from json import loads

from cards.facts import cause
from cards.request import Failure
from cards.text import last_lines, one_line
from handlers.drive.progress import next_look
from handlers.events import AttemptEnded
from handlers.model.checkpoint import Checkpoint
from handlers.model.run import Redo
from handlers.model.status import FINISHED, Status
from handlers.model.work import NEVER_RAN, Exit, Work
from handlers.state import Context
from handlers.steps import Review, Steps
from handlers.tasks.attempts import check_sharing, reclaim_cache
from handlers.tasks.redo import way_back
from handlers.tasks.sighting import Sighting

_FREE_INTERRUPTIONS = 2  # beyond these, the phase itself may be what brings the machine down


def on_attempt_ended(ctx: Context, event: AttemptEnded) -> Steps[None]:
    """Only noted here: judging it takes the task file, which may be unreadable just now."""
    run, key = ctx.state.run_at(event.launch.path), event.launch.key
    track = run.tracks.get(key) if run else None
    if run and track and track.work and track.work.attempt_id == event.launch.id:
        work = replace(track.work, exit=event.exit, ended=ctx.now.replace(microsecond=0))
        yield replace(run, tracks=run.tracks | {key: replace(track, work=work)})
        yield Review(run.path)


def is_ours(look: Sighting, key: str) -> bool:
    """Once `driver` is taken out of the file, an agent may take over what the bot left undone."""
    track = look.run.tracks.get(key)
    if track is None or track.work is None:
        return False
    kept = (Status.RUNNING, *FINISHED, look.task.phases[key].status)
    return look.task.driven or track.work.status in kept


def follow(look: Sighting, key: str) -> Steps[None]:
    track, name = look.run.tracks[key], look.task.title_of(key)
    look.tracks[key] = track if track.name == name else replace(track, name=name)
    work = track.work
    assert work is not None
    look.statuses[key] = work.status
    if work.exit:
        yield from _judge(look, key, work, work.exit)
    elif work.status is Status.RUNNING:
        _note_steps(look, key, work)


def _note_steps(look: Sighting, key: str, work: Work) -> None:
    cache = look.seen.files[key].cache
    if cache and (steps := (cache.current_step, cache.total_steps)) != work.steps:
        look.set_work(key, replace(work, steps=steps, stepped_at=look.ctx.now))
    look.wake_at.append(next_look(work, look.ctx.now))


def _judge(look: Sighting, key: str, work: Work, exit: Exit) -> Steps[None]:
    checkpoint = Checkpoint.model_validate(loads(exit.checkpoint)) if exit.checkpoint else None
    if checkpoint and not checkpoint.belongs_to(look.task, key):
        checkpoint = None
    # One that another task may have written can still fail this phase, which is the safe error.
    shared = checkpoint is not None and (yield from check_sharing(look, key))
    if checkpoint and shared and checkpoint.verdict is not Status.FAILED:
        checkpoint = None

    work = replace(work, exit=None, steps=None, stepped_at=None)
    if why := _cause(look, key, exit, checkpoint):
        failure = Failure(*why, last_lines(exit.output), work.log if exit.output else "")
        work = _after_failure(look, key, replace(work, failure=failure), exit, checkpoint)
        yield look.log(f"{key} attempt {work.attempts} failed: {' '.join(why)}")
    elif checkpoint and checkpoint.status == Status.SKIPPED and look.task.phases[key].lobster:
        work = replace(work, status=Status.SKIPPED, has_checkpoint=True)  # at one of its own cards
        yield look.log(f"{key} running → skipped")
    else:
        work = replace(work, status=Status.COMPLETED, has_checkpoint=checkpoint is not None)
        look.note_completion(key, work.ended)
        look.checkpoints |= {key: checkpoint} if checkpoint else {}
        yield look.log(f"{key} running → completed")
        yield from reclaim_cache(look, key, exists=exit.left_cache)
    look.set_work(key, work)


def _cause(
    look: Sighting, key: str, exit: Exit, checkpoint: Checkpoint | None
) -> tuple[str, str] | None:
    """The kind of failure and its detail, or None if the phase is complete."""
    voice, verdict = look.ctx.voice, checkpoint and checkpoint.verdict
    if exit.kind == "timeout":
        return "timeout", voice.span(look.task.phases[key].timeout / 1000)
    if (
        checkpoint
        and verdict is Status.FAILED
        and exit.kind in ("done", "exit", "replied", "agent")
    ):
        return "reported", one_line(checkpoint.result.message, 300) or voice.say("unstated")
    if exit.kind in ("done", "replied") and exit.checkpoint_fault:
        return "checkpoint", exit.checkpoint_fault
    # A turn's end says nothing of its work, and nor does a lost word of a command's end.
    by_checkpoint = exit.kind in ("replied", "agent", "interrupted")
    if exit.kind == "done" or (by_checkpoint and verdict is Status.COMPLETED):
        return None
    return exit.kind, one_line(exit.about, 300)


def _after_failure(
    look: Sighting, key: str, work: Work, exit: Exit, checkpoint: Checkpoint | None
) -> Work:
    """A phase set back to pending is due again; if it is critical, that means a new card."""
    if exit.kind == "stopped":
        return replace(work, status=Status.PENDING)
    if exit.kind == "interrupted" and work.interruptions < _FREE_INTERRUPTIONS:
        return replace(work, status=Status.PENDING, interruptions=work.interruptions + 1)
    work = replace(work, failures=work.failures + 1)
    error_type = checkpoint.result.error_type if checkpoint else ""
    allowed = look.task.phases[key].retry_limit
    wait = look.task.error_handling.wait(error_type, work.failures, allowed)
    if wait is None or exit.kind in NEVER_RAN:
        return replace(work, status=Status.FAILED)
    if (named := look.task.error_handling.rollback(error_type)) and (
        back := way_back(look, key, named)
    ):
        why = cause(look.ctx.voice, work.failure) if work.failure else ""
        look.set_back[back] = Redo(work.attempt_id, f"{look.task.title_of(key)}: {why}", "auto")
    retry_at = None if look.tracks[key].critical else look.ctx.now + timedelta(seconds=wait)
    return replace(work, status=Status.PENDING, retry_at=retry_at)
