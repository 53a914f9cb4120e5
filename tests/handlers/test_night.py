"""Night mode, deciding in advance, and the preference files."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from handlers.model.preferences import PreferenceFile, Preferences
from handlers.model.run import Night
from tests.desk import ASKS, CRITICAL, FREE, HOUR, NOON, STAFF, Desk, driven, task

NIGHT = {"userPreferences": {"nightModeEnabled": True}}


def at(hour, minute=0):
    return NOON.replace(hour=hour, minute=minute)


def ahead(desk):
    return [shown for shown in desk.offering("Approve") if "step ahead" in shown.card.title]


@pytest.mark.parametrize(
    ("now", "start", "end", "begins", "hours"),
    [
        ("2027-01-04 12:00", 22, 8, "2027-01-04 22:00", 10),
        ("2027-01-05 03:00", 22, 8, "2027-01-04 22:00", 10),
        ("2027-01-05 08:00", 22, 8, "2027-01-05 22:00", 10),
        ("2027-01-04 23:00", 1, 6, "2027-01-05 01:00", 5),
        ("2027-03-28 07:59", 22, 8, "2027-03-27 22:00", 9),
        ("2027-10-31 07:59", 22, 8, "2027-10-30 22:00", 11),
        ("2027-03-27 23:00", 2, 8, "2027-03-28 03:00", 5),
    ],
)
def test_the_night_is_by_the_wall_clock(now, start, end, begins, hours):
    zone = ZoneInfo("Europe/Berlin")
    moment = datetime.fromisoformat(now).replace(tzinfo=zone).astimezone(UTC)
    night = Night.around(moment, time(start), time(end), zone)
    assert f"{night.start.astimezone(zone):%Y-%m-%d %H:%M}" == begins
    assert night.end - night.start == timedelta(hours=hours)


@pytest.mark.parametrize("written", ["22:00", "22:00:00", "22：00", 22, "10 PM", "22点"])
def test_a_time_of_day_has_many_spellings(written):
    assert Preferences(nightModeStart=written).night_mode_start == time(22)


def test_the_night_is_quiet_and_ends_in_one_summary_with_buttons():
    desk = Desk(driven(ASKS, CRITICAL, **NIGHT), now=at(23), agents=STAFF)
    desk.write(task(CRITICAL, taskId="other", checkpointsDir="b", **NIGHT), "/tasks/b.json")
    desk.end("p1")
    desk.wait(8 * HOUR)
    assert (desk.phase()["confirmation"]["decidedBy"], desk.started) == ("auto", ["p1"])
    assert [shown.card.silent for shown in desk.chat] == [True] * 3
    desk.wait(2 * HOUR)
    desk.restart()
    [summary] = desk.said("While you slept")
    assert "Done: Step 1\n│ Went ahead by itself: Step 1" in summary.text
    assert (len(summary.card.buttons), summary.card.silent) == (4, False)
    desk.tap(summary, f"Approve {desk.code('p2')}")
    assert desk.started == ["p1", "p2"]


def test_a_task_that_ends_in_the_night_is_in_the_summary_and_in_no_later_one():
    desk = Desk(driven(FREE, **NIGHT), now=at(23), agents=STAFF)
    desk.end()
    desk.restart(down=12 * HOUR)
    desk.wait(25 * HOUR)
    assert ["1/1 · complete" in shown.text for shown in desk.said("While you slept")] == [True]


def test_nightfall_does_not_answer_an_open_request_and_the_day_asks_again():
    desk = Desk(task(ASKS, ASKS, ASKS, **NIGHT), now=at(21, 50))
    desk.wait(HOUR + 60)
    assert (desk.status(), desk.said("has waited")) == ("pending", [])
    desk.wait(HOUR)
    assert desk.status() == "approved"
    desk.wait(9 * HOUR)
    desk.set("p1", status="completed")
    assert desk.status("p2") == "pending"


def test_half_an_hour_before_the_night_the_critical_phases_are_offered_once():
    desk = Desk(driven(FREE, ASKS, CRITICAL, **NIGHT), now=at(21), agents=STAFF)
    desk.wait(29 * 60)
    assert ahead(desk) == []
    desk.wait(2 * 60)
    desk.restart()
    [offer] = ahead(desk)
    desk.tap(offer)
    desk.wait(HOUR)
    assert desk.started == ["p1"]
    desk.end("p1")
    desk.end("p2")
    assert (desk.started, desk.phase("p3")["confirmation"]["decidedBy"]) == (
        ["p1", "p2", "p3"],
        "amy",
    )


@pytest.fixture
def desk():
    desk = Desk(driven(FREE, CRITICAL, CRITICAL, FREE), agents=STAFF)
    desk.say("/mode unattended")
    return desk


def test_a_skip_in_advance_lets_nothing_jump_the_queue(desk):
    for offer in ahead(desk):
        desk.tap(offer, "Skip")
    assert (desk.statuses, desk.file["executionMode"]) == (
        "running skipped skipped pending",
        "unattended",
    )
    desk.end("p1")
    assert desk.started == ["p1", "p4"]


def test_an_approval_in_advance_is_void_once_the_phase_changes(desk):
    desk.tap(ahead(desk)[0])
    desk.set("p2", output="somewhere else")
    desk.end("p1")
    assert (desk.started, desk.status("p2")) == (["p1"], "pending")


def test_an_approval_in_advance_is_void_once_the_phase_before_is_rejected(desk):
    desk.tap(ahead(desk)[1])
    desk.end("p1")
    desk.say("reject", reply_to=desk.cards[0])
    assert (desk.started, "“Step 2”, was rejected" in desk.cards[0].text) == (["p1"], True)


def test_an_offer_left_open_has_no_clock_and_is_asked_again_in_its_turn(desk):
    offer = ahead(desk)[0]
    desk.wait(3 * HOUR)
    assert desk.said("has waited") == []
    desk.end("p1")
    assert ("its turn came" in offer.text, len(desk.cards)) == (True, 1)


def with_preferences(document, *files):
    desk = Desk()
    desk.preference_files = tuple(map(PreferenceFile.model_validate, files))
    desk.write(document)
    return desk


@pytest.mark.parametrize("kind", ["apiCalls", "api_call", "APICALLS"])
def test_what_any_preference_file_forbids_is_critical_and_shows_its_alternative(kind):
    forbids = {"confirmations": {"apiCalls": {"allowed": "false", "alternative": "Use the cache"}}}
    allows = {"confirmations": {"apiCalls": {"allowed": True}}}
    desk = with_preferences(task({"type": kind}, executionMode="unattended"), allows, forbids)
    desk.wait(3 * HOUR)
    assert (desk.status(), "instead: Use the cache" in desk.cards[0].text) == ("pending", True)


@pytest.mark.parametrize(
    ("phase", "own", "in_file", "outcome"),
    [
        (ASKS, {"nonCritical": "ask_user"}, {"nonCritical": "auto_proceed"}, "pending"),
        (ASKS, {"nonCritical": "auto_proceed"}, {"nonCritical": "ask_user"}, "pending"),
        (CRITICAL, {"critical": "ask_user"}, {"critical": "skip_or_fallback"}, "pending"),
        (CRITICAL, {}, {"critical": "skip_or_fallback"}, "skipped"),
        ({"requiresGatewayRestart": True}, {}, {}, "pending"),
    ],
)
def test_a_preference_file_never_loosens_a_rule(phase, own, in_file, outcome):
    file = {"fallbackStrategies": in_file, "confirmations": {"gatewayRestart": {"allowed": True}}}
    desk = with_preferences(task(phase, userPreferences={"fallbackStrategies": own}), file)
    desk.wait(3 * HOUR)
    assert desk.status() == outcome


@pytest.mark.parametrize(("order", "started"), [((0, 1), ["p1", "p3"]), ((1, 0), ["p1"])])
def test_an_approval_in_advance_is_void_if_the_phase_before_is_skipped_later(desk, order, started):
    offers = ahead(desk)
    for number in order:
        desk.wait(5)
        desk.tap(offers[number], ("Skip", "Approve")[number])
    desk.end("p1")
    assert desk.started == started


def test_whoever_chooses_confirmation_at_night_is_asked_aloud_and_reminded():
    desk = Desk(driven(FREE, ASKS, **NIGHT), now=at(23), agents=STAFF)
    desk.say("/mode confirmation")
    desk.end("p1")
    desk.wait(HOUR)
    assert (desk.cards[0].card.silent, len(desk.said("has waited"))) == (False, 1)
