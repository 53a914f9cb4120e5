from dataclasses import replace
from datetime import timedelta

import pytest

from handlers import events
from tests.desk import ASKS, CRITICAL, GROUP, HOUR, PATH, Desk, approver, task


def reminders(desk):
    return [shown for shown in desk.said("⏰") if shown.place == GROUP]


def test_two_reminders_and_then_what_is_safe_goes_ahead():
    desk = Desk(task(ASKS, ASKS, CRITICAL, executionMode="confirmation"))
    [card] = desk.cards
    desk.wait(HOUR - 1)
    assert not reminders(desk)
    desk.wait(1)
    [first] = reminders(desk)
    assert (first.reply_to, [m.name for m in first.card.mentions]) == (card.id, ["amy", "bo"])
    desk.wait(HOUR - 1)
    assert desk.status() == "pending"
    desk.wait(1)
    assert desk.phase()["confirmation"]["decidedBy"] == "auto"
    assert (desk.file["executionMode"], desk.file["notification"]["reminderCount"]) == (
        "unattended",
        2,
    )

    desk.set("p1", status="completed")
    assert (desk.status("p2"), desk.cards) == ("approved", [])
    desk.set("p2", status="completed")
    desk.tap(desk.cards[0])
    assert desk.file["executionMode"] == "confirmation"


def test_a_critical_phase_waits_with_one_line_a_day():
    desk = Desk(task(CRITICAL))
    desk.wait(50 * HOUR)
    assert desk.status() == "pending"
    assert [len(each.card.sections[0].lines) for each in reminders(desk)] == [2, 3, 1, 1]


@pytest.mark.parametrize(
    ("phase", "preferences", "status", "mode"),
    [
        (ASKS, {"autoFallbackToUnattended": False}, "pending", None),
        (ASKS, {"fallbackStrategies": {"nonCritical": "ask_user"}}, "pending", "unattended"),
        (
            CRITICAL,
            {"fallbackStrategies": {"critical": "skip_or_fallback"}},
            "skipped",
            "unattended",
        ),
    ],
)
def test_other_fallbacks(phase, preferences, status, mode):
    desk = Desk(task(phase, CRITICAL, userPreferences=preferences))
    desk.wait(2 * HOUR)
    assert (desk.status(), desk.file.get("executionMode")) == (status, mode)


def test_a_fallback_leaves_parallel_in_place_and_other_open_requests_waiting():
    desk = Desk(
        task(ASKS, ASKS | {"confirmationTimeout": 5 * HOUR * 1000}, executionMode="parallel")
    )
    desk.wait(3 * HOUR)
    assert [desk.status("p1"), desk.status("p2")] == ["approved", "pending"]
    assert desk.file["executionMode"] == "parallel"


def test_a_fallback_ends_with_its_run():
    desk = Desk(task(ASKS))
    desk.wait(2 * HOUR)
    desk.write(task(ASKS, taskId="next", executionMode="unattended"))
    assert (desk.status(), desk.file.get("executionMode")) == ("pending", None)


def test_an_edit_cannot_loosen_an_open_request():
    desk = Desk(task(ASKS))
    looser = {"fallbackTimeout": 1000, "preferredAction": "auto"}
    desk.write(desk.file | {"executionMode": "unattended", "userPreferences": looser})
    desk.set("p1", requiresConfirmation=False)
    desk.wait(HOUR)
    assert desk.status() == "pending"


def test_an_edit_can_tighten_it():
    desk = Desk(task(ASKS))
    desk.set("p1", critical=True)
    assert "keeps waiting" in desk.cards[0].text
    desk.wait(3 * HOUR)
    assert desk.status() == "pending"


def stopped(desk):
    desk.restart(down=9 * HOUR)


def asleep(desk):
    desk.now += timedelta(hours=9)


def clock_set_back(desk):
    desk.now -= timedelta(hours=9)


