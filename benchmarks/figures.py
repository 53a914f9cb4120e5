"""What a run finds: samples by measure and setup, and the goals that they are held to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median, quantiles

FLOOR, PHASEGATE = "Floor", "phasegate"


def percentile_95(samples: list[float]) -> float:
    return quantiles(samples, n=20, method="inclusive")[-1]


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str = "ms"
    summary: Callable[[list[float]], float] = median

    @property
    def has_ratios(self) -> bool:
        """An idle floor uses next to no processor time, so a multiple of that says nothing."""
        return self.unit != "%"


@dataclass(frozen=True)
class Goal:
    """At most `limit`: in the measure's unit, or as a multiple of the setup that `times` names."""

    measure: Measure
    limit: float
    times: str | None = None
    setups: Sequence[str] = (PHASEGATE,)


@dataclass
class Table:
    title: str
    setups: list[str]  # ratios are to the first
    goals: list[Goal] = field(default_factory=list)
    charted: list[Measure] = field(default_factory=list)
    samples: dict[Measure, dict[str, list[float]]] = field(default_factory=dict)

    def add(self, measure: Measure, setup: str, *values: float) -> None:
        self.samples.setdefault(measure, {}).setdefault(setup, []).extend(values)

    def figure(self, measure: Measure, setup: str) -> float | None:
        samples = self.samples.get(measure, {}).get(setup)
        return measure.summary(samples) if samples else None

    def ratio(self, measure: Measure, setup: str, to: str) -> float | None:
        value, base = self.figure(measure, setup), self.figure(measure, to)
        return value / base if value is not None and base and measure.has_ratios else None

    def reached(self, goal: Goal) -> dict[str, float]:
        """The figures to set against the goal's limit, for those of its setups that were run."""
        figures = {
            setup: self.ratio(goal.measure, setup, goal.times)
            if goal.times
            else self.figure(goal.measure, setup)
            for setup in goal.setups
        }
        return {setup: figure for setup, figure in figures.items() if figure is not None}


def rounded(value: float) -> str:
    """To three figures, or to a whole number."""
    return f"{value:,.{sum(abs(value) < bound for bound in (9.995, 99.95))}f}"


def amount(value: float, unit: str) -> str:
    if unit == "ms" and value >= 1000:
        return amount(value / 1000, "s")
    return f"{rounded(value)}{unit if unit == '%' else f' {unit}'}"
