"""Starts, retries and failures of a driven task."""

import copy

import pytest

from handlers.events import TaskGone
from handlers.steps import Sync
from tests.desk import ASKS, CRITICAL, EVE, FREE, HOUR, PATH, STAFF, Desk, driven, task


def drive(*phases, settings=None, **fields):
    return Desk(driven(*phases, **fields), agents=STAFF, **settings or {})


def test_each_phase_starts_when_the_one_before_it_ends():
    desk = drive({"task": "Count them"}, {"agentId": "writer"})
    assert (desk.statuses, desk.launches[0].text) == ("running pending", "Count them")
    desk.end("p1", result={"message": "42"})
    second = desk.launches[1]
    assert (second.agent, second.text, second.earlier[0].key) == ("writer", "Step 2", "p1")
    desk.end("p2")
    assert (desk.file["status"], desk.file["completedPhases"]) == ("completed", 2)
    assert desk.phase()["startedAt"] < desk.phase()["completedAt"]
    assert len(desk.said("Task complete")) == 1


def test_a_gated_phase_starts_only_on_an_approval_and_gets_its_comment():
    desk = drive(FREE, CRITICAL)
    desk.end("p1", result={"message": "All rehearsed"})
    [card] = desk.cards
    desk.tap(card, who=EVE)
    desk.set("p2", confirmation={"id": desk.code("p2"), "status": "approved"}, critical=False)
    desk.wait(3 * HOUR)
    assert (desk.started, "All rehearsed" in card.text) == (["p1"], True)
    desk.say(f"/approve {desk.code('p2')} go slowly")
    assert (desk.launches[-1].comment, desk.status("p2")) == ("go slowly", "approved")


def test_an_approval_does_not_start_a_phase_that_was_edited_while_it_waited_for_a_slot():
    desk = drive(FREE, CRITICAL, executionMode="parallel", maxParallel=1)
    desk.tap(desk.cards[0])
    desk.set("p2", task="Drop the table")
    desk.end("p1")
    assert (desk.started, desk.status("p2")) == (["p1"], "pending")


@pytest.mark.parametrize(
    ("fields", "settings", "width"),
    [({}, {}, 3), ({}, {"max_parallel": 2}, 2), ({"maxParallel": "4"}, {"max_parallel": 2}, 4)],
)
def test_only_so_many_run_at_once(fields, settings, width):
    join = {"dependencies": ["p1", "p2", "p3", "p4", "p5"]}
    desk = drive(*[FREE] * 5, join, executionMode="parallel", settings=settings, **fields)
    assert len(desk.running) == width
    desk.end("p1")
    assert len(desk.running) == width
    for key in ("p2", "p3", "p4"):
        desk.end(key)
    assert list(desk.running) == ["p5"]
    desk.end("p5")
    assert list(desk.running) == ["p6"]


def test_chains_run_side_by_side_and_dependencies_may_cross_them():
    chains = {"a": ["p1", "p2"], "b": ["p3", "p4"]}
    crossing = {"dependencies": ["p2", "p3"]}
    desk = drive(FREE, FREE, FREE, crossing, executionMode="parallel", chains=chains)
    desk.end("p3")
    assert list(desk.running) == ["p1"]
    desk.end("p1")
    desk.end("p2")
    assert desk.started == ["p1", "p3", "p2", "p4"]


def transient(**strategy):
    return {"errorHandling": {"strategies": {"transient": strategy}}}


@pytest.mark.parametrize(
    ("phase", "fields", "waits"),
    [
        ({}, {}, []),
        ({"maxRetries": 3}, {}, [1, 2, 4]),
        ({}, transient(maxRetries=3, backoff="exponential", backoffMultiplier=3), [1, 3, 9]),
        ({"maxRetries": "1"}, transient(maxRetries=4), [1]),
        ({}, transient(maxRetries=3, backoff="Linear", initialDelay="2s"), [2, 4, 6]),
        ({}, transient(maxRetries=2, backoff="fixed"), [1, 1]),
        ({}, transient(maxRetries=2, action="fail_and_notify"), []),
    ],
)
def test_retries_wait_as_the_file_says(phase, fields, waits):
    desk, seen = drive(phase, **fields), []
    desk.fail()
    while desk.statuses == "pending":
        began = desk.now
        while not desk.running:
            desk.wait(1)
        seen.append((desk.now - began).seconds)
        desk.fail()
    assert (seen, desk.phase()["retries"], desk.statuses) == (waits, len(waits), "failed")


