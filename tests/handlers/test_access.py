import pytest

from handlers.model.roster import AgentToAgent
from tests.desk import CRITICAL, Desk, driven


def staff(boss=None, **more):
    agents = {"boss": {"default": True, **(boss or {})}, "Writer": {}, "other": {}}
    return {"customAgents": {name: a | {"run": "work"} for name, a in agents.items()}, **more}


def allows(*names):
    return {"subagents": {"allowAgents": names}}


def control(**rules):
    return {"accessControl": {"Boss": rules}}


@pytest.mark.parametrize(
    ("agents", "between", "rule"),
    [
        (staff(), {}, None),
        (staff(allows("WRITER")), {"allow": ["boss", "w*"]}, None),
        (staff(allows("*"), defaults=allows()), {"allow": []}, None),
        (staff(**control(canCall=["writer"], cannotCall=[])), {}, None),
        (staff(allows()), {}, "agents.boss.subagents.allowAgents"),
        (staff(defaults=allows("other")), {}, "agents.defaults.subagents.allowAgents"),
        (staff(**control(canCall=[])), {}, "agents.accessControl.boss.canCall"),
        (
            staff(allows("*"), **control(canCall=["*"], cannotCall="writer")),
            {},
            "agents.accessControl.boss.cannotCall",
        ),
        (staff(allows("*")), {"enabled": "false"}, "tools.agentToAgent.enabled"),
        (staff(), {"allow": ["writer"]}, "tools.agentToAgent.allow"),
        (staff(), {"allow": ["boss"]}, "tools.agentToAgent.allow"),
    ],
)
def test_a_refusal_names_its_rule(agents, between, rule):
    between = AgentToAgent.model_validate(between)
    desk = Desk(driven({}, {"agentId": "writer"}), agents=agents, agent_to_agent=between)
    desk.end("p1")
    assert desk.started == (["p1"] if rule else ["p1", "p2"])
    assert [f"boss → writer ({rule})" in s.text for s in desk.offering("Retry")] == [True] * bool(
        rule
    )


@pytest.mark.parametrize(
    ("agent", "cause"),
    [("writer", "not allowed"), ("nobody", "no agent “nobody”"), ("boss", "no run command")],
)
def test_nobody_is_asked_to_approve_what_cannot_run_and_retry_does_not_force_it(agent, cause):
    agents = staff(allows())
    del agents["customAgents"]["boss"]["run"]
    desk = Desk(driven({**CRITICAL, "agentId": agent}), agents=agents)
    desk.tap(desk.offering("Retry")[0], "Retry")
    [card] = desk.offering("Retry")
    assert (desk.cards, desk.started, cause in card.text) == ([], [], True)


def test_a_misspelt_caller_is_not_free_of_the_rules():
    desk = Desk(driven({"agentId": "writer"}, agentId="bsos"), agents=staff(allows()))
    assert (desk.started, bool(desk.said("no agent “bsos”"))) == ([], True)
