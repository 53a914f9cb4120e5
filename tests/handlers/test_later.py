"""Putting a request off, and when backups join."""

import pytest

from tests.desk import ASKS, BO, CRITICAL, HOUR, NOON, Desk, approver, task


def reminders(desk):
    return [shown for shown in desk.said("⏰") if not shown.card.title]


def test_later_moves_the_reminder_and_the_deadline_once_and_survives_a_restart():
    desk = Desk(task(ASKS))
    desk.wait(HOUR / 2)
    for _ in range(2):
        desk.tap(desk.cards[0], "💤")
    assert "15:00" in desk.cards[0].text
    desk.restart()
    desk.wait(HOUR - 60)
    assert reminders(desk) == []
    desk.wait(1.5 * HOUR)
    assert (len(reminders(desk)), desk.status()) == (1, "pending")
    desk.wait(120)
    assert desk.status() == "approved"


@pytest.mark.parametrize(
    ("words", "time", "explains"),
    [
        ("/later", "13:00", False),
        ("/later 30分钟", "12:30", False),
        ("/later 两小时", "14:00", False),
        ("/later 999d", "11 Jan", False),
        ("/later 明早", "13:00", True),
    ],
)
def test_how_long(words, time, explains):
    desk = Desk(task(ASKS))
    answer = desk.say(words)
    assert (time in answer, "/later 2h" in answer) == (True, explains)


def test_an_everyday_word_counts_only_as_a_reply():
    desk = Desk(task(ASKS))
    assert desk.say("稍后") == desk.say("退回") == ""
    assert "💤" in desk.say("稍后", reply_to=desk.cards[0])


def test_the_promised_reminder_comes_at_night_without_a_sound():
    night = {"nightModeEnabled": True}
    desk = Desk(task(CRITICAL, userPreferences=night), now=NOON.replace(hour=23))
    desk.tap(desk.cards[0], "💤")
    desk.wait(4 * HOUR)
    assert [shown.card.silent for shown in reminders(desk)] == [True]


def test_a_backup_joins_at_the_first_reminder_and_not_after_a_short_snooze():
    people = (approver("amy", "1"), approver("bo", "2", backup=True))
    desk = Desk(task(ASKS), approvers=people)
    desk.say("/later 5m")
    desk.wait(600)
    assert desk.tap(desk.cards[0], who=BO).level == "error"
    desk.wait(HOUR)
    named = [[each.name for each in shown.card.mentions] for shown in reminders(desk)]
    assert named == [["amy"], ["amy", "bo"]]
    desk.tap(desk.cards[0], who=BO)
    assert desk.status() == "approved"
