from dataclasses import replace

import pytest

from handlers.events import Sender, Unreached
from handlers.model.place import Place
from tests.desk import ASKS, BO, CRITICAL, EVE, FREE, GROUP, HOUR, Desk, Shown, task

PRIVATE = Place("telegram", "default", "1")


def two_open():
    return Desk(task(ASKS, ASKS, executionMode="parallel"))


def test_with_two_cards_open_a_word_needs_a_code_or_a_reply():
    desk = two_open()
    assert "Which one" in desk.say("确认")
    assert "Which one" in desk.say("确认", reply_to=desk.chat[-1])
    assert "not that of the card" in desk.say(f"确认 {desk.code('p1')}", reply_to=desk.cards[1])
    assert "No request has" in desk.say("/approve Z9Z")
    assert (desk.status("p1"), desk.status("p2")) == ("pending", "pending")
    desk.say("跳过", reply_to=desk.cards[1])
    desk.say(f"确认 {desk.code('p1').lower()}")
    assert (desk.status("p1"), desk.status("p2")) == ("approved", "skipped")
    assert not any(shown.card.buttons for shown in desk.chat)


@pytest.mark.parametrize(
    ("closed_by_sender", "seconds", "doubted"),
    [(True, 2, True), (True, 4, False), (False, 29, True), (False, 31, False)],
)
def test_a_word_just_after_another_card_closed_is_in_doubt(closed_by_sender, seconds, doubted):
    desk = two_open()
    desk.tap(desk.cards[0], **({} if closed_by_sender else {"who": BO}))
    desk.wait(seconds)
    assert ("Do you mean this one" in desk.say("确认")) is doubted
    if doubted:
        assert desk.status("p2") == "pending"
        desk.say("确认")
    assert desk.status("p2") == "approved"


def test_a_word_that_arrives_late_lands_on_nothing_new():
    desk = Desk(task(ASKS, ASKS))
    meant_for_the_first = desk.message("确认")
    desk.tap(desk.cards[0], "Skip", who=BO)
    desk.wait(HOUR)
    desk.hear(meant_for_the_first)
    assert desk.status("p2") == "pending"


def test_a_late_word_is_still_in_doubt_between_the_cards_that_were_open():
    desk = two_open()
    either = desk.message("确认")
    desk.tap(desk.cards[0], who=BO)
    desk.wait(600)
    desk.hear(either)
    assert desk.status("p2") == "pending"


def test_a_word_sent_three_times_decides_once():
    desk = two_open()
    burst = [desk.message("确认") for _ in range(3)]
    desk.tap(desk.cards[0])
    for message in burst:
        desk.hear(message)
    assert desk.status("p2") == "pending"


@pytest.mark.parametrize(
    ("phase", "speaker", "seconds", "mentioned", "decides"),
    [
        (CRITICAL, EVE, 60, False, False),
        (CRITICAL, Sender(("5",), kind="bot"), 60, False, False),
        (CRITICAL, EVE, 60, True, True),
        (CRITICAL, EVE, 121, False, True),
        (CRITICAL, Sender(("1",)), 60, False, True),
        (ASKS, EVE, 60, False, True),
    ],
)
def test_agreeing_with_someone_else_is_not_approving(phase, speaker, seconds, mentioned, decides):
    desk = Desk(task(phase))
    desk.say("今晚吃火锅吧", who=speaker)
    desk.wait(seconds)
    desk.say("同意", mentions_bot=mentioned)
    assert (desk.status() == "approved") is decides
    desk.say("同意")
    assert desk.status() == "approved"


def test_a_reply_to_another_message_and_other_talk_decide_nothing():
    desk = Desk(task(ASKS))
    assert desk.say("确认", reply_to=Shown("999", GROUP, None, None)) == ""
    assert desk.say("确认一下下午的会") == ""
    assert desk.say("确认", place=replace(GROUP, topic="7")) == ""
    assert desk.status() == "pending"


@pytest.mark.parametrize(
    ("who", "answer"),
    [
        (EVE, "not an approver"),
        (Sender(("1",), kind="anonymous"), "Anonymous"),
        (Sender(("1",), kind="bot"), ""),
    ],
)
def test_only_a_listed_person_decides_or_holds(who, answer):
    desk = Desk(task(ASKS))
    for words in ("确认", f"/approve {desk.code()}"):
        assert answer in desk.say(words, who=who)
    desk.say("先别执行", who=who, reply_to=desk.cards[0])
    assert desk.status() == "pending"
    desk.wait(2 * HOUR)
    assert desk.status() == "approved"