def deaf(desk):
    desk.handle(events.Deaf(GROUP.bot, desk.now, "no network"))
    desk.wait(9 * HOUR)
    desk.handle(events.Listening(GROUP.bot))


def thrown_out(desk):
    desk.unreachable = {GROUP, *(replace(GROUP, chat=user) for user in "12")}
    desk.handle(events.Unreached(GROUP))
    desk.wait(9 * HOUR)
    desk.unreachable = set()
    desk.handle(events.Joined(GROUP))


@pytest.mark.parametrize("outage", [stopped, asleep, clock_set_back, deaf, thrown_out])
def test_an_outage_is_not_silence(outage):
    desk = Desk(task(ASKS))
    desk.wait(1.5 * HOUR)
    outage(desk)
    desk.wait(0.4 * HOUR)
    assert (desk.status(), len(reminders(desk))) == ("pending", 1)
    desk.wait(0.2 * HOUR)
    assert (desk.status(), len(reminders(desk))) == ("approved", 2)


def test_after_an_outage_people_are_told_to_tap_again():
    desk = Desk(task(ASKS, ASKS, executionMode="parallel"))
    desk.restart(down=60)
    assert not desk.said("tap again")
    desk.restart(down=600)
    assert len(desk.said("tap again")) == 1


def test_the_clock_stands_still_while_nobody_may_decide():
    desk = Desk(task(ASKS), approvers=())
    desk.wait(3 * HOUR)
    assert (desk.status(), reminders(desk)) == ("pending", [])


def test_a_card_that_no_chat_took_is_tried_again():
    desk = Desk(approvers=())
    desk.unreachable.add(GROUP)
    desk.write(task(ASKS))
    desk.wait(HOUR)
    desk.unreachable.clear()
    desk.wait(HOUR)
    assert len(desk.cards) == 1


def test_a_stale_copy_does_not_bring_an_ended_fallback_back():
    desk = Desk(task(CRITICAL, ASKS))
    desk.wait(2 * HOUR)
    desk.say("approve")
    desk.file["executionMode"] = "unattended"
    desk.set("p1", status="completed")
    assert (desk.status("p2"), desk.file.get("executionMode")) == ("pending", None)


def test_the_files_strategies_add_to_the_configs():
    def choose(**strategies):
        return {"userPreferences": {"fallbackStrategies": strategies}}

    desk = Desk(task(ASKS, **choose(critical="ask_user")), defaults=choose(nonCritical="ask_user"))
    desk.wait(3 * HOUR)
    assert desk.status() == "pending"


def test_a_card_that_only_a_bystander_sees_also_goes_to_an_approver():
    desk = Desk(accounts={("telegram", "default"): ("9",)}, approvers=(approver("amy", "1"),))
    desk.unreachable.add(replace(GROUP, chat="1"))
    desk.write(task(ASKS))
    desk.wait(3 * HOUR)
    assert desk.status() == "pending"
    desk.unreachable.clear()
    desk.handle(events.Joined(replace(GROUP, chat="1")))
    assert [card.place.chat for card in desk.cards] == ["9", "1"]


def test_a_group_taken_out_of_the_settings_runs_no_clock():
    desk = Desk(task(ASKS))
    desk.team = replace(desk.team, accounts={("telegram", "default"): ()})
    desk.unreachable = {replace(GROUP, chat=user) for user in "12"}
    desk.restart()
    desk.wait(3 * HOUR)
    assert (desk.status(), reminders(desk)) == ("pending", [])


def test_an_unreadable_file_stops_the_clock_and_each_cause_is_told_once():
    desk = Desk(task(ASKS))
    for cause in ("line 3", "line 3", "line 9"):
        desk.handle(events.FileTrouble(PATH, "unreadable", cause))
    desk.wait(3 * HOUR)
    assert (len(desk.said("Cannot read")), reminders(desk)) == (2, [])
    desk.write(desk.file)
    desk.wait(HOUR)
    assert len(reminders(desk)) == 1
