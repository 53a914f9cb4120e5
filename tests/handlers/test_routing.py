import json
from pathlib import Path

import pytest

from handlers.destinations import places_for
from handlers.model.place import Place
from handlers.model.roster import Peer
from handlers.routing import Inbound
from handlers.state import Context
from tests.desk import ASKS, GROUP, Desk, task, team

CASES = (Path(__file__).parents[1] / "cases/routing.jsonl").read_text().splitlines()


def test_every_case_from_openclaws_own_resolver_agrees():
    assert len(CASES) == 400
    for case in map(json.loads, CASES):
        written, expected = case["inbound"], case["expected"]
        inbound = Inbound(
            written["channel"],
            written["accountId"],
            Peer.model_validate(written["peer"]),
            Peer.model_validate(written["parentPeer"]) if "parentPeer" in written else None,
            written.get("guildId", ""),
            written.get("teamId", ""),
            tuple(written.get("memberRoleIds", ())),
        )
        route = team(**case["config"]).router.resolve(inbound)
        found = (route.agent, route.matched_by, route.session_key) if route else (None,) * 3
        wanted = (expected["agentId"], expected["matchedBy"], expected["sessionKey"])
        assert found == wanted, case["case"]


@pytest.mark.parametrize(("ids", "default"), [(["a", "main"], "main"), (["a", "b"], "a")])
def test_a_roster_that_openclaw_rejects_still_has_a_default(ids, default):
    assert team(agents={"list": [{"id": each} for each in ids]}).roster.default == default


def bound(agent, chat=None, account="*"):
    peer = {"peer": {"kind": "group", "id": chat}} if chat else {}
    return {"agentId": agent, "match": {"channel": "telegram", "accountId": account, **peer}}


OFFICE = {
    "accounts": {("telegram", "default"): ("-1",), ("telegram", "w"): ("-2",)},
    "agents": {"list": [{"id": name} for name in ("boss", "lead", "writer", "idle")]},
    "bindings": [
        bound("writer", account="w"),
        bound("writer", "-3"),
        bound("lead", "-4", "default"),
        bound("boss", "-5", "default"),
    ],
}


def test_cards_go_down_the_line_as_chats_refuse_them():
    desk, refused, line = Desk(**OFFICE), set(), []
    while places := places_for(
        Context(desk.ledger, desk.team, desk.now), "writer", "lead", refused
    ):
        line.append([f"{place.account} {place.chat}" for place in places])
        refused.update(places)
    assert line == [
        ["w -2", "default -3"],  # one card in -3, although either bot could post there
        ["w -3"],
        ["default -4"],
        ["default -5"],
        ["default -1"],
        ["default 1", "default 2"],
        ["w 1", "w 2"],
    ]


@pytest.mark.parametrize(
    ("phase", "fields", "chats"),
    [
        ({"agentId": "Writer", "subagent": "lead"}, {}, ["-2", "-3"]),
        ({"subagent": "lead"}, {"agentId": "writer"}, ["-4"]),
        ({"subagent": "subagent-audit"}, {"agentId": "lead"}, ["-4"]),
        ({"agentId": "idle"}, {"agentId": "lead"}, ["-4"]),
        ({}, {}, ["-5"]),
    ],
)
def test_the_card_goes_to_the_phases_agent(phase, fields, chats):
    desk = Desk(task(ASKS | phase, **fields), **OFFICE)
    assert [card.place.chat for card in desk.cards] == chats


def test_cards_and_news_reach_the_approvers_in_private_when_the_group_refuses():
    desk = Desk()
    desk.unreachable.add(GROUP)
    desk.write(task(ASKS))
    assert [card.place.chat for card in desk.cards] == ["1", "2"]
    desk.tap(desk.cards[0], "Skip")
    assert [news.place for news in desk.said("Task complete")] == [
        Place("telegram", "default", "1")
    ]
