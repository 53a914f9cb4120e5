"""A wall clock that is set, or leaps, brings no approval and stops no timer."""

import pytest

from handlers import events
from handlers.model.ask import Query
from handlers.model.plan import Schedule
from handlers.steps import ReadPlan
from tests.desk import ASKS, BO, CRITICAL, FREE, GROUP, HOUR, STAFF, Desk, driven, task


def while_running(desk):
    desk.set_clock(-9 * HOUR)
    desk.handle(events.Tick())


def while_stopped(desk):
    desk.set_clock(-9 * HOUR)
    desk.restart()


either_way = pytest.mark.parametrize("set_back", [while_running, while_stopped])


def test_a_connection_last_heard_in_the_future_adds_no_silence():
    desk = Desk(task(ASKS))
    heard = desk.now
    while_running(desk)
    desk.handle(events.Deaf(GROUP.bot, heard, "no network"))
    desk.handle(events.Listening(GROUP.bot))
    desk.wait(600)
    assert (desk.status(), desk.said("⏰")) == ("pending", [])


@either_way
def test_a_decision_still_ends_a_fallback(set_back):
    desk = Desk(task(CRITICAL, ASKS))
    desk.wait(2 * HOUR)
    set_back(desk)
    desk.tap(desk.cards[0])
    desk.set("p1", status="completed")
    assert desk.status("p2") == "pending"


def test_a_skip_still_voids_an_approval_given_in_advance():
    desk = Desk(task(CRITICAL, CRITICAL))
    desk.say("/mode unattended")
    first, ahead = desk.offering("Approve")
    desk.tap(ahead)
    while_running(desk)
    desk.tap(first, "Skip")
    assert desk.status("p2") == "pending"


def test_an_output_that_a_rollback_changed_is_still_asked_about():
    rollback = {"strategies": {"transient": {"action": "rollback_and_retry", "maxRetries": 1}}}
    desk = Desk(driven(FREE, ASKS, errorHandling=rollback), agents=STAFF)
    desk.output("p1", "one")
    desk.end()
    desk.tap(desk.cards[-1])
    while_running(desk)
    desk.fail("p2")
    desk.output("p1", "two")
    desk.end()
    desk.wait(5)
    assert (desk.statuses, desk.status("p2")) == ("completed pending", "pending")


@either_way
def test_a_retry_comes_after_its_wait(set_back):
    slowly = {"strategies": {"transient": {"maxRetries": 1, "initialDelay": "5m"}}}
    desk = Desk(driven(FREE, errorHandling=slowly), agents=STAFF)
    desk.fail()
    set_back(desk)
    desk.wait(250)
    assert desk.started == ["p1"]
    desk.wait(100)
    assert desk.started == ["p1", "p1"]


@either_way
def test_an_overdue_phase_is_reported(set_back):
    desk = Desk(task(FREE | {"status": "running"}))
    set_back(desk)
    told = len(desk.chat)
    desk.wait(0.6 * HOUR)
    assert ["30 min" in shown.text for shown in desk.chat[told:]] == [True]


@either_way
def test_a_new_checkpoint_counts(set_back):
    desk = Desk(task(FREE, ASKS))
    desk.set("p1", status="running")
    set_back(desk)
    desk.checkpoint("p1")
    assert desk.statuses == "completed pending"


def test_a_checkpoint_from_before_does_not_pass_for_new():
    desk = Desk(task(FREE, ASKS))
    desk.set("p1", status="running")
    desk.checkpoint("p1")
    while_running(desk)
    desk.write(task(FREE, ASKS, taskId="next"))
    desk.set("p1", status="running")
    desk.restart(down=10 * HOUR)
    assert desk.statuses == "running pending"
    desk.checkpoint("p1")
    assert desk.statuses == "completed pending"


def test_a_card_that_no_chat_took_is_tried_again():
    desk = Desk(approvers=())
    desk.unreachable.add(GROUP)
    desk.write(task(ASKS))
    while_running(desk)
    desk.unreachable.clear()
    desk.wait(120)
    assert len(desk.cards) == 1


def test_an_ask_lapses_when_its_caller_stops_waiting():
    desk = Desk()
    desk.handle(events.Asked(Query(title="Deploy", timeout="10m")))
    while_running(desk)
    desk.wait(550)
    assert not desk.said("Lapsed")
    desk.wait(100)
    assert desk.said("Lapsed")


@pytest.mark.parametrize(("hours", "runs"), [(1, 1), (24 * 365, 2)])
def test_a_schedule_repeats_nothing_after_a_small_step_and_survives_a_large_one(hours, runs):
    desk = Desk(schedules=(Schedule(plan="daily", cron="5 12 * * *"),))
    desk.wait(600)
    desk.set_clock(-hours * HOUR - 600)
    desk.wait(2 * HOUR)
    assert sum(isinstance(errand, ReadPlan) for errand in desk.errands) == runs


def test_a_late_word_meant_for_either_of_two_cards_is_in_doubt_on_a_slow_clock():
    desk = Desk()
    while_running(desk)
    desk.write(task(ASKS, ASKS, executionMode="parallel"))
    desk.wait(10)
    word = desk.message("确认")
    desk.tap(desk.cards[0], who=BO)
    desk.wait(600)
    assert "Nothing decided yet" in desk.hear(word)
