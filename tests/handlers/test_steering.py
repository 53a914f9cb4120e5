"""Commands that change a task, and plans that start by the clock."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from handlers.chat.reading import read_values
from handlers.events import TaskGone
from handlers.model.plan import Schedule
from handlers.steps import ReadPlan
from tests.desk import (
    ASKS,
    BO,
    CRITICAL,
    EVE,
    FREE,
    HOUR,
    PATH,
    STAFF,
    Desk,
    approver,
    driven,
    task,
)

OTHER = "/tasks/b/task-progress.json"


@pytest.fixture
def desk():
    return Desk(driven(FREE, FREE, taskName="Shop"), agents=STAFF)


def test_a_paused_task_finishes_what_runs_and_starts_nothing(desk):
    assert "amy paused Shop" in desk.say("/pause")
    desk.end("p1")
    desk.restart()
    assert (desk.statuses, desk.aborted, bool(desk.said("1/2 · paused"))) == (
        "completed pending",
        [],
        True,
    )
    desk.say("/resume")
    assert desk.statuses == "completed running"


def test_a_stop_ends_the_attempt_and_outlasts_a_stale_copy(desk):
    desk.say("/stop")
    assert desk.aborted == ["p1"]
    desk.end("p1", "stopped")
    desk.write(driven(FREE, FREE, taskName="Shop"))
    assert (desk.file["status"], desk.started) == ("stopped", ["p1"])
    desk.say("/resume")
    assert (desk.file["status"], desk.started) == ("in_progress", ["p1", "p1"])


def test_resuming_does_not_start_a_critical_phase_again_unasked():
    desk = Desk(driven(CRITICAL), agents=STAFF)
    desk.tap(desk.cards[0])
    desk.say("/stop")
    desk.say("/resume")
    desk.end("p1", "stopped")
    assert (desk.started, desk.status()) == (["p1"], "pending")


@pytest.mark.parametrize("command", ["/pause", "/stop", "/mode unattended", "/retry", "/run daily"])
@pytest.mark.parametrize(
    "bo", [approver("bo", "2", backup=True), approver("bo", "2", agents=frozenset({"writer"}))]
)
def test_only_the_tasks_own_approvers_steer(command, bo):
    desk = Desk(driven(FREE), agents=STAFF, approvers=(approver("amy", "1"), bo))
    desk.fail()
    before = desk.ledger.run_at(next(iter(desk.files)))
    assert "not an approver" in desk.say(command, who=EVE)
    desk.say(command, who=BO)
    assert (desk.ledger.run(before.id), desk.started) == (before, ["p1"])
    # Whose plan it is shows only once it has been read.
    assert len(desk.errands) == (command == "/run daily" and not bo.backup)


def test_with_two_tasks_a_bare_command_changes_neither(desk):
    desk.write(driven(CRITICAL, taskId="u", taskName="Blog", checkpointsDir="b"), OTHER)
    assert "Nothing changed yet" in desk.say("/stop")
    assert (desk.aborted, desk.files[OTHER]["status"]) == ([], "in_progress")
    assert "stopped Blog" in desk.say("/stop blog")
    assert "paused Shop" in desk.say("/pause", reply_to=desk.said("⚙️ Shop")[0])
    [choice] = desk.offering("Stop")
    number = next(s.heading.split()[0] for s in choice.card.sections if "Shop" in s.heading)
    desk.tap(choice, f"Stop {number}")
    assert (desk.aborted, choice.card.buttons) == (["p1"], ())


def test_a_command_that_comes_hours_late_does_not_land_on_a_newer_task():
    desk = Desk(agents=STAFF)
    late = desk.message("/stop")
    desk.now += timedelta(hours=5)
    desk.write(driven(FREE))
    assert ("Nothing changed yet" in desk.hear(late), desk.aborted) == (True, [])


def test_a_task_that_an_agent_runs_cannot_be_stopped():
    assert "a task that I drive" in Desk(task(FREE)).say("/stop")


def test_retry_sent_twice_does_not_start_a_critical_phase_twice():
    desk = Desk(driven(CRITICAL), agents=STAFF)
    desk.tap(desk.cards[0])
    desk.fail()
    desk.wait(60)
    assert "Retried" in desk.say("/retry")
    desk.fail()
    assert ("Nothing decided yet" in desk.say("/retry"), len(desk.launches)) == (True, 2)


def test_retry_approves_nothing_that_has_not_failed():
    desk = Desk(driven(CRITICAL), agents=STAFF)
    assert "No failed phase" in desk.say(f"/retry {desk.code()}")
    assert desk.started == []


def test_mode_outranks_the_file_and_a_fallback_that_has_ended():
    desk = Desk(task(ASKS, ASKS, ASKS, ASKS))
    desk.wait(2 * HOUR)
    desk.say("/mode 确认")
    desk.set("p1", status="completed")
    assert (desk.file["executionMode"], desk.status("p2")) == ("confirmation", "pending")
    desk.say("/mode")
    desk.tap(desk.offering("Unattended")[0], "Unattended")
    assert (desk.file["executionMode"], desk.status("p2")) == ("unattended", "pending")
    desk.tap(desk.cards[0], "Skip")
    assert desk.status("p3") == "approved"


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("", {}),
        ("topic=green tea lang=zh", {"topic": "green tea", "lang": "zh"}),
        ("主题＝新能源，字数=800", {"主题": "新能源", "字数": "800"}),
        ("q=“a b=c” url=http://x/?a=1", {"q": "a b=c", "url": "http://x/?a=1"}),
        ("topic=$(rm -rf x); `id`", {"topic": "$(rm -rf x); `id`"}),
        ("green tea", None),
    ],
)
def test_values_need_no_quotes(typed, values):
    assert read_values(typed) == values


def scheduled(cron):
    schedule = Schedule.model_validate({"plan": "daily", "cron": cron})
    return Desk(schedules=(schedule,), zone=ZoneInfo("Asia/Shanghai"))  # Monday, 20:00


def test_a_schedule_starts_its_plan_once_on_the_right_weekday_in_the_right_zone():
    desk = scheduled("30 20 * * 1")
    desk.wait(29 * 60)
    assert desk.errands == []
    desk.wait(60)
    desk.restart()
    desk.wait(60)
    assert [(type(each), each.wish.plan) for each in desk.errands] == [(ReadPlan, "daily")]


@pytest.mark.parametrize(("down", "starts", "missed"), [(2, 1, 0), (10, 0, 1), (74, 1, 0)])
def test_after_an_outage_a_schedule_runs_at_most_once(down, starts, missed):
    desk = scheduled("0 21 * * *")
    desk.restart(down=down * HOUR)
    desk.wait(120)
    assert (len(desk.errands), len(desk.said("while I was not running"))) == (starts, missed)


def test_a_restart_in_the_repeated_hour_does_not_run_a_schedule_again():
    schedule = Schedule.model_validate({"plan": "daily", "cron": "30 1 * * *"})
    before = datetime(2027, 11, 7, 5, 29, tzinfo=UTC)
    desk = Desk(now=before, schedules=(schedule,), zone=ZoneInfo("America/New_York"))
    desk.wait(40 * 60)
    desk.restart()
    desk.wait(HOUR)
    assert (len(desk.errands), desk.chat) == (1, [])


@pytest.mark.parametrize("command", ["/stop", "/retry"])
def test_a_reply_to_news_of_another_task_changes_nothing(desk, command):
    desk.fail()
    desk.write(task(FREE, taskId="u", taskName="Blog", checkpointsDir="b"), OTHER)
    assert " yet" in desk.say(command, reply_to=desk.said("New task: Blog")[0])
    assert (desk.file["status"], desk.started) == ("in_progress", ["p1"])


def test_a_whole_name_is_not_taken_for_part_of_another(desk):
    desk.write(task({"status": "completed"}, taskId="u", taskName="Sho"), OTHER)
    assert ("nothing to stop" in desk.say("/stop sho"), desk.aborted) == (True, [])


@pytest.mark.parametrize("command", ["/pause", "/stop"])
def test_a_halt_outlasts_a_file_that_goes_and_comes_back(desk, command):
    desk.say(command)
    desk.end("p1")
    desk.handle(TaskGone(PATH))
    desk.write(driven(FREE, FREE))
    assert desk.started == ["p1"]


def test_a_task_that_is_handed_back_to_its_agent_is_no_longer_paused():
    desk = Desk(driven(FREE, CRITICAL), agents=STAFF)
    desk.say("/pause")
    desk.end("p1")
    desk.write(desk.file | {"driver": None})
    assert desk.status("p2") == "pending"


def test_a_failure_during_a_pause_gets_its_card(desk):
    desk.say("/pause")
    desk.fail()
    assert len(desk.offering("Retry")) == 1
