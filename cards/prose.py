"""An agent's Markdown as plain spans, cut into messages that either platform takes."""

import re
from collections.abc import Iterator
from dataclasses import replace

lazy from markdown_it import MarkdownIt  # most bots never relay
lazy from markdown_it.token import Token

from cards.card import Card, Span, Style
from cards.text import printable, units
from cards.wording import Voice

_ROOM = 3500
_SPAN_COST = 40  # its markup counts too, and Telegram keeps only 100 styles in a message
_MOST_MESSAGES = 10
# Narrow, since Feishu refuses a whole message for one address that it cannot read.
_ADDRESS = re.compile(
    r"(https?://[a-z0-9][a-z0-9.-]{0,250}(?::\d{1,5})?"
    r"(?:[/?#][\w.~/?#=&+%:@,;-]{0,500})?(?<![.,;:?]))",
    re.ASCII | re.IGNORECASE,
)
_MARKS: dict[str, Style] = {"strong": "bold", "em": "italic", "s": "struck"}


def answer_cards(voice: Voice, agent: str, markdown: str) -> list[Card]:
    """Each begins with the agent's name, so that none can pass for the bot's own word."""
    text = printable(markdown[: _ROOM * (_MOST_MESSAGES + 1)])
    pages = list(_pages(_spans(text))) or list(_pages(iter([Span(text)])))  # as "---" has none
    if len(pages) > _MOST_MESSAGES:
        pages[_MOST_MESSAGES - 1 :] = [
            [*pages[_MOST_MESSAGES - 1], Span("\n" + voice.say("talk.cut"))]
        ]
    name = Span(voice.say("talk.from", agent=agent), ("bold",))
    return [Card(prose=(name, Span("\n"), *page)) for page in pages]


def _spans(markdown: str) -> Iterator[Span]:
    lists, heading = 0, False
    parser = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
    for token in parser.disable("reference").parse(markdown):  # it would swallow "[1]: address"
        match token.type:
            case "inline":
                yield from _inline(token.children or [], ("bold",) if heading else ())
                yield Span("\n" if lists else "\n\n")
            case "fence" | "code_block":
                yield from (Span(token.content.rstrip("\n"), ("block",)), Span("\n"))
            case "heading_open" | "heading_close":
                heading = token.nesting > 0
            case "list_item_open":
                yield Span("  " * (lists - 1) + (f"{token.info}. " if token.info else "• "))
            case "blockquote_open":
                yield Span("▎")
            case kind if "_list_" in kind:
                lists += token.nesting
                yield Span("" if lists else "\n")


def _inline(tokens: list[Token], styles: tuple[Style, ...]) -> Iterator[Span]:
    """A link shows its address: words that hide one are how people are led astray."""
    address = ""
    for token in tokens:
        if mark := _MARKS.get(token.tag):
            styles = (*styles, mark) if token.nesting > 0 else styles[:-1]
        elif token.type == "code_inline":
            yield Span(token.content, ("code",))
        elif token.type in ("softbreak", "hardbreak"):
            yield Span("\n")
        elif token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        else:
            after = {"link_close": address, "image": f" ({token.attrs.get('src')})"}
            parts = _ADDRESS.split(printable(token.content) + after.get(token.type, ""))
            for number, part in enumerate(parts):
                yield Span(part, ("link",) if number % 2 else tuple(dict.fromkeys(styles)))


def _pages(spans: Iterator[Span]) -> Iterator[list[Span]]:
    page: list[Span] = []
    size = 0
    for span in (*_pieces(whole) for whole in spans):
        cost = units(span.text) + _SPAN_COST * bool(span.styles) + 8 * span.text.count("\n")
        if page and size + cost > _ROOM:
            yield page
            page, size = [], 0
        if page and not (span.styles or page[-1].styles):
            span = Span(page.pop().text + span.text)
        if page or span.text.strip():
            page.append(span)
            size += cost
    if page:
        yield [*page[:-1], replace(page[-1], text=page[-1].text.rstrip())]


def _pieces(span: Span) -> Iterator[Span]:
    """None longer than half a page, and cut after a line where there is one."""
    rest, longest = span.text, _ROOM // 2
    while rest:
        cut = len(rest) if len(rest) <= longest else rest.rfind("\n", 0, longest) + 1 or longest
        yield replace(span, text=rest[:cut])
        rest = rest[cut:]
