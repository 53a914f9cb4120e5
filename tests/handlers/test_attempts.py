import copy

import pytest

from tests.desk import ASKS, FREE, HOUR, Desk, task

RUNNING = {"status": "running"}


def started():
    desk = Desk(task(FREE, ASKS))
    desk.set("p1", **RUNNING)
    return desk


def test_a_checkpoint_completes_its_phase_and_the_next_card_shows_its_result():
    desk = started()
    stale = copy.deepcopy(desk.file)
    desk.checkpoint("p1", phase="p1", result={"message": "3 issues found"})
    assert (desk.file["completedPhases"], desk.file["currentPhase"]) == (1, 2)
    desk.write(stale)
    assert desk.phase()["status"] == "completed"
    [card] = desk.cards
    assert "3 issues found" in card.text


@pytest.mark.parametrize(
    "checkpoint",
    [{"status": "running"}, {"status": None}, {"phase": "p2"}, {"taskId": "other"}, {"age": 60}],
)
def test_checkpoints_that_do_not_count(checkpoint):
    desk = started()
    desk.checkpoint("p1", **checkpoint)
    assert desk.phase()["status"] == "running"


def test_one_written_before_the_phase_was_due_does_not_count():
    desk = Desk(task(FREE, FREE))
    desk.checkpoint("p2")
    desk.set("p1", status="completed")
    desk.set("p2", **RUNNING)
    assert desk.phase("p2")["status"] == "running"


@pytest.mark.parametrize(
    ("age", "finished", "status"),
    [(60, "11:59", "completed"), (2 * HOUR, "11:59", "running"), (60, "09:00", "running")],
)
def test_at_first_sight_a_checkpoint_must_be_newer_than_the_start(age, finished, status):
    desk = Desk()
    desk.checkpoint("p1", age=age, completedAt=f"2027/01/04 {finished}")
    desk.write(task(RUNNING | {"startedAt": "2027-01-04T11:50:00Z"}))
    assert desk.phase()["status"] == status


def test_a_start_time_in_the_wrong_zone_does_not_hide_the_checkpoint():
    desk = Desk(task(FREE))
    desk.set("p1", startedAt="2027-01-04T20:00:00Z", **RUNNING)
    desk.checkpoint("p1")
    assert desk.file["status"] == "completed"


@pytest.mark.parametrize("failure", [{"status": "failed"}, {"result": {"success": "false"}}])
def test_a_failed_attempt_is_told_once_and_does_not_haunt_the_next(failure):
    desk = started()
    desk.checkpoint("p1", **failure)
    desk.set("p1", status="failed")
    desk.set("p1", retries=1, **RUNNING)
    assert (desk.phase()["status"], len(desk.said("Phase failed"))) == ("running", 1)
    desk.checkpoint("p1")
    assert desk.phase()["status"] == "completed"


def test_an_overdue_phase_is_told_once():
    desk = started()
    desk.wait(1799)
    assert not desk.said("overdue")
    desk.wait(HOUR)
    desk.restart()
    assert len(desk.said("overdue")) == 1


def test_a_checkpoint_path_that_two_live_tasks_share_completes_neither():
    desk, other = started(), "/tasks/b/task-progress.json"
    desk.write(task(FREE, taskId="b"), other)
    desk.checkpoint("p1")
    desk.write(task({"status": "completed"}, taskId="b"), other)
    desk.restart()
    assert (desk.phase()["status"], len(desk.said("Another task also uses"))) == ("running", 1)


def test_completion_reclaims_only_a_cache_file_that_appeared_during_the_run():
    desk = Desk()
    desk.caches.add("p1")
    desk.write(task(RUNNING, RUNNING, executionMode="parallel"))
    desk.caches.add("p2")
    desk.checkpoint("p1")
    desk.checkpoint("p2")
    assert (desk.file["status"], desk.caches) == ("completed", {"p1"})
