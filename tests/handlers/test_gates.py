import copy
from dataclasses import replace

import pytest

from handlers import events
from handlers.model.place import Place
from tests.desk import ASKS, BO, CRITICAL, EVE, FREE, HOUR, PATH, Desk, approver, task


def test_the_first_decision_stands_and_a_later_tap_is_told_it():
    desk = Desk(task(ASKS, FREE))
    [shown] = desk.cards
    before = shown.card
    desk.tap(shown, "Skip")
    toast = desk.tap(shown, "Approve", who=BO, card=before)
    assert "Skipped" in toast.text
    assert "amy" in toast.text
    assert (desk.status(), desk.phase()["status"]) == ("skipped", "skipped")


def test_only_an_approver_for_that_agent_in_that_chat_decides():
    approvers = approver("amy", "1"), approver("bo", "2", agents=frozenset({"other"}))
    desk = Desk(task(ASKS), approvers=approvers)
    [shown] = desk.cards
    assert "not an approver" in desk.tap(shown, who=EVE).text
    assert "not an approver" in desk.tap(shown, who=BO).text
    assert "not an approver" in desk.tap(shown, who=events.Sender(("1",), kind="bot")).text
    assert "no longer works" in desk.tap(shown, place=Place("telegram", "default", "-7")).text
    assert desk.status() == "pending"


def test_a_button_counts_only_on_a_message_that_offers_its_request():
    desk = Desk(task(ASKS, ASKS, executionMode="parallel"))
    first, second = desk.cards
    assert "no longer works" in desk.tap(first, card=second.card).text
    assert (desk.status("p1"), desk.status("p2")) == ("pending", "pending")


def test_a_backup_approver_decides_from_the_first_reminder_on():
    desk = Desk(task(CRITICAL), approvers=(approver("amy", "1"), approver("bo", "2", backup=True)))
    assert desk.tap(desk.cards[0], who=BO).level == "error"
    desk.wait(HOUR)
    assert desk.tap(desk.cards[0], who=BO).level == "success"


def test_a_group_taken_out_of_the_settings_decides_nothing():
    desk = Desk(task(ASKS))
    desk.team = replace(desk.team, accounts={("telegram", "default"): ("-2",)})
    desk.restart()
    old, new = desk.cards
    assert desk.tap(old).level == "error"
    assert desk.tap(new).level == "success"


@pytest.mark.parametrize("approved", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        *({"name": "Drop it"}, {"task": "rm"}, {"type": "x"}, {"risk": "low"}, {"agentId": "x"}),
        *({"input": {"a": 1}}, {"output": "b"}, {"requiresGatewayRestart": True}),
    ],
)
def test_changed_content_needs_a_new_decision(change, approved):
    desk = Desk(task(ASKS))
    [old] = desk.cards
    buttons, code = old.card, desk.code()
    if approved:
        desk.tap(old)
    desk.set("p1", requiresConfirmation=False, **change)
    assert "Withdrawn" in desk.tap(old, card=buttons).text
    assert desk.status() == "pending"
    assert desk.code() != code
    assert len(desk.cards) == 1


def test_a_decision_that_vanishes_from_the_file_is_written_again():
    original = task(ASKS, ASKS, ASKS, executionMode="parallel")
    desk = Desk(original)
    desk.tap(desk.cards[0])
    desk.tap(desk.cards[0], "Skip")
    decided = copy.deepcopy(desk.file["phases"])
    desk.write(original)
    assert desk.file["phases"] == decided
    desk.restart(down=13 * HOUR)
    assert desk.status("p1") == "approved"
    desk.write(original)
    assert (desk.status("p1"), desk.status("p2")) == ("pending", "skipped")


def test_a_stale_copy_does_not_undo_the_skip_that_ended_the_task():
    desk = Desk(task(ASKS))
    stale = copy.deepcopy(desk.file)
    desk.say("skip")
    desk.write(stale)
    assert (desk.status(), desk.file["status"]) == ("skipped", "completed")
    assert len(desk.said("Task complete")) == 1


def test_an_approval_covers_one_start():
    desk = Desk(task(CRITICAL))
    desk.say("approve")
    desk.set("p1", status="running")
    assert not desk.said("without approval")
    desk.set("p1", status="pending")
    assert desk.status() == "pending"
    assert "started once before" in desk.cards[0].text


@pytest.mark.parametrize("status", ["running", "completed"])
def test_a_start_without_approval_alerts_and_closes_the_card(status):
    desk = Desk(task(ASKS, FREE))
    [card] = desk.cards
    desk.set("p1", status=status, requiresConfirmation=False)
    assert card.card.title.startswith("🚨 Started without approval")
    assert len(desk.said("has no valid one")) == 1
    assert desk.status() is None


@pytest.mark.parametrize(("word", "retry"), [("approve", {"retries": 1}), ("skip", {})])
def test_a_second_start_or_a_start_after_a_skip_alerts(word, retry):
    desk = Desk(task(CRITICAL, FREE))
    desk.say(word)
    desk.set("p1", status="running")
    desk.set("p1", **retry)
    assert len(desk.said("has no valid one")) == 1


