import pytest

from handlers.tasks.clearance import clearance
from tests.desk import ASKS, CRITICAL, FREE, HOUR, PATH, STAFF, Desk, driven, task


def test_a_decision_and_a_completion_each_wake_the_agent_once():
    desk = Desk(task(ASKS, ASKS), has_gateway=True)
    assert desk.errands == []
    desk.tap(desk.cards[0])
    desk.set("p1", status="running")
    desk.restart()
    desk.checkpoint("p1")
    first, second = (wake.text for wake in desk.errands)
    assert "May start now: p1" in first
    assert "do not start: p2\nCompleted: p1" in second


def test_a_fallback_wakes_it():
    desk = Desk(task(ASKS), has_gateway=True)
    desk.wait(2 * HOUR + 60)
    assert "May start now: p1" in desk.errands[-1].text


@pytest.mark.parametrize(
    ("named", "woken"),
    [("agent:main:shop", "agent:main:shop"), ("agent:root:main", "agent:main:main")],
)
def test_a_task_may_name_only_its_own_agents_session(named, woken):
    desk = Desk(task(ASKS, FREE, sessionKey=named), has_gateway=True)
    desk.tap(desk.cards[0], "Skip")
    assert [(w.session, "do not run: p1" in w.text) for w in desk.errands] == [(woken, True)]


def test_a_driven_task_wakes_nobody():
    desk = Desk(driven(ASKS), agents=STAFF, has_gateway=True)
    desk.tap(desk.cards[0])
    desk.end()
    assert (desk.statuses, desk.errands) == ("completed", [])


def test_a_go_ahead_that_is_void_is_taken_back():
    desk = Desk(task(ASKS), has_gateway=True)
    desk.tap(desk.cards[0])
    desk.set("p1", task="Something else")
    assert [("May start now" in w.text, w.number) for w in desk.errands] == [(True, 1), (False, 2)]


@pytest.mark.parametrize(
    ("then", "told"),
    [
        (lambda desk: None, "approved"),
        (lambda desk: desk.set("p1", task="Something else"), "begun"),
        (lambda desk: desk.checkpoint("p1", status="failed"), "begun"),
        (lambda desk: (desk.wait(120), desk.set("p1")), "begun"),
    ],
)
def test_a_running_phase_is_cleared_only_for_whoever_has_just_begun_it(then, told):
    desk = Desk(task(CRITICAL))
    desk.tap(desk.cards[0])
    desk.set("p1", status="running")
    then(desk)
    assert clearance(desk.ledger.run_at(PATH), "p1") == told


def test_a_phase_that_runs_out_of_turn_is_not_cleared():
    desk = Desk(task(ASKS, FREE))
    desk.set("p2", status="running")
    assert clearance(desk.ledger.run_at(PATH), "p2") == "begun"