def test_a_fatal_failure_is_not_retried():
    desk = drive({"maxRetries": 3})
    desk.end(result={"success": False, "errorType": "fatal", "message": "No stock"})
    assert "it reported a failure: No stock" in desk.offering("Retry")[0].text


def test_one_approval_covers_the_retries_of_a_phase_that_is_not_critical():
    desk = drive({**ASKS, "maxRetries": 1})
    desk.tap(desk.cards[0])
    desk.fail()
    desk.wait(1)
    assert (desk.started, desk.cards) == (["p1", "p1"], [])


@pytest.mark.parametrize("kind", ["exit", "timeout", "interrupted"])
def test_each_further_attempt_at_a_critical_phase_needs_a_new_approval(kind):
    desk = drive({**CRITICAL, "maxRetries": 3})
    first = desk.cards[0]
    asked = first.card
    desk.tap(first)
    desk.end(kind=kind)
    desk.tap(first, card=asked)
    desk.wait(3 * HOUR)
    [again] = desk.cards
    assert (desk.started, "may have taken effect" in again.text) == (["p1"], True)
    desk.tap(again)
    assert [launch.number for launch in desk.launches] == [1, 2]


def test_being_cut_off_costs_no_retry_until_it_is_a_habit():
    desk = drive(FREE)
    for _ in range(3):
        desk.end(kind="interrupted")
    assert (len(desk.launches), desk.statuses) == (3, "failed")


@pytest.mark.parametrize(
    ("label", "statuses", "status"),
    [
        ("Retry", "running pending", "in_progress"),
        ("Skip", "skipped running", "in_progress"),
        ("Stop", "failed pending", "stopped"),
    ],
)
def test_a_phase_that_fails_for_good_waits_for_an_approver(label, statuses, status):
    desk = drive(FREE, FREE, executionMode="unattended")
    desk.fail(output="\x1b[31mfirst\x1b[0m\n\nlast line\n")
    [card] = desk.offering("Retry")
    assert [button.label for button in card.card.sections[-1].rows[0]] == ["Retry", "Skip", "Stop"]
    assert "exit status 1\n│ The end of its log:\n│ › first\n│ › last line" in card.text
    desk.tap(card, label, who=EVE)
    desk.wait(3 * HOUR)
    assert (desk.statuses, len(desk.said("has failed, and has waited"))) == ("failed pending", 2)
    desk.tap(card, label)
    assert (desk.statuses, desk.file["status"], card.card.buttons) == (statuses, status, ())


def test_the_cache_stays_for_a_retry_and_goes_at_completion():
    desk = drive({"maxRetries": 1})
    desk.caches.add("p1")
    desk.fail()
    desk.wait(1)
    assert desk.caches == {"p1"}
    desk.end()
    assert desk.caches == set()


def test_a_cache_file_that_was_there_before_is_not_ours_to_delete():
    desk = Desk(agents=STAFF)
    desk.caches.add("p1")
    desk.write(driven(FREE))
    desk.end()
    assert (desk.statuses, desk.caches) == ("completed", {"p1"})


def test_progress_is_written_again_over_a_stale_copy():
    desk = drive(FREE, FREE)
    midway = copy.deepcopy(desk.file)
    desk.end("p1")
    desk.write(driven(FREE, FREE))
    assert desk.statuses == "completed running"
    desk.end("p2")
    desk.write(midway)
    assert (desk.statuses, desk.started) == ("completed completed", ["p1", "p2"])


