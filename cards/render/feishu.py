"""A Card as Feishu card JSON 2.0, or as a text message."""

from typing import Any

from cards.card import Button, Card, Section, Span, Tone, Verb
from cards.text import guard_links

Json = dict[str, Any]

_TEMPLATES = {
    Tone.INFO: "blue",
    Tone.ASK: "orange",
    Tone.ALERT: "red",
    Tone.GOOD: "green",
    Tone.MUTED: "grey",
}
_POST_STYLES = {"bold": "bold", "italic": "italic", "struck": "lineThrough"}
_WORD_JOINER = "\u2060"
_UNLINKED = str.maketrans({mark: mark + _WORD_JOINER for mark in ".:"})


def render_message(card: Card) -> tuple[str, Json]:
    """The message type and its content. A note goes as text, which can mention people."""
    if card.prose:
        return "post", {"zh_cn": {"content": _post_lines(card.prose)}}
    if card.title or card.buttons:
        return "interactive", render_card(card)
    lines = [_inert(line) for section in card.sections for line in section.lines]
    if card.mentions:
        lines.append(" ".join(f'<at user_id="{each.user_id}"></at>' for each in card.mentions))
    return "text", {"text": "\n".join(lines)}


def render_card(card: Card) -> Json:
    elements: list[Json] = []
    for section in card.sections:
        if elements:
            elements.append({"tag": "hr"})
        elements += _elements(section)
    # update_multi makes an edit show for everyone. The summary is the phone's notification.
    rendered: Json = {"schema": "2.0", "config": {"update_multi": True}}
    if card.title:
        rendered["config"]["summary"] = {"content": card.title}
        rendered["header"] = {"template": _TEMPLATES[card.tone], "title": _plain(card.title)}
    return rendered | {"body": {"elements": elements}}


def _post_lines(prose: tuple[Span, ...]) -> list[list[Json]]:
    """A post is a list of nodes for each line. No markup in a node's text is read."""
    lines: list[list[Json]] = [[]]
    for span in prose:
        if "block" in span.styles:
            lines += [[]] if lines[-1] else []
            lines[-1].append({"tag": "code_block", "text": span.text})
        elif "link" in span.styles:
            lines[-1].append({"tag": "a", "text": span.text, "href": span.text})
        else:
            styles = [_POST_STYLES[style] for style in span.styles if style in _POST_STYLES]
            style = {"style": styles} if styles else {}
            for number, text in enumerate(span.text.split("\n")):
                lines += [[]] if number else []
                lines[-1] += [{"tag": "text", "text": text, **style}] if text else []
    return [line or [{"tag": "text", "text": ""}] for line in lines]


def _elements(section: Section) -> list[Json]:
    elements: list[Json] = []
    if section.heading:
        elements.append({"tag": "div", "text": _plain(section.heading, text_size="heading")})
    if section.lines:
        elements.append({"tag": "div", "text": _plain("\n".join(section.lines))})
    for row in section.rows:
        elements.append({"tag": "column_set", "columns": list(map(_column, row))})
    if section.footnote:
        small = _plain(section.footnote, text_size="notation", text_color="grey")
        elements.append({"tag": "div", "text": small})
    return elements


def _column(button: Button) -> Json:
    value = {"gate": button.action.subject, "do": button.action.verb.value}
    element = {
        "tag": "button",
        "type": "primary" if button.action.verb is Verb.APPROVE else "default",
        "width": "fill",
        "text": _plain(button.label),
        "behaviors": [{"type": "callback", "value": value}],
    }
    return {"tag": "column", "width": "weighted", "weight": 1, "elements": [element]}


def _plain(text: str, **style: str) -> Json:
    return {"tag": "plain_text", "content": text, **style}


def _inert(text: str) -> str:
    """Text messages have tags and [links](…) but no escapes, so the syntax is broken up."""
    text = text.replace("<", "＜").replace("](", "] (").replace("**", f"*{_WORD_JOINER}*")
    return guard_links(text, plain=str, inert=lambda link: link.translate(_UNLINKED))
