"""What an agent that waits at a gate, with `phasegate wait`, is told."""

from dataclasses import dataclass
from typing import Literal, cast

from handlers.model.request import Decision
from handlers.model.run import Run
from handlers.model.status import WAITING
from handlers.model.values import fold
from handlers.state import Context
from handlers.tasks.sighting import comment_for

Clearance = Literal["pending", "approved", "skipped", "sent_back", "withdrawn", "begun"]


@dataclass(frozen=True)
class Word:
    key: str
    status: Clearance
    version: str  # of the run and the phase's content; a waiter brings it back with each call
    decision: Decision | None
    comment: str | None


def word_for_waiter(ctx: Context, run: Run, key: str, known: str) -> Word:
    """Whoever began to wait for other work must not be let loose by this one's approval."""
    request = next((r for r in reversed(ctx.state.requests_of(run.id)) if r.phase_key == key), None)
    version = f"{run.id}:{request.content if request and not request.withdrawal else ''}"
    status = clearance(run, key) if version.startswith(known) else "withdrawn"
    decision = request.standing if request and status not in ("pending", "withdrawn") else None
    said = decision.comment if decision else None
    comment = comment_for(run.tracks[key], request) if status == "approved" else said
    return Word(key, status, version, decision, comment)


def phase_named(run: Run, name: str) -> str | None:
    """By its key or, if that leaves no doubt, by its name."""
    alike = [key for key, track in run.tracks.items() if fold(name) in map(fold, (key, track.name))]
    return name if name in run.tracks else alike[0] if len(alike) == 1 else None


def clearance(run: Run, key: str) -> Clearance:
    track = run.tracks.get(key)
    if track is None or run.gone:
        return "withdrawn"
    if track.clearance:
        return cast(Clearance, track.clearance)
    if track.status not in WAITING:
        return "begun"
    return "withdrawn" if run.ending else "pending"