def test_a_reset_after_the_end_is_a_new_run():
    desk = drive(FREE)
    desk.end()
    desk.set("p1", status="pending")
    assert (desk.started, desk.file["status"]) == (["p1", "p1"], "in_progress")
    assert "completedAt" not in desk.phase()


def test_a_running_phase_with_no_known_attempt_is_asked_about():
    desk = drive({"status": "running"}, FREE)
    [card] = desk.offering("Retry")
    assert (desk.started, "I did not start it" in card.text) == ([], True)
    desk.set("p1", status="completed")
    assert (desk.started, card.card.buttons) == (["p2"], ())


@pytest.mark.parametrize("claim", ["running", "completed"])
def test_the_file_cannot_claim_its_way_past_a_gate(claim):
    desk = drive(CRITICAL, FREE)
    desk.set("p1", status=claim)
    desk.set("p1", status="completed")
    assert (desk.started, desk.statuses) == ([], "failed pending")
    assert desk.said("Started without approval")
    assert len(desk.offering("Retry")) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda desk: desk.write(desk.file | {"status": "cancelled"}),
        lambda desk: desk.write(desk.file | {"phases": {}}),
        lambda desk: desk.write(driven(CRITICAL, taskId="another")),
        lambda desk: desk.handle(TaskGone(PATH)),
    ],
)
def test_no_attempt_is_left_running_for_a_task_that_is_no_more(change):
    desk = drive(FREE)
    change(desk)
    assert desk.aborted == ["p1"]


def test_there_is_one_progress_card_and_it_tells_the_time():
    desk = drive(FREE, CRITICAL)
    desk.wait(200)
    [card] = desk.chat
    assert "🔄 1. Step 1 · running · 3 min" in card.text
    desk.end()
    assert "✅ 1. Step 1 · 3 min 21 s\n│ 🔔 2. Step 2 · needs approval" in card.text
    assert len(desk.said("⚙️")) == 1


def test_only_a_task_that_the_bot_completed_is_pushed_and_only_once():
    assert drive({"status": "completed"}, settings={"syncs": True}).errands == []
    desk = drive(FREE, CRITICAL, settings={"syncs": True})
    desk.end()
    assert desk.errands == []
    desk.tap(desk.cards[0], "Skip")
    desk.restart()
    assert [type(each) for each in desk.errands] == [Sync]


@pytest.mark.parametrize("first", [CRITICAL, FREE])
def test_the_file_cannot_skip_a_gate_or_a_failure(first):
    desk = drive(first, FREE)
    if desk.running:
        desk.fail()
    desk.set("p1", status="skipped")
    assert ("p2" in desk.started, len(desk.said("Undid a skip"))) == (False, 1)
    desk.tap(desk.offering("Skip")[0], "Skip")
    assert desk.statuses == "skipped running"


def test_an_edit_between_attempts_is_asked_again_whatever_the_flags_now_say():
    desk = drive({**ASKS, "maxRetries": 1})
    desk.tap(desk.cards[0])
    desk.fail()
    desk.set("p1", task="Something else", requiresConfirmation=None)
    desk.wait(5)
    assert (desk.started, desk.status()) == (["p1"], "pending")


def test_a_completed_phase_that_leaves_the_file_and_returns_is_not_run_again():
    desk = drive(FREE, FREE)
    desk.end("p1")
    desk.write(desk.file | {"phases": {"p2": desk.phase("p2")}})
    desk.write(driven(FREE, FREE))
    assert (desk.started, desk.statuses) == (["p1", "p2"], "completed running")


def test_what_only_driving_reads_does_not_stop_an_agents_task():
    night = {"nightModeEnabled": False, "nightModeStart": "22:00 CST"}
    phase = {**ASKS, "maxRetries": "unlimited"}
    assert Desk(task(phase, userPreferences=night)).status() == "pending"
    with pytest.raises(ValueError, match="maxRetries: write a whole number"):
        drive(phase)
