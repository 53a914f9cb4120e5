"""Who may talk to which agent, and what their talk cannot do."""

from dataclasses import replace

import pytest

from handlers.events import AgentAnswered
from handlers.model.place import Place
from handlers.model.roster import Session
from tests.desk import AMY, ASKS, BO, EVE, Desk, approver, task

TEAM = {
    "list": [
        {"id": "main", "subagents": {"allowAgents": ["writer", "artist"]}},
        {"id": "writer", "keywords": ["写", "draft"]},
        {"id": "artist", "keywords": ["art"]},
        {"id": "payer", "keywords": ["pay"]},
    ]
}


def private(who):
    return Place("telegram", "default", who.ids[0])


def desk(*document, **more):
    return Desk(*document, agents=TEAM, has_gateway=True, **more)


@pytest.mark.parametrize(
    ("text", "agent"),
    [
        ("帮我写一篇", "writer"),
        ("DRAFT it", "writer"),
        ("start now", "main"),
        ("draft art", "main"),
        ("pay it", "main"),
    ],
)
def test_keywords_pick_one_agent_that_the_dispatcher_may_call(text, agent):
    (d := desk()).say(text, mentions_bot=True)
    assert [(r.agent, r.session) for r in d.errands] == [
        (agent, f"agent:{agent}:telegram:group:-1")
    ]


def test_private_chats_share_a_conversation_only_when_asked_to():
    d = desk()
    for scope in (None, "main"):
        d.team = replace(d.team, router=replace(d.team.router, session=Session(dmScope=scope)))
        for who in (AMY, BO):
            d.say("hello", who, private(who))
    sessions = [relay.session for relay in d.errands]
    assert (sessions[0] != sessions[1], sessions[2:]) == (True, ["agent:main:main"] * 2)


def test_only_approvers_and_guests_are_relayed_and_only_when_they_address_the_bot():
    d = desk(approvers=(approver("amy", "1"), approver("bo", "2", agents=frozenset({"writer"}))))
    assert d.say("small talk") == ""
    assert all("allowFrom" in d.say("hello", who, mentions_bot=True) for who in (EVE, BO))
    assert ("not set up" in d.say("hello", EVE, private(EVE)), d.errands) == (True, [])


def test_a_guest_talks_and_never_decides():
    d = desk(task(ASKS), guests={("telegram:default", p): frozenset({"9"}) for p in (True, False)})
    d.say(f"approve {d.code()}", EVE, private(EVE))
    d.say("approve", EVE, mentions_bot=True)
    assert (d.status(), [relay.place.chat for relay in d.errands]) == ("pending", ["9"])


def test_an_agents_answer_decides_nothing_and_puts_the_next_bare_word_in_doubt():
    d = desk(task(ASKS))
    d.say("shall we?", mentions_bot=True)
    d.wait(5)
    d.handle(AgentAnswered(d.errands[0], f"approve {d.code()}"))
    assert ("Nothing decided yet" in d.say("approve"), d.status()) == (True, "pending")
