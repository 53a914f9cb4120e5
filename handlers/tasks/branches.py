"""Whose turn it is, once each completed phase has chosen among its branches."""

from dataclasses import replace

from cards.request import Caution
from cards.text import one_line
from handlers.model.condition import Undecidable, holds
from handlers.model.run import Fork
from handlers.model.status import WAITING, Status
from handlers.tasks.sighting import Sighting


def follow_order(look: Sighting) -> None:
    """A phase that was skipped ahead of its turn does not let the later ones jump the queue."""
    order, statuses = look.task.order, look.statuses
    behind: set[str] = set()
    held: set[str] = set()
    for key in order.sequence:
        if order.targets and _is_untaken(look, key):
            look.untaken.add(key)
            look.skip(key)
        if key not in held and behind.issuperset(order.needs[key]):
            look.in_turn.add(key)
        status = statuses[key]
        if status is Status.COMPLETED or (status is Status.SKIPPED and key in look.in_turn):
            behind.add(key)
        if key in order.targets:
            chooses = key in behind and key not in look.untaken
            fork = _fork(look, key, held) if chooses else None
            look.tracks[key] = replace(look.tracks[key], fork=fork)


def _is_untaken(look: Sighting, key: str) -> bool:
    if look.statuses[key] not in (*WAITING, Status.SKIPPED):
        return False
    order = look.task.order
    if key in order.choosers:
        return all(_passes_over(look, chooser, key) for chooser in order.choosers[key])
    return bool(order.needs[key]) and look.untaken.issuperset(order.needs[key])


def _passes_over(look: Sighting, chooser: str, target: str) -> bool:
    fork = look.tracks[chooser].fork
    if fork is None:
        return chooser in look.untaken
    if fork.doubt:
        return look.statuses[target] is Status.SKIPPED
    return fork.taken not in _with_dependencies(look, target)  # or else it joins the branches


def _with_dependencies(look: Sighting, key: str) -> set[str]:
    found, unread = {key}, [key]
    while unread:
        new = set(look.task.phases[unread.pop()].dependencies or ()) - found
        found |= new
        unread += new
    return found


def _fork(look: Sighting, key: str, held: set[str]) -> Fork:
    """A choice is made once. In doubt, the branches are put to a person one at a time."""
    fork, targets = look.tracks[key].fork, look.task.order.targets[key]
    if fork and not fork.doubt:
        return fork
    left = [target for target in targets if look.statuses[target] is not Status.SKIPPED]
    if taken := next((target for target in left if _is_chosen(look, target)), None):
        return Fork(taken)
    if fork is None or look.checkpoint(key):  # which an agent may write a moment late
        fork = _by_conditions(look, key)
    left = [target for target in left if look.statuses[target] is not Status.COMPLETED]
    if fork.doubt and left:
        look.in_question[left[0]] = Caution("branch", fork.doubt)
        held.update(left[1:])
    return fork


def _is_chosen(look: Sighting, target: str) -> bool:
    """By the agent, which began it, or by a person who knew of the doubt."""
    request = look.requests.get(target)
    if look.statuses[target] not in WAITING:
        return not look.task.driven or look.tracks[target].inherited
    knew = request and any(each.kind == "branch" for each in request.brief.cautions)
    return bool(knew and request and request.standing and request.standing.approves)


def _by_conditions(look: Sighting, key: str) -> Fork:
    phase, checkpoint = look.task.phases[key], look.checkpoint(key)
    if checkpoint is None:
        return Fork(doubt=look.ctx.voice.say("cause.branchless", about=look.task.title_of(key)))
    for branch in phase.choices:
        try:
            if holds(branch.condition or "true", checkpoint.whole_result):
                return Fork(branch.next_phase)
        except Undecidable as why:
            return Fork(doubt=f"{one_line(branch.condition, 100)}: {one_line(str(why), 100)}")
    if len(phase.targets) > 1 and not phase.default_next_phase:  # one alone is an optional step
        return Fork(doubt=look.ctx.voice.say("cause.no_branch"))
    return Fork(phase.default_next_phase or None)
