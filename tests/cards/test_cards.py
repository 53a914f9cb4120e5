import json
import re
from datetime import UTC
from html import unescape
from string import Formatter
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cards.card import Action, Card, Section, note
from cards.render import feishu, telegram
from cards.text import one_line
from cards.wording import PHRASES, Voice
from tests.desk import ASKS, NOON, Desk, task


def test_both_languages_have_the_same_phrases_and_blanks():
    zh, en = (
        {
            key: {name for _, name, _, _ in Formatter().parse(text) if name}
            for key, text in phrases.items()
        }
        for phrases in (PHRASES["zh"], PHRASES["en"])
    )
    assert zh == en


def test_times_are_local_and_spans_are_short():
    assert Voice("zh", ZoneInfo("Asia/Shanghai")).time(NOON) == "1月4日 20:00"
    spans = [Voice("en", UTC).span(seconds) for seconds in (2, 3600, 5430, 93600)]
    assert spans == ["2 s", "1 h", "1 h 30 min", "1 d 2 h"]


@pytest.mark.parametrize(
    "link", ["https://a.example/x?y", "pay.example.com", "@everyone", "/approve", "10.0.0.1"]
)
@pytest.mark.parametrize("before", ["see ", "请看"])
def test_what_telegram_would_link_by_itself_is_code(before, link):
    html = telegram.render_text(Card(title=f"{before}{link} <b>"))
    assert html == f"<b>{before}</b><code>{link}</code><b> &lt;b&gt;</b>"


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(alphabet="<>&/@.:\"' ab1确", min_size=1))
def test_telegram_shows_exactly_the_text_it_was_given(text):
    html = telegram.render_text(note(text))
    assert unescape(re.sub("</?code>", "", html)) == text
    assert "<" not in re.sub("</?code>", "", html)


def test_feishu_gets_outside_text_only_as_plain_text():
    markup = '<at user_id="all"></at> [pay](https://a.example)'
    _, text = feishu.render_message(note(markup))
    assert not re.search(r"<at|\]\(|://|a\.example", text["text"])
    _, card = feishu.render_message(Card(markup, sections=(Section(markup, (markup,)),)))
    assert set(re.findall(r'"tag": "(\w+)"', json.dumps(card))) == {"div", "plain_text"}


def test_outside_text_cannot_pose_as_another_line_or_steer_a_terminal():
    assert one_line("a\nRisk: low\x1b[2J\u202e!") == "a Risk: low [2J !"


@pytest.mark.parametrize("data", ["", "approve", "approve:", "delete:K7Q2", "approve:K7 Q2"])
def test_data_that_is_on_no_button_is_no_action(data):
    assert Action.unpack(data) is None


def test_the_longest_texts_still_fit_a_message():
    long = "😀" * 5000
    desk = Desk()
    phase = ASKS | dict.fromkeys(("name", "task", "type", "risk"), long) | {"agentId": long[:500]}
    for n in range(8):
        document = task(*[phase] * 15, taskName=long, executionMode="parallel")
        desk.write(document, f"/tasks/{n}/task-progress.json")
    for words in ("/status", "确认"):
        desk.say(words)
    for card in desk.cards[:12]:
        desk.say(f"跳过 {long[:4000]}", reply_to=card)
    desk.say("/history")
    for shown in desk.chat:
        plain = unescape(re.sub("<[^>]+>", "", telegram.render_text(shown.card)))
        assert len(plain.encode("utf-16-le")) <= 2 * 4096
        assert len(json.dumps(feishu.render_card(shown.card), ensure_ascii=False).encode()) < 25_000
