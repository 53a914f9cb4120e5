"""The benchmarks' arithmetic. Their timings are no test's business."""

from xml.etree import ElementTree

import pytest

from benchmarks.chart import svg
from benchmarks.figures import FLOOR, PHASEGATE, Goal, Measure, Table
from benchmarks.report import markdown

TAP = Measure("Tap → answer")


def table(*goals):
    made = Table("Taps", [FLOOR, PHASEGATE, "Large", "Peer"], list(goals), [TAP])
    made.add(TAP, FLOOR, 1, 2, 90)
    made.add(TAP, PHASEGATE, 6)
    made.add(TAP, "Large", 1200)
    return made


def test_a_cell_is_a_median_and_its_ratio_to_the_floor():
    assert "| 2.00 ms | 6.00 ms (3.00×) | 1.20 s (600×) |\n" in markdown(table())


@pytest.mark.parametrize(
    ("goal", "ending"),
    [
        (Goal(TAP, 3, FLOOR), "3.00× | met"),
        (Goal(TAP, 2.9, FLOOR), "3.00× | **missed**"),
        (Goal(TAP, 0.5, "Peer"), " | not measured"),
        (Goal(TAP, 50, setups=[PHASEGATE, "Large"]), "1.20 s (Large) | **missed**"),
        (Goal(TAP, 50, setups=[PHASEGATE, "Peer"]), "6.00 ms | met where measured"),
    ],
)
def test_a_goal_is_held_against_its_worst_setup(goal, ending):
    assert markdown(table(goal)).endswith(f"| {ending} |\n")


def test_bars_are_in_proportion():
    (made := table()).add(TAP, "Peer", 600)
    _, *bars = ElementTree.fromstring(svg([made])).findall("{*}rect")
    floor, _, large, peer = (int(bar.get("width")) for bar in bars)
    assert (floor, peer) == (1, round(large / 2))
