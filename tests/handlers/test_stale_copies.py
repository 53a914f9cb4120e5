"""A rival writes back an older copy of a file whose phases an agent starts."""

import copy

import pytest

from tests.desk import ASKS, CRITICAL, Desk, task

FIRST, SECOND = "2027-01-04T12:00:01Z", "2027-01-04T12:00:09Z"


def started():
    """Also gives the file as it was at each step."""
    copies = {"unasked": task(CRITICAL, ASKS)}
    desk = Desk(copies["unasked"])
    copies["asked"] = copy.deepcopy(desk.file)
    desk.tap(desk.cards[0])
    copies["approved"] = copy.deepcopy(desk.file)
    desk.set("p1", status="running", startedAt=FIRST)
    copies["running"] = copy.deepcopy(desk.file)
    return desk, copies


@pytest.mark.parametrize("status", ["running", "completed"])
def test_a_copy_from_before_the_decision_is_put_right_and_nobody_is_asked(status):
    desk, copies = started()
    desk.set("p1", status=status)
    told, cards = len(desk.chat), desk.cards
    desk.write(copies["asked"])
    assert (desk.phase()["status"], desk.status()) == (status, "approved")
    assert (len(desk.chat), desk.cards) == (told, cards)


@pytest.mark.parametrize("status", ["running", "completed"])
@pytest.mark.parametrize("as_of", ["unasked", "asked", "approved"])
def test_the_good_copys_return_is_no_second_start(as_of, status):
    desk, copies = started()
    desk.set("p1", status=status)
    good = copy.deepcopy(desk.file)
    desk.write(copies[as_of])
    desk.restart()
    desk.write(good)
    assert desk.phase() == good["phases"]["p1"]
    assert desk.said("without approval") == []
    assert len(desk.cards) == (status == "completed")  # the next phase's


def test_a_checkpoint_written_meanwhile_counts():
    desk, copies = started()
    desk.write(copies["approved"])
    desk.checkpoint("p1", age=1.5)
    desk.write(copies["running"])
    assert desk.statuses == "completed pending"


@pytest.mark.parametrize("again", [{"startedAt": SECOND}, {"startedAt": FIRST, "retries": 1}, {}])
def test_a_real_second_start_is_still_reported(again):
    desk, copies = started()
    desk.write(copies["approved"])
    desk.set("p1", status="running", **again)
    assert desk.said("has no valid one")


def test_an_agent_that_starts_again_and_leaves_the_old_time_is_reported():
    desk, _ = started()
    desk.set("p1", status="pending")
    desk.set("p1", status="running")
    assert desk.said("has no valid one")


def test_an_agent_that_writes_from_memory_can_ask_for_a_second_start():
    desk = Desk(task(CRITICAL))
    memory = copy.deepcopy(desk.file)
    desk.tap(desk.cards[0])
    for status in ("running", "pending"):
        memory["phases"]["p1"]["status"] = status
        desk.write(memory)
    assert (desk.statuses, len(desk.cards)) == ("pending", 1)


def being_redone():
    desk = Desk(task(ASKS, ASKS))
    desk.tap(desk.cards[0])
    desk.set("p1", status="running", startedAt=FIRST)
    desk.checkpoint("p1")
    completed = copy.deepcopy(desk.file)
    desk.tap(desk.cards[0], "Send back", words="shorter")
    return desk, completed


def test_the_old_completion_does_not_end_a_redo():
    desk, completed = being_redone()
    desk.set("p1", status="running", startedAt=SECOND)
    for _ in range(2):
        desk.write(completed)
        assert (desk.statuses, desk.cards) == ("running pending", [])
        assert desk.phase()["sentBack"]["feedback"] == "shorter"
    desk.set("p1", status="completed")
    assert (len(desk.cards), desk.said("without approval")) == (1, [])


def test_an_agent_that_drops_the_feedback_can_finish_its_redo():
    desk, _ = being_redone()
    desk.set("p1", status="running", startedAt=SECOND, sentBack=None)
    desk.set("p1", status="completed")
    assert len(desk.cards) == 1
