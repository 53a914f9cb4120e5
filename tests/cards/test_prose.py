import json
from datetime import UTC

import pytest

from cards.prose import answer_cards
from cards.render import feishu, telegram
from cards.text import units
from cards.wording import Voice


def cards(markdown):
    return answer_cards(Voice("en", UTC), "main", markdown)


def test_markdown_is_formatted_and_nothing_hides_or_mentions():
    [card] = cards("# Plan\n\n- **a** <b>\n- [here](https://a.example/x) @amy\n\n```\nx < 1\n```")
    assert telegram.render_text(card) == (
        "<b>🤖 main</b>\n<b>Plan</b>\n\n• <b>a</b> &lt;b&gt;\n• here "
        '(<a href="https://a.example/x">https://a.example/x</a>) <code>@amy</code>\n\n'
        "<pre>x &lt; 1</pre>"
    )


@pytest.mark.parametrize(
    "piece",
    ["- a\n", "[a](b) ", "茶", "😀", "**a** ", '"\\', "a  \n", "https://a.example/x ", "`a` "],
)
def test_every_page_fits_both_platforms(piece):
    pages = cards(piece * 20_000)
    assert 1 < len(pages) <= 10
    for page in pages:
        content = json.dumps(feishu.render_message(page)[1], ensure_ascii=False)
        assert len(json.dumps(content, ensure_ascii=False).encode()) < 29_000
        assert units("".join(span.text for span in page.prose)) <= 4096


def test_splitting_loses_nothing():
    lines = [f"line {number}" for number in range(1200)]
    pages = cards("\n".join(lines))
    shown = ("".join(span.text for span in page.prose[2:]) for page in pages)
    assert [line for text in shown for line in text.splitlines()] == lines


@pytest.mark.parametrize("answer", ["---", "[1]: https://example.com/a"])
def test_no_answer_is_swallowed_as_markup(answer):
    [card] = answer_cards(Voice("en", UTC), "main", answer)
    assert "".join(span.text for span in card.prose).endswith(answer)
