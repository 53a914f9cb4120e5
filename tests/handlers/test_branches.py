import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from handlers.model.condition import Undecidable, holds
from handlers.model.task import Task
from tests.desk import ASKS, FREE, HOUR, STAFF, Desk, driven, task

RESULT = {
    "issues": [],
    "items": [{"n": 3}],
    "pass": True,
    "count": "12",
    "word": "a && !b",
    "no": None,
}


@pytest.mark.parametrize(
    ("condition", "answer"),
    [
        ("result.issues.length == 0", True),
        ("result.issues.length > 0", False),
        ("result.items[0].n >= 2.5 && result.pass === true", True),
        ("result.count > 9 || result.missing", True),
        ("!result.pass == false", True),
        ("!(result['count'] !== 12)", True),
        ("result.word == 'a && !b' && result.no == null", True),
        ("result.items[0].n > -1 and not result.no", True),
        ("result.missing == 0", None),
        ("result.issues", None),
        ("result.issues == 0", None),
        ("result.no < 1", None),
        ("0 < result.count < 5", None),
        ("result.__class__ != null", None),
        ("len(result.issues) == 0", None),
        ("issues.length == 0", None),
        ("9 ** 9 ** 9 > 0", None),
        ("result.count = 12", None),
        ("!" * 499 + "1" + " " * 10, None),
    ],
)
def test_a_condition_is_true_false_or_has_no_answer(condition, answer):
    if answer is None:
        with pytest.raises(Undecidable):
            holds(condition, RESULT)
    else:
        assert holds(condition, RESULT) is answer


PIECES = [
    "result",
    ".items",
    ".length",
    "[0]",
    "[",
    "]",
    "(",
    ")",
    "!",
    "-",
    "==",
    "<",
    "&&",
    "1",
    "'",
    " ",
    "\0",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_no_condition_has_any_other_outcome(condition):
    try:
        answer = holds(condition, RESULT)
    except Undecidable as why:
        answer = str(why)
    assert answer in (True, False) or answer[0].islower()


def fork(clean="p2", broken="p3"):
    return {
        "branches": {
            "clean": {"condition": "result.issues.length == 0", "nextPhase": clean},
            "broken": {"condition": "result.issues.length > 0", "nextPhase": broken},
        }
    }


def after(*keys):
    return {"dependencies": list(keys)}


def run_out(desk, **result):
    desk.end("p1", result=result)
    while desk.running:
        assert len(desk.running) == 1
        desk.end(next(iter(desk.running)))
    return " ".join(desk.started[1:])


@pytest.mark.parametrize(
    ("phases", "if_clean", "if_broken"),
    [
        ((fork(), after("p1"), after("p1"), after("p3"), after("p2", "p4")), "p2 p5", "p3 p4 p5"),
        ((fork(), after("p1"), after("p1"), {}), "p2 p4", "p3 p4"),
        ((fork("p2", "p4"), {}, {}, {}, after("p3", "p4")), "p2 p3 p5", "p4 p5"),
        ((fork(), after("p1", "p3"), after("p1")), "p2", "p3 p2"),
    ],
)
def test_one_branch_runs_and_a_phase_that_joins_them_goes_on(phases, if_clean, if_broken):
    for issues, expected in (([], if_clean), (["dead link"], if_broken)):
        desk = Desk(driven(*phases), agents=STAFF)
        assert run_out(desk, issues=issues) == expected
        assert (desk.file["status"], desk.cards) == ("completed", [])


@pytest.mark.parametrize(("default", "expected"), [({}, ""), ({"defaultNextPhase": "p3"}, "p3")])
def test_with_no_true_condition_the_default_is_taken(default, expected):
    branches = [{"condition": "result.n > 5", "nextPhase": "p2"}]
    desk = Desk(driven({"branches": branches, **default}, {}, after("p2")), agents=STAFF)
    assert run_out(desk, n=1) == expected


@pytest.mark.parametrize(
    ("answers", "statuses"),
    [
        (["Approve"], "completed running skipped"),
        (["Skip", "Approve"], "completed skipped running"),
        (["Skip", "Skip"], "completed skipped skipped"),
    ],
)
def test_a_condition_with_no_answer_asks_a_person_even_unattended(answers, statuses):
    document = driven(fork(), after("p1"), after("p1"), executionMode="unattended")
    desk = Desk(document, agents=STAFF)
    desk.end("p1", result={})
    desk.wait(3 * HOUR)
    for answer in answers:
        [card] = desk.cards
        assert (desk.started, 'no "issues"' in card.text) == (["p1"], True)
        desk.tap(card, answer)
    assert desk.statuses == statuses


def test_in_an_agents_task_the_branch_not_taken_is_skipped_without_a_question():
    desk = Desk(task(fork(), after("p1") | ASKS, after("p1") | ASKS))
    desk.set("p1", status="running")
    desk.checkpoint("p1", result={"issues": [1]})
    assert (desk.statuses, desk.status("p2")) == ("completed skipped pending", None)
    assert [card.card.title for card in desk.cards] == ["🔔 Approve? Step 3"]


@pytest.mark.parametrize(
    ("phases", "cause"),
    [
        ((fork("p2", "p9"), FREE), 'phases.p1.branches: there is no phase "p9"'),
        ((FREE, fork("p1", "p3"), FREE), "phases wait for each other: p1 → p2 → p1"),
        (({"branches": ["main", "dev"]},), "phases.p1.branches: there is no phase"),
    ],
)
def test_a_branch_that_cannot_be_followed_is_an_error_only_if_the_bot_drives(phases, cause):
    assert Task.model_validate(task(*phases, errorHandling="ask me")).order.targets == {}
    with pytest.raises(ValidationError, match=cause):
        Task.model_validate(driven(*phases))


def test_a_phase_that_may_belong_to_the_branch_not_taken_asks():
    desk = Desk(driven(fork("p2", "p4"), {}, {}, {}, {}), agents=STAFF)
    assert run_out(desk, issues=[]) == "p2 p3"
    assert "“Step 4”, a branch not taken" in desk.cards[0].text


def test_when_none_of_several_conditions_holds_a_person_chooses():
    branches = [{"condition": f"result.n == {n}", "nextPhase": f"p{n}"} for n in (2, 3)]
    desk = Desk(driven({"branches": branches}, {}, {}), agents=STAFF)
    assert (run_out(desk, n=1), "none of the conditions" in desk.cards[0].text) == ("", True)


def test_a_branch_that_someone_marked_completed_does_not_hold_up_the_question():
    desk = Desk(driven(fork(), after("p1"), after("p1")), agents=STAFF)
    desk.set("p2", status="completed")
    desk.end("p1")
    assert desk.status("p3") == "pending"


def test_a_checkpoint_that_comes_a_moment_late_settles_the_doubt():
    desk = Desk(task(fork(), after("p1"), after("p1")))
    desk.set("p1", status="completed")
    desk.checkpoint("p1", result={"issues": [1]})
    assert (desk.statuses, desk.cards) == ("completed skipped pending", [])
