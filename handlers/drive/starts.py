"""The only place where a phase is started, and so where its approval is spent."""

import json
import re
from dataclasses import replace
from hashlib import sha256

from cards.request import Failure
from handlers.access import forbidding_rule
from handlers.drive.progress import next_look
from handlers.model.status import FINISHED, WAITING, Status
from handlers.model.task import Phase, Task
from handlers.model.team import Team
from handlers.model.work import Earlier, Work
from handlers.steps import Launch, Steps
from handlers.tasks.attempts import note_absent_cache
from handlers.tasks.gates import gate_before, gate_of
from handlers.tasks.policy import Gate
from handlers.tasks.sighting import Sighting, comment_for

_RESULTS_HANDED_ON = 20  # besides those that a phase waits for; all would make a long task slow


def obstacle(team: Team, task: Task, phase: Phase) -> Failure | None:
    """Why the settings would not let this phase start."""
    caller, callee = team.task_agent(task), team.phase_agent(task, phase) or ""
    for named in (callee, caller or callee):  # a misspelt caller would have no rules
        if named not in team.agents:
            return Failure("no_agent", named)
    if rule := forbidding_rule(team, caller, callee):
        return Failure("refused", f"{caller} → {callee} ({rule})")
    return (
        None
        if team.has_gateway or _is_local(team, callee, phase)
        else Failure("no_command", callee)
    )


def _is_local(team: Team, agent: str, phase: Phase) -> bool:
    return bool(phase.lobster or (agent in team.roster.by_id and team.roster.by_id[agent].run))


def disown_if_unapproved(look: Sighting, key: str) -> None:
    """Otherwise writing `completed` into the file would be a way round a gate."""
    if look.task.driven and gate_before(look, key) is Gate.ASK:
        look.set_work(key, Work(Status.FAILED, failure=Failure("stray", look.statuses[key])))


def undo_unapproved_skip(look: Sighting, key: str) -> Steps[None]:
    """And so would writing `skipped`."""
    before = look.run.tracks.get(key)
    if (
        before
        and before.status in WAITING
        and not before.work
        and gate_before(look, key) is Gate.ASK
    ):
        look.set_work(key, Work(Status.PENDING))
    if look.statuses[key] is not Status.SKIPPED:
        yield from look.alert(key, "unskipped")


def fail_the_impossible(look: Sighting) -> Steps[None]:
    """Before the gates, so that nobody is asked to approve what cannot run."""
    for key in filter(look.is_due, look.task.phases):
        if failure := obstacle(look.ctx.team, look.task, look.task.phases[key]):
            retried = look.is_stuck(key) and (yield from _spend_approval(look, key))
            if retried or not look.is_stuck(key):
                work = look.tracks[key].work or Work(Status.FAILED)
                look.set_work(key, replace(work, status=Status.FAILED, failure=failure))
                yield look.log(f"{key} cannot start: {failure.kind} {failure.about}")


def start_the_cleared(look: Sighting) -> Steps[None]:
    if look.run.paused:
        return
    works = (track.work for track in look.tracks.values())
    running = sum(work.status is Status.RUNNING for work in works if work)
    free = (look.task.max_parallel or look.ctx.team.max_parallel) - running
    for key in filter(look.is_due, look.task.phases):
        work = look.tracks[key].work
        if free <= 0:
            break
        if work and work.retry_at and work.retry_at > look.ctx.now:
            look.wake_at.append(work.retry_at)
        elif (yield from _spend_approval(look, key)) or gate_of(look, key) is Gate.NONE:
            yield from _launch(look, key)
            free -= 1


def _spend_approval(look: Sighting, key: str) -> Steps[bool]:
    request = look.requests.get(key)
    if request is None or not request.grants_start:
        return False
    look.requests[key] = replace(request, used=True)
    yield look.requests[key]
    return True


def _launch(look: Sighting, key: str) -> Steps[None]:
    phase, files, now = look.task.phases[key], look.seen.files[key], look.ctx.now
    last = look.tracks[key].work or Work(Status.PENDING)
    number, anew = last.attempts + 1, look.is_stuck(key)
    name = re.sub(r"[^\w-]+", "_", key)[:50]
    work = Work(
        Status.RUNNING,
        number,
        failures=0 if anew else last.failures,
        interruptions=0 if anew else last.interruptions,
        attempt_id=sha256(f"{look.run.id} {key} {number} {now}".encode()).hexdigest()[:20],
        log=f"logs/{name}-{number}-{now.astimezone(look.ctx.voice.zone):%Y%m%d-%H%M%S}.log",
        began=now.replace(microsecond=0),
    )
    look.tracks[key] = replace(note_absent_cache(look.tracks[key], files), told=())
    look.set_work(key, work)
    look.wake_at.append(next_look(work, now))
    yield Launch(
        work.attempt_id,
        look.seen.path,
        key,
        look.agent(key) or "",
        number,
        phase.task or phase.name or key,
        phase.timeout / 1000,
        files.checkpoint_path,
        files.cache_path,
        work.log,
        comment=comment_for(look.tracks[key], look.requests.get(key)) or "",
        earlier=_earlier(look, key),
        values=look.run.values,
        preferences=_preferences(look),
        runner="command" if _is_local(look.ctx.team, look.agent(key) or "", phase) else "agent",
        workflow=phase.lobster,
    )
    yield look.log(f"{key} attempt {number} started on {look.agent(key)}")


def _earlier(look: Sighting, key: str) -> tuple[Earlier, ...]:
    def earlier(other: str) -> Earlier:
        work, status = look.tracks[other].work, look.statuses[other]
        left_one = work.has_checkpoint if work else status is Status.COMPLETED
        checkpoint = look.seen.files[other].checkpoint_path if left_one else None
        return Earlier(other, look.tracks[other].name, status, checkpoint, work.log if work else "")

    finished = [other for other in look.task.order.sequence if look.statuses[other] in FINISHED]
    keys = dict.fromkeys((*finished[-_RESULTS_HANDED_ON:], *look.task.order.needs[key]))
    return tuple(map(earlier, keys))


def _preferences(look: Sighting) -> str:
    chosen = look.policy.preferences.model_dump(mode="json", by_alias=True, exclude_none=True)
    mode = {"unattended": look.policy.unattended, "userPreferences": chosen}
    return json.dumps({**look.seen.preferences_written, **mode})
