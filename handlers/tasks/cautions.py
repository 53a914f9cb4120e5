"""What makes a phase critical besides its own flags. Its card says which."""

from cards.request import Caution, Ending
from cards.text import one_line
from handlers.model.status import Status
from handlers.tasks.sighting import Sighting

_SHOWN = 3


def critical_because(look: Sighting, key: str) -> list[Caution]:
    branch = [look.in_question[key]] if key in look.in_question else []
    return [
        *branch,
        *_may_be_untaken(look, key),
        *_turned_down_before(look, key)[:_SHOWN],
        *_forbidden(look, key),
    ]


def alternatives(look: Sighting, key: str) -> list[Caution]:
    phase = look.task.phases[key]
    kinds = [phase.type] if phase.type else []
    kinds += ["gatewayRestart"] if phase.requires_gateway_restart else []
    kinds += ["fileOperations"] if look.seen.files[key].unsafe_output else []
    kinds += ["criticalOperations"] if look.tracks[key].critical else []
    entries = (file.permission(kind) for kind in kinds for file in look.seen.preference_files)
    texts = dict.fromkeys(entry.alternative for entry in entries if entry and entry.alternative)
    return [Caution("alternative", one_line(text)) for text in texts][:_SHOWN]


def was_refused(look: Sighting, key: str) -> bool:
    decision = look.requests[key].standing if key in look.requests else None
    refused = decision is not None and decision.ending is Ending.REFUSED
    return refused and look.statuses[key] is Status.SKIPPED


def _turned_down_before(look: Sighting, key: str) -> list[Caution]:
    listed = look.task.phases[key].dependencies or ()
    cautions = []
    for need in look.task.order.needs[key]:
        if look.statuses[need] is Status.SKIPPED:
            if was_refused(look, need):
                cautions.append(Caution("refused_before", look.task.title_of(need)))
            elif need in listed and need not in look.untaken:
                cautions.append(Caution("skipped_dependency", look.task.title_of(need)))
    return cautions


def _may_be_untaken(look: Sighting, key: str) -> list[Caution]:
    """After branches of several steps in file order, it may join them or end the last one."""
    order, needs = look.task.order, look.task.order.needs[key]
    if not (needs and needs[-1] in look.untaken) or look.task.phases[key].dependencies is not None:
        return []
    long_branches = key not in order.choosers and any(n not in order.choosers for n in needs[1:])
    return [Caution("after_untaken", look.task.title_of(needs[-1]))] if long_branches else []


def _forbidden(look: Sighting, key: str) -> list[Caution]:
    cautions, kind = [], look.task.phases[key].type
    entries = [file.permission(kind) for file in look.seen.preference_files] if kind else []
    if kind and any(entry and not entry.allowed for entry in entries):
        cautions.append(Caution("forbidden", one_line(kind, 40)))
    if output := look.seen.files[key].unsafe_output:
        cautions.append(Caution("unsafe_output", one_line(output, 150)))
    return cautions
