"""What a card shows of the work before its phase, and whether that is still so."""

from dataclasses import replace

from cards.card import Exhibit
from cards.request import Brief, Caution, fitted
from handlers.model.ask import MOST_EXHIBITS
from handlers.model.request import Request
from handlers.model.status import WAITING, Status
from handlers.tasks.sighting import Sighting

MOST_RESHOWN = 5  # a file that never stops growing must not fill the chat with cards


def with_exhibits(look: Sighting, key: str, brief: Brief) -> Brief:
    """A brief that has some keeps them: they are what its decision is about."""
    if brief.exhibits or brief.early or brief.stuck or brief.reshown >= MOST_RESHOWN:
        return brief
    if not (found := _exhibits(look, key)):
        return brief
    more = [Caution("more_files", str(MOST_EXHIBITS))] * (len(found) > MOST_EXHIBITS)
    return replace(brief, exhibits=fitted(found[:MOST_EXHIBITS]), cautions=(*brief.cautions, *more))


def shows_the_past(look: Sighting, key: str, request: Request) -> bool:
    """Not asked at a start: by then the phase itself may have moved what it was given."""
    redone = not look.set_back.keys().isdisjoint(look.task.order.needs[key])
    return bool(request.asked and request.brief.previous and redone) or _differs(look, key, request)


def was_rolled_back(look: Sighting, key: str, request: Request) -> bool:
    """Whether what it showed has been made anew since its decision, and came out differently."""
    if request.decision is None:
        return False
    ends = (look.tracks[need].completed_after for need in look.task.order.needs[key])
    return any(end >= request.decision.number for end in ends) and _differs(look, key, request)


def _differs(look: Sighting, key: str, request: Request) -> bool:
    if not request.brief.exhibits:
        return False
    # A stale copy of the file can hide outputs from the reader. That is no change in them.
    if look.task.phases[key].status not in WAITING or any(
        look.statuses[need] is not Status.COMPLETED or look.task.phases[need].status in WAITING
        for need in look.task.needs_on_show(key)
    ):
        return False
    now = {(each.path, each.mark) for each in _exhibits(look, key)}
    return any((each.path, each.mark) not in now for each in request.brief.exhibits)


def _exhibits(look: Sighting, key: str) -> list[Exhibit]:
    needs = (n for n in look.task.needs_on_show(key) if look.statuses[n] is Status.COMPLETED)
    found = (each for need in needs for each in look.seen.files[need].exhibits)
    return list({each.path: each for each in found}.values())
