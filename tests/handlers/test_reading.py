from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cards.request import Ending
from handlers.chat.reading import Command, Verdict, read

LINES = (Path(__file__).parents[1] / "cases/replies.tsv").read_text().splitlines()
ROWS = [line.split("\t") for line in LINES[2:]]


def meaning(text):
    verdict = read(text)
    if not isinstance(verdict, Verdict):
        return "none"
    return "approve" if verdict.ending is Ending.APPROVED else "skip"


@pytest.mark.parametrize(("text", "expected"), ROWS)
def test_every_shared_reply(text, expected):
    assert meaning(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("确认 k7q2", Verdict(Ending.APPROVED, "K7Q2")),
        ("确认Ｋ７Ｑ２。", Verdict(Ending.APPROVED, "K7Q2")),
        ("K7Q2 确认", Verdict(Ending.APPROVED, "K7Q2")),
        ("跳过 K7Q2 还没备份，明天再说", Verdict(Ending.SKIPPED, "K7Q2", "还没备份，明天再说")),
        ("skip K7Q2 not today", Verdict(Ending.SKIPPED, "K7Q2", "not today")),
        ("拒绝：金额（含税）不对", Verdict(Ending.REFUSED, None, "金额（含税）不对")),
        ("拒绝，还没备份呢", Verdict(Ending.REFUSED, None, "还没备份呢")),
        ("skip: see a.example/?b=1", Verdict(Ending.SKIPPED, None, "see a.example/?b=1")),
        ("/skip 404 errors", Verdict(Ending.SKIPPED, None, "404 errors", True)),
        ("/approve", Verdict(Ending.APPROVED, by_command=True)),
        ("／Approve k7q2 go slowly", Verdict(Ending.APPROVED, "K7Q2", "go slowly", True)),
        ("/approve looks fine", Verdict(Ending.APPROVED, None, "looks fine", True)),
        ("/approve K7Q", Verdict(Ending.APPROVED, "K7Q", "", True)),
        ("/STATUS 订单", Command("status", "订单")),
        ("状态", Command("status")),
    ],
)
def test_codes_reasons_and_commands(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("确认👎", "确认❌", "确认🤔", "@Bo 确认", "同意 K7Q2，但是等到明天", "K7Q2 确认 A2B3"),
        *("skip-level meeting", "/approve@other_bot", "/approved", "跳过 可以吗", "确认" * 3000),
    ],
)
def test_near_misses_decide_nothing(text):
    assert meaning(text) == "none"


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from([text for text, _ in ROWS]), st.text(), st.sampled_from("?？❓"))
def test_a_question_never_decides(start, middle, mark):
    assert meaning(start + middle + mark) == "none"
