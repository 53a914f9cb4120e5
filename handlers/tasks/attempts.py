"""Following an agent's attempts at a phase: when it began, and whether its checkpoint counts."""

from dataclasses import replace
from datetime import datetime, timedelta

from handlers.events import PhaseFiles, TaskSeen
from handlers.model.checkpoint import Checkpoint
from handlers.model.run import Attempt, Track, checkpoint_tag
from handlers.model.status import WAITING, Status
from handlers.model.task import Phase
from handlers.steps import Reclaim, Steps
from handlers.tasks.sighting import Sighting

_FILE_CLOCK_LAG = 0.02  # the kernel stamps files from a clock that moves in steps
_STATED_TIME_SLACK = 2.0  # scripts write times in whole seconds
_BEGUN = frozenset({Status.RUNNING, Status.COMPLETED, Status.FAILED})


def follow(look: Sighting, key: str, inherited: bool) -> Steps[bool]:
    """Bring a phase's track up to date. True if the phase has started since the last look."""
    phase, files, old = look.task.phases[key], look.seen.files[key], look.run.tracks.get(key)
    track = old or Track("", Status.PENDING, 0, inherited=inherited)
    track = _with_its_attempt_back(track, phase)
    started = phase.status in _BEGUN and is_new_attempt(track, phase)

    if phase.status in WAITING and (old is None or old.status not in WAITING):
        if (attempt := track.attempt) and attempt.stated_start not in (None, phase.started_at):
            track = replace(track, attempt=replace(attempt, lost_with=track.fresh_after))
        track = replace(track, inherited=False, told=(), fresh_after=just_now(look.seen))
    elif started:
        track = _begin(look, track, phase, witnessed=old is not None)
    if phase.status is not Status.COMPLETED:
        track = note_absent_cache(track, files)
    name = look.task.title_of(key)
    if (track.name, track.status, track.work) != (name, phase.status, None):
        track = replace(track, name=name, status=phase.status, work=None)
    look.tracks[key] = track

    if old and old.status is not phase.status:
        yield look.log(f"{key} {old.status} → {phase.status}")
        if phase.status is Status.FAILED:
            yield from look.alert(key, "phase_failed", cause=look.ctx.voice.say("unstated"))
        if phase.status is Status.COMPLETED:
            look.note_completion(key, look.ctx.now)
            yield from reclaim_cache(look, key, files.cache_exists)
    return started and not inherited


def note_absent_cache(track: Track, files: PhaseFiles) -> Track:
    known = files.cache_exists or track.absent_cache == files.cache_path
    return track if known else replace(track, absent_cache=files.cache_path)


def reclaim_cache(look: Sighting, key: str, exists: bool) -> Steps[None]:
    path = look.seen.files[key].cache_path
    if exists and look.tracks[key].absent_cache == path:
        yield Reclaim(look.seen.path, path, look.ctx.now)


def check_sharing(look: Sighting, key: str) -> Steps[bool]:
    path = look.seen.files[key].checkpoint_path
    if shared := look.ctx.state.other_run_has(checkpoint_tag(path), look.seen.path):
        yield from look.alert(key, "shared", path=path)
    return shared


def check_running(look: Sighting, key: str) -> Steps[None]:
    """Complete a running phase by its checkpoint, or report it."""
    phase, files, attempt = look.task.phases[key], look.seen.files[key], look.tracks[key].attempt
    assert attempt is not None
    if files.outside:
        yield from look.alert(key, "outside", path=files.checkpoint_path)
    else:
        yield from check_sharing(look, key)

    checkpoint = _own_checkpoint(look, key, files, attempt)
    if checkpoint and checkpoint.verdict is Status.COMPLETED:
        look.statuses[key] = Status.COMPLETED
    elif checkpoint and checkpoint.verdict is Status.FAILED:
        cause = checkpoint.result.message or look.ctx.voice.say("unstated")
        yield from look.alert(key, "phase_failed", cause=cause)
    elif phase.timeout and "overdue" not in look.tracks[key].told:
        overdue_at = attempt.began + timedelta(milliseconds=phase.timeout)
        if look.ctx.now < overdue_at:
            look.wake_at.append(overdue_at)
        else:
            yield from look.alert(key, "overdue", span=look.ctx.voice.span(phase.timeout / 1000))


def just_now(seen: TaskSeen) -> float:
    return max(min(seen.modified, seen.read_at), seen.read_at - _FILE_CLOCK_LAG)


def is_new_attempt(track: Track, phase: Phase) -> bool:
    attempt = track.attempt
    if attempt is None or track.status not in _BEGUN:
        return True
    if phase.status is not Status.RUNNING:
        return False
    if track.status is Status.FAILED or phase.retries > attempt.retries:
        return True
    if attempt.stated_start is None or phase.started_at is None:
        return track.status is Status.COMPLETED and phase.started_at is not None
    return phase.started_at.timestamp() > attempt.stated_start.timestamp() + _STATED_TIME_SLACK


def _with_its_attempt_back(track: Track, phase: Phase) -> Track:
    """A start time that vanished and is back is the good copy of the file, and no second start."""
    attempt = track.attempt
    if attempt is None or attempt.lost_with is None or phase.status not in _BEGUN:
        return track
    if phase.started_at != attempt.stated_start or phase.retries > attempt.retries:
        return track
    found = replace(attempt, lost_with=None)
    return replace(track, status=phase.status, attempt=found, fresh_after=attempt.lost_with)


def _begin(look: Sighting, track: Track, phase: Phase, witnessed: bool) -> Track:
    modified = min(look.seen.modified, look.seen.read_at)
    stated = _timestamp(look, phase.started_at)
    # Models write times in the wrong zone, and no attempt began after the file that tells of it.
    start = modified if stated is None else min(stated, modified)
    fresh_after = track.fresh_after
    if stated is not None or not witnessed:
        fresh_after = max(fresh_after, start - _STATED_TIME_SLACK)
    if witnessed and track.status not in WAITING:  # a retry, with no wait in between
        fresh_after = max(fresh_after, modified - _FILE_CLOCK_LAG)
    began = look.ctx.now - timedelta(seconds=look.seen.read_at - (modified if witnessed else start))
    attempt = Attempt(phase.retries, phase.started_at, began, modified)
    inherited = track.inherited and not witnessed
    return replace(track, attempt=attempt, fresh_after=fresh_after, inherited=inherited, told=())


def _own_checkpoint(
    look: Sighting, key: str, files: PhaseFiles, attempt: Attempt
) -> Checkpoint | None:
    track, checkpoint = look.tracks[key], files.checkpoint
    if checkpoint is None or "shared" in track.told or not checkpoint.belongs_to(look.task, key):
        return None
    if not track.is_fresh(files.checkpoint_modified):
        return None
    # Copying a folder renews its files' times, but not the times written in them.
    finished, started = (
        _timestamp(look, t) for t in (checkpoint.completed_at, attempt.stated_start)
    )
    was_there = files.checkpoint_modified <= attempt.seen_in + _STATED_TIME_SLACK
    if track.inherited and was_there and finished and started:
        return checkpoint if finished >= started - _STATED_TIME_SLACK else None
    return checkpoint


def _timestamp(look: Sighting, stated: datetime | None) -> float | None:
    if stated is None:
        return None
    return stated.replace(tzinfo=stated.tzinfo or look.ctx.voice.zone).timestamp()
