"""Sending work back, by a person or by a rollback."""

import copy

import pytest

from tests.desk import ASKS, CRITICAL, FREE, HOUR, PATH, STAFF, Desk, driven, task

STARTED = "2027-01-04T12:00:01Z"
ROLLBACK = {"strategies": {"recoverable": {"action": "rollback_and_retry", "maxRetries": 1}}}
RECOVERABLE = {"status": "failed", "result": {"errorType": "recoverable", "message": "bad data"}}


def send_back(desk):
    desk.tap(desk.cards[-1], "Send back", words="shorter")


def at_the_second_gate(first=ASKS):
    """Also gives the file as it was while the first phase ran."""
    desk = Desk(task(first, ASKS))
    desk.tap(desk.cards[-1])
    desk.set("p1", status="running", startedAt=STARTED)
    running = copy.deepcopy(desk.file)
    desk.checkpoint("p1")
    return desk, running


@pytest.mark.parametrize("seen_running", [True, False])
def test_an_agent_does_it_again_and_the_next_phase_is_asked_anew(seen_running):
    desk, _ = at_the_second_gate()
    send_back(desk)
    assert (desk.statuses, desk.status("p2"), desk.cards) == ("pending pending", "sent_back", [])
    assert desk.phase()["sentBack"] == {"id": desk.code("p2"), "feedback": "shorter", "by": "amy"}
    assert "after the redo" in desk.say("/status")
    assert "Sent back" in desk.say("/history")
    if seen_running:
        desk.set("p1", status="running", startedAt=None)
        assert desk.statuses == "running pending"  # the old checkpoint does not count
    desk.set("p1", status="completed")

    [card] = desk.cards
    assert ("amy — shorter" in card.text, desk.said("without approval")) == (True, [])
    desk.wait(2.1 * HOUR)
    assert desk.status("p2") == "pending"


@pytest.mark.parametrize("as_of", ["running", "completed"])
def test_a_stale_copy_and_a_restart_undo_nothing(as_of):
    desk, running = at_the_second_gate(CRITICAL)
    stale = running if as_of == "running" else copy.deepcopy(desk.file)
    send_back(desk)
    desk.files[PATH] = stale
    desk.restart(down=60)
    assert (desk.statuses, desk.phase()["sentBack"]["feedback"]) == ("pending pending", "shorter")
    assert (desk.status(), desk.said("without approval")) == ("pending", [])


def test_feedback_is_kept_when_the_file_is_stale_at_the_tap():
    desk = Desk(task(FREE | {"status": "completed"}, ASKS))
    desk.phase()["status"] = "running"
    send_back(desk)
    desk.set("p1", status="completed")
    assert (desk.statuses, desk.phase()["sentBack"]["feedback"]) == ("pending pending", "shorter")


def test_a_critical_phase_redone_without_a_new_approval_is_reported():
    desk, _ = at_the_second_gate(CRITICAL)
    send_back(desk)
    desk.set("p1", status="running")
    assert desk.said("without approval")


def test_a_new_run_does_not_inherit_feedback():
    desk, _ = at_the_second_gate()
    send_back(desk)
    desk.write(desk.file | {"taskId": "next"})
    assert "sentBack" not in desk.phase()


@pytest.mark.parametrize("first", [ASKS, CRITICAL])
def test_the_bot_does_it_again_with_the_feedback(first):
    desk = Desk(driven(first, ASKS), agents=STAFF)
    desk.tap(desk.cards[-1])
    desk.end()
    stale = copy.deepcopy(desk.file)
    desk.say("/back shorter", reply_to=desk.cards[-1])
    desk.write(stale)
    desk.restart()
    if first is CRITICAL:
        assert (desk.started, "shorter" in desk.cards[-1].text) == (["p1"], True)
        desk.tap(desk.cards[-1])
    assert [(each.key, each.comment) for each in desk.launches] == [("p1", ""), ("p1", "shorter")]
    desk.end()
    desk.tap(desk.cards[-1])
    assert (desk.statuses, desk.launches[-1].comment) == ("completed running", "")


def test_a_failed_phase_can_send_back():
    desk = Desk(driven(FREE, FREE), agents=STAFF)
    desk.end()
    desk.fail("p2")
    desk.tap(desk.offering("Retry")[-1], "Send back", words="as CSV")
    desk.end()
    desk.tap(desk.cards[-1])
    assert desk.started == ["p1", "p2", "p1", "p2"]


def test_with_nothing_to_send_back_to_the_request_is_held():
    desk = Desk(task(ASKS))
    assert "no finished phase" in desk.say("/back shorter")
    desk.wait(2.1 * HOUR)
    assert desk.status() == "pending"


def test_a_rollback_redoes_the_phase_before_as_often_as_allowed():
    desk = Desk(driven(FREE, FREE, errorHandling=ROLLBACK), agents=STAFF)
    for _ in range(2):
        desk.end()
        desk.wait(5)
        desk.end("p2", **RECOVERABLE)
    assert (desk.started, desk.statuses) == (["p1", "p2", "p1", "p2"], "completed failed")
    assert "bad data" in desk.launches[2].comment


def test_a_rollback_does_not_redo_a_critical_phase_unasked():
    desk = Desk(driven(CRITICAL, FREE, errorHandling=ROLLBACK), agents=STAFF)
    desk.tap(desk.cards[-1])
    desk.end()
    desk.end("p2", **RECOVERABLE)
    desk.wait(3 * HOUR)
    assert (desk.started, desk.status()) == (["p1", "p2"], "pending")


@pytest.mark.parametrize(("second", "statuses"), [("one", "running"), ("two", "pending")])
def test_an_approval_outlives_a_rollback_only_if_its_output_does(second, statuses):
    desk = Desk(driven(FREE, ASKS, errorHandling=ROLLBACK), agents=STAFF)
    desk.output("p1", "one")
    desk.end()
    desk.tap(desk.cards[-1])
    desk.end("p2", **RECOVERABLE)
    desk.output("p1", second)
    desk.end()
    desk.wait(5)
    assert desk.statuses == f"completed {statuses}"