def test_any_other_reply_holds_the_request_even_through_an_edit():
    desk = Desk(task(ASKS))
    assert "will not go ahead" in desk.say("先别执行", reply_to=desk.cards[0])
    assert "keeps waiting" in desk.cards[0].text
    desk.set("p1", task="the same, in other words")
    desk.wait(3 * HOUR)
    assert (desk.status(), desk.file.get("executionMode")) == ("pending", None)


def test_other_replies_can_skip_instead():
    desk = Desk(task(ASKS, FREE, userPreferences={"otherReplies": "skip"}))
    desk.say("先别执行", reply_to=desk.cards[0])
    assert (desk.status(), desk.phase()["confirmation"]["comment"]) == ("skipped", "先别执行")


@pytest.mark.parametrize("first", ["好", "确认"])
def test_in_private_the_open_request_is_shown_and_the_next_word_decides(first):
    desk = Desk(task(ASKS))
    assert desk.code() in desk.say(first, place=PRIVATE)
    assert desk.status() == "pending"
    desk.say("确认", place=PRIVATE)
    assert desk.status() == "approved"


def test_an_unknown_chat_learns_only_its_ids():
    desk = Desk(task(ASKS))
    for place, who in ((replace(GROUP, chat="-8"), BO), (replace(GROUP, chat="9"), EVE)):
        assert "not set up" in desk.say("/status", place=place, who=who)
        assert "Step 1" not in desk.say(f"/approve {desk.code()}", place=place, who=who)
        assert f"Chat id: {place.chat}" in desk.say("/id", place=place, who=who)
    assert desk.status() == "pending"


def test_a_redelivered_message_is_answered_once():
    desk = Desk(task(ASKS))
    message = desk.message("/status")
    assert [bool(desk.hear(message)) for _ in range(2)] == [True, False]


def test_a_quiet_chats_history_is_found_behind_a_busy_ones():
    binding = {
        "agentId": "b",
        "match": {"channel": "telegram", "peer": {"kind": "group", "id": "-2"}},
    }
    desk = Desk(task(ASKS, FREE, taskName="Ours"), bindings=[binding])
    desk.tap(desk.cards[0])
    desk.wait(1)
    busy = task(*[ASKS | {"dependencies": []}] * 400, agentId="b", executionMode="unattended")
    desk.write(busy, "/tasks/b/task-progress.json")
    assert desk.ledger.figures()["decisions"] == 401
    assert "Ours" in desk.say("/history")


def test_status_and_history_show_only_that_chats_tasks():
    binding = {
        "agentId": "b",
        "match": {"channel": "telegram", "peer": {"kind": "group", "id": "-2"}},
    }
    desk = Desk(task(ASKS, FREE, taskName="Ours"), bindings=[binding])
    desk.write(task(ASKS, taskName="Theirs", agentId="b"), "/tasks/b/task-progress.json")
    for card in desk.cards:
        desk.tap(card)
    for command in ("/status", "/history"):
        assert "Ours" in desk.say(command, who=EVE)
        assert "Theirs" not in desk.say(command, who=EVE)
        assert "Theirs" in desk.say(command, place=PRIVATE)
    assert "Ours" not in desk.say("/status their", place=PRIVATE)


@pytest.mark.parametrize(
    "form", ["/approve 编号{}", "/approve ({})", "跳过，{} 先不做", "跳过 K702", "/approve 2"]
)
def test_a_word_that_names_one_request_never_decides_another(form):
    desk = two_open()
    desk.tap(desk.cards[0], who=BO)
    desk.wait(60)
    assert desk.say(form.format(desk.code("p1")))
    assert desk.status("p2") == "pending"


@pytest.mark.parametrize("target", ["a list", "a withdrawn card"])
def test_an_objection_holds_wherever_the_request_was_shown(target):
    desk = Desk(task(ASKS))
    if target == "a list":
        desk.say("/status")
    shown = desk.chat[-1]
    if target == "a withdrawn card":
        desk.set("p1", task="reworded")
    desk.say("先别执行", reply_to=shown)
    desk.wait(3 * HOUR)
    assert desk.status() == "pending"


def test_an_old_list_does_not_make_a_bare_word_count():
    desk = Desk(task(ASKS))
    desk.say("/status", place=PRIVATE)
    desk.wait(1800)
    assert "Do you mean" in desk.say("同意", place=PRIVATE)
    assert desk.status() == "pending"


def test_a_card_in_a_chat_that_refused_a_later_message_is_still_answered_and_redrawn():
    desk = Desk(task(ASKS))
    [card] = desk.cards
    desk.handle(Unreached(GROUP))
    desk.say("确认")
    assert (desk.status(), card.card.buttons) == ("approved", ())
