"""Telling an older copy of the file from an agent's own word on a phase that it has begun."""

from dataclasses import replace

from handlers.model.status import WAITING, Status
from handlers.tasks.attempts import is_new_attempt
from handlers.tasks.redo import has_feedback
from handlers.tasks.sighting import Sighting


def note_whether_informed(look: Sighting, key: str) -> None:
    """An agent whose start shows our last word reads the file afresh, and would not lose it."""
    track, request, phase = look.tracks[key], look.requests.get(key), look.task.phases[key]
    approved = request and (phase.claim("id"), phase.claim("status")) == (request.id, "approved")
    informed = _knows_of(look, key, track.redo.id) if track.redo else bool(approved)
    assert track.attempt is not None
    look.tracks[key] = replace(track, attempt=replace(track.attempt, informed=informed))


def is_older_than_its_start(look: Sighting, key: str) -> bool:
    track, request, phase = look.run.tracks.get(key), look.requests.get(key), look.task.phases[key]
    if look.task.driven or not (track and track.attempt and track.attempt.informed):
        return False
    if track.status not in (Status.RUNNING, Status.COMPLETED):
        return False
    if phase.status in WAITING and request and request.used:
        undecided = (phase.claim("id"), phase.claim("status")) == (request.id, "pending")
        if undecided and request.content == look.content(key):
            return True
    if track.redo is None or _knows_of(look, key, track.redo.id) or is_new_attempt(track, phase):
        return False
    is_redone = track.is_fresh(look.seen.files[key].checkpoint_modified)
    return phase.status is Status.COMPLETED and not is_redone


def _knows_of(look: Sighting, key: str, redo_id: str) -> bool:
    claims = ((phase.claim("id"), phase.claim("status")) for phase in look.task.phases.values())
    return has_feedback(look.task.phases[key], redo_id) or (redo_id, "sent_back") in claims
