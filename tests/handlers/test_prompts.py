"""Deciding with words: in a card's text box, or as the reply to a prompt."""

import pytest

from tests.desk import AMY, ASKS, BO, EVE, FREE, HOUR, Desk, task

APPROVE, SKIP, BACK = "Approve + note", "Skip + reason", "Send back"


def prompted(label, **fields):
    desk = Desk(task(FREE | {"status": "completed"}, ASKS, **fields))
    desk.tap(desk.cards[0], label)
    return desk, desk.chat[-1]


def decision(desk):
    return desk.status("p2"), desk.phase("p2")["confirmation"]["comment"]


@pytest.mark.parametrize(
    ("label", "words", "status", "comment"),
    [
        (APPROVE, "/approve 不要发朋友圈", "approved", "不要发朋友圈"),
        (APPROVE, "确认", "approved", None),
        (SKIP, "不行，太贵了", "skipped", "不行，太贵了"),
        (SKIP, "跳过 太贵", "skipped", "太贵"),
        (SKIP, "拒绝", "skipped", None),
        (SKIP, "/approve", "approved", None),
        (BACK, "能再短些吗？", "sent_back", "能再短些吗？"),
        (BACK, "不同意，LOGO 太大", "pending", None),
        (BACK, "不同意，太长", "sent_back", "不同意，太长"),
        (BACK, "重做，太长", "sent_back", "太长"),
    ],
)
def test_a_reply_to_a_prompt_decides(label, words, status, comment):
    desk, prompt = prompted(label)
    desk.say(words, reply_to=prompt)
    assert decision(desk) == (status, comment)


@pytest.mark.parametrize(
    ("label", "words"),
    [
        *(
            (label, w)
            for label in (APPROVE, SKIP, BACK)
            for w in ("算了", "点错了！", "Cancel", "…")
        ),
        *((APPROVE, w) for w in ("先别执行", "等等，我再看看", "算了 明天再说", "算了算了", "no")),
        *((APPROVE, w) for w in ("会通知顾客吗", "跳过", "/whatever")),
        *((APPROVE, w) for w in ("今天就不发了", "这个会不会删数据", "hold off until Monday")),
        *((SKIP, w) for w in ("确认", "然后呢", "what then?")),
        *((BACK, w) for w in ("确认", "跳过")),
    ],
)
def test_a_doubtful_reply_decides_nothing_and_nor_does_silence(label, words):
    desk, prompt = prompted(label, userPreferences={"otherReplies": "skip"})
    assert "Nothing decided yet" in desk.say(words, reply_to=prompt)
    desk.wait(2.1 * HOUR)
    assert decision(desk) == ("pending", None)


def test_a_prompt_is_for_whoever_tapped():
    desk, prompt = prompted(APPROVE)
    assert desk.say("mine", EVE, reply_to=prompt) == ""
    assert "Nothing decided yet" in desk.say("I would wait", BO, reply_to=prompt)
    desk.restart(down=HOUR)
    desk.say("go gently", reply_to=prompt)
    desk.tap(desk.chat[-1])
    assert decision(desk) == ("approved", "go gently")


@pytest.mark.parametrize(
    ("words", "who", "decided"),
    [
        ("确认", AMY, ("approved", "不要发朋友圈")),
        ("/approve 都发", AMY, ("approved", "都发")),
        ("确认", BO, ("approved", None)),
        ("跳过", AMY, ("skipped", None)),
    ],
)
def test_a_note_is_shown_and_goes_with_its_authors_approval(words, who, decided):
    desk, prompt = prompted(APPROVE)
    assert "不要发朋友圈" in desk.say("不要发朋友圈", reply_to=prompt)
    desk.restart()
    desk.say(words, who)
    assert decision(desk) == decided


def test_a_bare_yes_after_a_prompt_is_in_doubt_once():
    desk, _ = prompted(SKIP)
    assert "Nothing decided yet" in desk.say("确认")
    desk.say("确认")
    assert decision(desk) == ("approved", None)


@pytest.mark.parametrize("words", ["go gently", "算了"])
def test_a_late_reply_is_told_the_outcome(words):
    desk, prompt = prompted(APPROVE)
    desk.tap(desk.cards[0], "Skip", BO)
    assert "Skipped" in desk.say(words, reply_to=prompt)


def test_a_reply_does_not_land_on_the_request_that_replaced_its_own():
    desk, prompt = prompted(APPROVE)
    desk.set("p2", task="something else")
    assert "Withdrawn" in desk.say("go gently", reply_to=prompt)
    desk.wait(2.1 * HOUR)
    assert decision(desk) == ("pending", None)


def test_a_redelivered_tap_prompts_once():
    desk = Desk(task(ASKS))
    for _ in range(2):
        desk.tap(desk.cards[0], SKIP, key="tap 1")
    assert len(desk.said("with your reason")) == 1
