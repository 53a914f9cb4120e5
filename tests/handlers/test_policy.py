import pytest

from tests.desk import ASKS, CRITICAL, FREE, HOUR, Desk, task

UNATTENDED = {"executionMode": "unattended"}


def prefers(action):
    return {"userPreferences": {"preferredAction": action}}


@pytest.mark.parametrize(
    ("phase", "fields", "expected"),
    [
        (CRITICAL, {}, "pending"),
        (CRITICAL | FREE, UNATTENDED | prefers("auto"), "pending"),
        (ASKS, {}, "pending"),
        (ASKS, prefers("ask-critical"), "pending"),
        (ASKS, {"executionMode": "parallel"}, "pending"),
        (ASKS, prefers("auto"), "approved"),
        (ASKS, UNATTENDED, "approved"),
        ({}, {}, None),
        ({}, prefers("ask"), "pending"),
        ({}, prefers("ask-critical"), None),
        ({}, prefers("ask") | UNATTENDED, None),
        (FREE, prefers("ask"), None),
        (ASKS | {"status": "starting"}, {}, "pending"),
        (CRITICAL | {"status": "running"}, {}, None),
        (CRITICAL, {"status": "failed"}, None),
        (ASKS | {"status": "Awaiting approval", "timeout": "30m"}, {}, "pending"),
        (ASKS | {"status": "approved"}, {"executionMode": "sequential"}, "pending"),
        ({"needsConfirmation": True, "status": "待确认"}, {}, "pending"),
        ({"confirmation": {"required": True}}, {}, "pending"),
        ({"needsConfirmation": True, "requiresConfirmation": None}, {}, "pending"),
        ({"confirmation": "required", "requiresConfirmation": None}, {}, "pending"),
    ],
)
def test_when_the_bot_asks(phase, fields, expected):
    desk = Desk(task(phase, **fields))
    assert desk.status() == expected
    assert len(desk.cards) == (expected == "pending")
    if expected == "approved":
        assert desk.phase()["confirmation"]["decidedBy"] == "auto"


@pytest.mark.parametrize(
    "phase",
    [
        *({"critical": "TRUE"}, {"Critical": 1}, {"critical": "是"}, {"type": " Publish "}),
        *({"requires_gateway_restart": "yes"}, {"riskLevel": "HIGH"}, {"risk": "高风险"}),
    ],
)
def test_what_makes_a_phase_critical_however_it_is_spelt(phase):
    desk = Desk(task(phase | FREE, **UNATTENDED))
    assert "Critical" in desk.cards[0].text


def test_a_phase_stays_critical_when_the_flag_is_removed_before_it_is_due():
    desk = Desk(task(FREE, CRITICAL))
    desk.set("p2", critical=False)
    desk.set("p1", status="completed")
    assert desk.status("p2") == "pending"


def test_defaults_come_from_the_file_then_its_agent_then_the_config():
    skill = {"skills": {"complex-task-subagent": prefers("ask")}}
    layers = {"agents": {"entries": {"a": skill, "b": {}}}, "defaults": prefers("auto")}
    assert Desk(task({}, agentId="a"), **layers).status() == "pending"
    assert Desk(task(ASKS, agentId="b"), **layers).status() == "approved"
    assert Desk(task({}, agentId="a", **prefers("ask-critical")), **layers).status() is None


def test_dependencies_decide_what_is_due():
    phases = ASKS, ASKS, ASKS | {"dependencies": ["p1", "p2"]}
    assert [Desk(task(*phases)).status(key) for key in ("p1", "p2")] == ["pending", None]
    desk = Desk(task(*phases, executionMode="parallel"))
    assert [desk.status(key) for key in ("p1", "p2", "p3")] == ["pending", "pending", None]


@pytest.mark.parametrize(
    ("word", "follower", "caution"),
    [
        ("skip", {"dependencies": ["p1"]}, "depends on “Step 1”, which was skipped"),
        ("reject", {}, "“Step 1”, was rejected"),
        ("skip", {}, None),
    ],
)
def test_what_follows_a_skip_or_a_refusal(word, follower, caution):
    desk = Desk(task(ASKS, FREE | follower))
    desk.say(word)
    desk.wait(3 * HOUR)
    assert desk.status("p2") == (caution and "pending")
    assert caution is None or caution in desk.cards[0].text


def test_a_task_with_nothing_to_ask_is_announced_once_and_can_be_made_to_ask():
    desk = Desk(task({}, {}, **UNATTENDED))
    desk.restart()
    [announcement] = desk.chat
    desk.tap(announcement, "Ask at every phase")
    assert desk.status() == "pending"
    assert not announcement.card.buttons


def test_an_abandoned_task_is_asked_and_never_goes_ahead_alone():
    desk = Desk(task(ASKS, ASKS, **UNATTENDED), age=25 * HOUR)
    desk.wait(3 * HOUR)
    assert desk.status() == "pending"
    desk.say("approve")
    desk.set("p1", status="completed")
    assert desk.status("p2") == "approved"  # someone answered, so it is not abandoned