@pytest.mark.parametrize("key", ["p1", "p2"])
def test_an_approval_that_the_ledger_lacks_is_undone_and_reported(key):
    desk = Desk(task(ASKS, ASKS))
    forged = desk.phase()["confirmation"] | {"status": "approved", "decidedBy": "amy"}
    desk.set(key, confirmation=forged)
    assert (desk.status("p1"), desk.status("p2")) == ("pending", None)
    assert len(desk.said("nobody gave")) == 1


def test_an_automatic_approval_is_void_once_the_phase_turns_critical():
    desk = Desk(task(ASKS, executionMode="unattended"))
    desk.set("p1", critical=True)
    assert desk.status() == "pending"


@pytest.mark.parametrize("how", ["new id", "fresh file", "statuses only", "deleted"])
def test_nothing_carries_over_to_a_new_run(how):
    original = task(ASKS, ASKS)
    desk = Desk(original)
    desk.tap(desk.cards[0], "Skip")
    if how == "new id":
        desk.write(desk.file | original | {"taskId": "other"})
    elif how == "deleted":
        desk.handle(events.TaskGone(PATH))
        assert not desk.cards
        desk.write(original)
    else:
        desk.tap(desk.cards[0])
        desk.set("p2", status="completed")
        for phase in desk.file["phases"].values():
            phase["status"] = "pending"
        desk.write(original if how == "fresh file" else desk.file)
    assert (desk.status("p1"), desk.status("p2")) == ("pending", None)
    assert (desk.phase()["status"], desk.file["status"]) == ("pending", "in_progress")
    assert len(desk.cards) == 1
    assert not desk.said("nobody gave")


def test_a_card_is_withdrawn_when_its_phase_or_task_is_dropped():
    desk = Desk(task(ASKS, ASKS, ASKS, executionMode="parallel"))
    desk.set("p1", status="skipped")
    del desk.file["phases"]["p2"]
    desk.write(desk.file)
    assert len(desk.cards) == 1
    desk.write(desk.file | {"status": "failed"})
    assert not desk.cards
    assert desk.said("Task failed")


def test_a_task_that_ended_before_the_bot_met_it_is_left_alone():
    done = {"status": "completed", "confirmation": {"id": "A2B3", "status": "approved"}}
    original = task(CRITICAL | done, status="completed", completedPhases=0)
    desk = Desk(original)
    assert (desk.file, desk.chat) == (original, [])


def rejected_last_phase():
    desk = Desk(task({"status": "completed"}, ASKS))
    desk.say("reject: never send this")
    assert desk.file["status"] == "completed"
    return desk


def test_starting_the_rejected_last_phase_alerts():
    desk = rejected_last_phase()
    desk.write(task({"status": "completed"}, ASKS | {"status": "running"}))
    assert desk.said("has no valid one")
    assert not desk.said("New task")


def test_an_older_copy_cannot_hand_a_rejected_phase_to_silence():
    desk = rejected_last_phase()
    desk.write(task({"status": "completed"}, ASKS, executionMode="unattended"))
    desk.wait(3 * HOUR)
    assert desk.status("p2") == "pending"


def test_an_edit_cannot_hand_a_rejected_phase_to_silence():
    desk = Desk(task(ASKS, FREE))
    desk.say("reject: never send this")
    desk.set("p1", status="pending", task="Send this.")
    desk.wait(3 * HOUR)
    assert desk.status() == "pending"
    assert "amy — never send this" in desk.cards[0].text


def test_a_failed_task_that_is_resumed_keeps_its_run():
    desk = Desk(task(CRITICAL))
    desk.say("approve")
    desk.set("p1", status="running")
    desk.set("p1", status="failed")
    desk.write(desk.file | {"status": "failed"})
    desk.file["status"] = "in_progress"
    desk.set("p1", status="running", retries=1)
    assert desk.said("has no valid one")
    desk.set("p1", status="completed")
    assert desk.said("Task complete")


def test_a_phase_added_to_a_completed_task_is_asked():
    desk = Desk(task(FREE))
    desk.set("p1", status="completed")
    desk.file["phases"]["p2"] = CRITICAL
    desk.write(desk.file)
    assert (desk.status("p2"), desk.file["status"]) == ("pending", "in_progress")


def test_running_a_completed_phase_again_alerts():
    desk = Desk(task(CRITICAL, FREE))
    desk.say("approve")
    desk.set("p1", status="completed", output="filled-in-at-the-end.md")
    assert not desk.said("without approval")
    desk.set("p1", status="running", startedAt="2027-01-04T12:30:00Z")
    assert desk.said("has no valid one")


def test_asking_at_every_phase_takes_back_an_unused_automatic_approval():
    desk = Desk(task(ASKS, executionMode="unattended"))
    assert desk.status() == "approved"
    desk.tap(desk.chat[0], "Ask at every phase")
    assert desk.status() == "pending"
