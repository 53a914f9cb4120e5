"""After the clock was set back, what a run remembers lies in the future, and would hold it up."""

from dataclasses import replace
from datetime import datetime

from handlers.events import TaskSeen
from handlers.model.run import Track
from handlers.model.status import WAITING
from handlers.requests.clock import LONGEST_BLINK
from handlers.tasks.attempts import just_now


def rewound(track: Track, key: str, seen: TaskSeen, now: datetime) -> Track:
    attempt, work = track.attempt, track.work
    if attempt and attempt.began > now:  # and it must not pass for one that has just begun
        track = replace(track, attempt=replace(attempt, began=now - LONGEST_BLINK))
    if work and work.retry_at and work.ended and work.ended > now:
        work = replace(work, ended=now, retry_at=now + (work.retry_at - work.ended))
        track = replace(track, work=work)

    written = seen.files[key].checkpoint_modified if key in seen.files else 0
    far_ahead = written > max(seen.read_at, seen.modified) + LONGEST_BLINK.total_seconds()
    if (far_ahead and track.status in WAITING) or seen.read_at < written <= track.fresh_after:
        track = replace(track, left_over=written)
    if track.fresh_after > seen.read_at:
        track = replace(track, fresh_after=just_now(seen))
    return track
