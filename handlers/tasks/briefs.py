"""Gathering what an approver should know about a phase."""

import json

from cards.request import Brief, Caution, Ending, Failure
from cards.text import one_line
from handlers.model.request import Request
from handlers.model.status import FINISHED, WAITING
from handlers.model.work import NEVER_RAN
from handlers.tasks.cautions import alternatives, critical_because, was_refused
from handlers.tasks.outputs import MOST_RESHOWN, with_exhibits
from handlers.tasks.redo import way_back
from handlers.tasks.sighting import Sighting

_LONGEST_WORK = 500


def brief_of(look: Sighting, key: str, earlier: Request | None, has_card: bool) -> Brief:
    task, phase = look.task, look.task.phases[key]
    cautions, failure = critical_because(look, key) + alternatives(look, key), _failure(look, key)
    if failure and look.tracks[key].critical and failure.kind not in NEVER_RAN:
        cautions.append(Caution("may_have_acted"))
    elif earlier and earlier.used and not failure:
        cautions.append(Caution("again"))
    if earlier and earlier.content != look.content(key):
        cautions.append(Caution("changed"))
    if earlier and earlier.decision and earlier.turned_down:
        said = filter(None, (earlier.decision.by, earlier.decision.comment))
        kind = "sent_back" if earlier.is_sent_back else "turned_down"
        cautions.append(Caution(kind, one_line(" — ".join(said), 120)))
    if redo := look.tracks[key].redo:
        cautions.append(Caution("redo", one_line(redo.feedback, 120)))
    void = earlier and earlier.withdrawal and earlier.withdrawal.ending is Ending.OUTPUT_CHANGED
    reshown = earlier.brief.reshown + 1 if earlier and void else 0
    if reshown:
        cautions.append(Caution("output_changed" if reshown < MOST_RESHOWN else "unsteady"))
    if look.run.stale:
        cautions.append(Caution("stale"))
    followers = (
        other
        for other, needs in task.order.needs.items()
        if key in needs and look.statuses[other] in WAITING
    )
    agent, due = look.agent(key), look.is_due(key)
    brief = Brief(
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
        early=not due and key not in look.started,
        failure=failure,
        stuck=look.is_stuck(key),
        reshown=reshown,
        redoes=way_back(look, key) if due else None,
    )
    return with_exhibits(look, key, brief) if has_card else brief


def _failure(look: Sighting, key: str) -> Failure | None:
    if work := look.tracks[key].work:
        return work.failure
    return Failure("stray", look.statuses[key]) if look.is_stuck(key) else None


def _listed(value: object) -> str | None:
    if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
        value = ", ".join(value)
    elif isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False) if value else None
    return None if value is None else one_line(str(value), 150)


def _previous(look: Sighting, key: str) -> tuple[str, str] | None:
    needs = [need for need in look.task.order.needs[key] if need not in look.untaken]
    if not needs or look.statuses[need := needs[-1]] not in FINISHED:
        return None
    state = "refused" if was_refused(look, need) else look.statuses[need]
    checkpoint = look.checkpoint(need)
    message = one_line(checkpoint.result.message, 200) if checkpoint else ""
    return look.task.title_of(need), message or look.ctx.voice.say(f"previous.{state}")
