"""A table and its goals, in Markdown."""

import os
import platform
from collections.abc import Iterable, Sequence

from benchmarks.figures import PHASEGATE, Goal, Measure, Table, amount, rounded


def preamble(quick: bool) -> str:
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    warning = " **A quick run: the loads are smaller than their names say.**" * quick
    return f"{machine}. Load average at the start: {os.getloadavg()[0]:.2f}.{warning}\n"


def markdown(table: Table) -> str:
    setups = [s for s in table.setups if any(s in row for row in table.samples.values())]
    rows = ([m.name, *(_cell(table, m, setup) for setup in setups)] for m in table.samples)
    parts = [f"## {table.title}", _grid(["", *setups], rows)]
    if table.goals:
        verdicts = (_verdict(table, goal) for goal in table.goals)
        parts.append(_grid(["Goal", "At most", "Reached, at worst", "Verdict"], verdicts))
    return "\n\n".join(parts) + "\n"


def _cell(table: Table, measure: Measure, setup: str) -> str:
    if (value := table.figure(measure, setup)) is None:
        return ""
    ratio = table.ratio(measure, setup, table.setups[0]) if setup != table.setups[0] else None
    return amount(value, measure.unit) + (f" ({rounded(ratio)}×)" if ratio else "")


def _verdict(table: Table, goal: Goal) -> list[str]:
    def shown(figure: float) -> str:
        return f"{rounded(figure)}×" if goal.times else amount(figure, goal.measure.unit)

    limit = f"{goal.limit:g}× {goal.times}" if goal.times else shown(goal.limit)
    if not (reached := table.reached(goal)):
        return [goal.measure.name, limit, "", "not measured"]
    worst = max(reached, key=reached.__getitem__)
    where = f" ({worst})" if worst != PHASEGATE else ""
    if reached[worst] > goal.limit:
        verdict = "**missed**"
    else:
        verdict = "met" if len(reached) == len(goal.setups) else "met where measured"
    return [goal.measure.name, limit, shown(reached[worst]) + where, verdict]


def _grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
