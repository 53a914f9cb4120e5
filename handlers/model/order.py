"""Which phase waits for which. A phase that could never be due is an error, not a silence."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

MAX_DEPENDENCIES = 50_000  # in all, with those that branches and the order of the file imply

Keys = tuple[str, ...]
# A phase's key, the dependencies that it lists or has by its chain, and where it branches to.
Outline = tuple[tuple[str, Keys | None, Keys], ...]


@dataclass(frozen=True)
class Order:
    needs: Mapping[str, Keys]
    sequence: Keys  # each phase after all that it needs
    targets: Mapping[str, Keys]  # a branching phase → the phases that it chooses among
    choosers: Mapping[str, Keys]  # the other way round


@lru_cache(maxsize=16)
def order_of(outline: Outline, in_turn: bool) -> Order:
    """With `in_turn`, a phase that lists no dependencies waits for the one before it."""
    keys = [key for key, _, _ in outline]
    position = {key: number for number, key in enumerate(keys)}
    choosers: dict[str, list[str]] = {}
    joins: dict[int, int] = {}  # the position after a phase's last target → that phase's
    for key, listed, targets in outline:
        for field, named in (("dependencies", listed or ()), ("branches", targets)):
            if unknown := [other for other in named if other not in position]:
                raise ValueError(f'phases.{key}.{field}: there is no phase "{unknown[0]}"')
        for target in targets:
            choosers.setdefault(target, []).append(key)
        if targets:
            joins.setdefault(max(map(position.__getitem__, targets)) + 1, position[key])

    needs, count = {}, 0
    for number, (key, listed, _) in enumerate(outline):
        if listed is None:
            first = joins.get(number, max(0, number - 1))
            listed = tuple(keys[first:number]) if in_turn else ()
        needs[key] = tuple(dict.fromkeys((*choosers.get(key, ()), *listed)))
        if (count := count + len(needs[key])) > MAX_DEPENDENCIES:
            raise ValueError(f"more than {MAX_DEPENDENCIES} dependencies; split the task")
    try:
        sequence = tuple(TopologicalSorter(needs).static_order())
    except CycleError as cycle:
        raise ValueError(f"phases wait for each other: {' → '.join(cycle.args[1])}") from None
    rank = {key: number for number, key in enumerate(sequence)}
    ranked = {key: tuple(sorted(to, key=rank.__getitem__)) for key, _, to in outline if to}
    return Order(needs, sequence, ranked, {key: tuple(by) for key, by in choosers.items()})
