"""The rules hold on random walks, and the walks notice when a rule is broken on purpose."""

import inspect
import textwrap
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from handlers.chat import taps
from handlers.drive import starts
from handlers.requests import clock, deciding, posts
from handlers.tasks import policy, runs
from tests.chaos.form import sized
from tests.chaos.model import witness
from tests.chaos.model.machine import Machine

# What the walks must reach, or they prove little. The short form is held to the first five.
LANDMARKS = (
    *("decisions: approved", "decisions: auto_approved", "restarts", "launches", "withdrawals"),
    *("fallbacks", "restarts with effects pending", "decisions by message", "approvals at night"),
    *("decisions: sent_back", "decisions: auto_skipped", "launches of critical phases"),
)

# For each rule: a function, a piece of its source, and what is put in its place.
BREAKAGES = {
    witness.ONE_DECISION: [
        (taps.on_tap, "if request.is_open:", "if True:"),
        (deciding.decide, "if not request.is_open:", "if False:"),
    ],
    witness.ONLY_APPROVERS: [(deciding.approver_behind, "event.sender.ids", "('1',)")],
    witness.SILENCE: [(policy.Policy.rules, "elif critical:", "elif False:")],
    witness.GATED: [(starts.start_the_cleared, "gate_of(look, key) is Gate.NONE", "True")],
    witness.STAYS_PUT: [(runs.current_run, " and old.task_id == task.task_id", "")],
    witness.ON_SHOW: [(posts.send_card, "yield Show(place, post.id)", "")],
    witness.NOT_LOST: [(taps._tapped_post, "known if here", "known if not here")],
    witness.AS_MEANT: [(taps._press, "ENDINGS[verb]", "Ending.APPROVED")],
    witness.KEEPS_TIME: [(clock.discount, "request.waited(since)", "request.waited(ctx.now)")],
}


def walk(walks, phases, number=1):
    counts = Counter()
    chosen = settings(
        max_examples=walks,
        stateful_step_count=60,
        phases=phases,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(number)(lambda: Machine(counts)), settings=chosen)
    return counts


def test_the_rules_hold_whatever_happens(record_property):
    counts = walk(sized(25, 3000), [Phase.generate, Phase.shrink])
    for name, number in sorted(counts.items()):
        record_property(name, number)
    assert [name for name in sized(LANDMARKS[:5], LANDMARKS) if not counts[name]] == []


@pytest.mark.parametrize("rule", BREAKAGES)
def test_a_rule_that_is_broken_on_purpose_is_caught(rule, monkeypatch):
    for function, old, new in BREAKAGES[rule]:
        monkeypatch.setattr(function, "__code__", rewritten(function, old, new))
    # One broken rule can take another with it, and a walk ends at whichever it meets first.
    assert rule in map(first_breach, range(1, 13))


def first_breach(number):
    with pytest.raises(witness.Breach) as caught:
        walk(1000, [Phase.generate], number)
    return caught.value.rule


def rewritten(function, old, new):
    source, made = textwrap.dedent(inspect.getsource(function)), {}
    assert old in source, f"{function.__name__} has changed: break it some other way"
    exec(source.replace(old, new), function.__globals__, made)
    return made[function.__name__].__code__
