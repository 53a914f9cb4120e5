"""Gathering what an approver should know about a phase."""

import json

from cards.request import Brief, Caution, Ending
from cards.text import one_line
from handlers.model.request import Request
from handlers.model.status import FINISHED, WAITING, Status
from handlers.tasks.sighting import Sighting

_LONGEST_WORK = 500


def upstream_cautions(look: Sighting, key: str) -> list[Caution]:
    """What was turned down before this phase. Any of these makes it critical."""
    listed = look.task.phases[key].dependencies is not None
    cautions = []
    for need in look.task.waits_for[key]:
        if look.statuses[need] is Status.SKIPPED:
            if _was_refused(look, need):
                cautions.append(Caution("refused_before", look.task.title_of(need)))
            elif listed:
                cautions.append(Caution("skipped_dependency", look.task.title_of(need)))
    return cautions[:3]


def brief_of(look: Sighting, key: str, earlier: Request | None) -> Brief:
    task, phase = look.task, look.task.phases[key]
    cautions = upstream_cautions(look, key)
    if earlier and earlier.used:
        cautions.append(Caution("again"))
    elif earlier and earlier.content != look.content(key):
        cautions.append(Caution("changed"))
    if earlier and earlier.decision and earlier.turned_down:
        said = filter(None, (earlier.decision.by, earlier.decision.comment))
        cautions.append(Caution("turned_down", one_line(" — ".join(said), 120)))
    if look.run.stale:
        cautions.append(Caution("stale"))
    followers = (
        other
        for other, needs in task.waits_for.items()
        if key in needs and look.statuses[other] in WAITING
    )
    agent = look.agent(key)
    return Brief(
        task=task.title,
        phase=task.title_of(key),
        number=task.numbers[key],
        total=len(task.phases),
        done=sum(status in FINISHED for status in look.statuses.values()),
        agent=agent,
        work=one_line(phase.task or phase.name or key, _LONGEST_WORK),
        type=phase.type and one_line(phase.type, 40),
        risk=phase.risk and one_line(phase.risk, 40),
        restarts_gateway=phase.requires_gateway_restart,
        critical=look.tracks[key].critical,
        input=_listed(phase.input),
        output=_listed(phase.output),
        previous=_previous(look, key),
        after_skip=next(map(task.title_of, followers), None),
        cautions=tuple(cautions),
    )


def _was_refused(look: Sighting, key: str) -> bool:
    decision = look.requests[key].standing if key in look.requests else None
    refused = decision is not None and decision.ending is Ending.REFUSED
    return refused and look.statuses[key] is Status.SKIPPED


def _listed(value: object) -> str | None:
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False) if value else None
    return None if value is None else one_line(str(value), 150)


def _previous(look: Sighting, key: str) -> tuple[str, str] | None:
    if not look.task.waits_for[key]:
        return None
    need = look.task.waits_for[key][-1]
    checkpoint = look.seen.files[need].checkpoint
    state = "refused" if _was_refused(look, need) else look.statuses[need]
    result = look.ctx.voice.say(f"previous.{state}")
    if checkpoint and checkpoint.verdict and checkpoint.belongs_to(look.task, need):
        fresh = look.tracks[need].inherited or (
            look.seen.files[need].checkpoint_modified > look.tracks[need].fresh_after
        )
        if fresh and look.statuses[need] is Status.COMPLETED and checkpoint.result.message:
            result = one_line(checkpoint.result.message, 200)
    return look.task.title_of(need), result
