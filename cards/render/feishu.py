"""A Card as Feishu card JSON 2.0, or as a text message."""

import re
from typing import Any

from cards.card import Button, Card, Form, Section, Span, Tone, Verb, in_pairs
from cards.text import guard_links

type Json = dict[str, Any]

WORDS = "words"  # the name of the text box
_TEMPLATES = {
    Tone.INFO: "blue",
    Tone.ASK: "orange",
    Tone.ALERT: "red",
    Tone.GOOD: "green",
    Tone.MUTED: "grey",
}
_POST_STYLES = {"bold": "bold", "italic": "italic", "struck": "lineThrough"}
_UNFOLD: Json = {  # without an arrow, a folded panel looks like a line of text
    "icon": {"tag": "standard_icon", "token": "down-small-ccm_outlined"},
    "icon_position": "follow_text",
    "icon_expanded_angle": -180,
}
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
        elements += _elements(section, card.picture_keys)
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


def _elements(section: Section, picture_keys: dict[str, str]) -> list[Json]:
    elements: list[Json] = []
    if section.heading:
        elements.append({"tag": "div", "text": _plain(section.heading, text_size="heading")})
    if section.lines:
        elements.append({"tag": "div", "text": _plain("\n".join(section.lines))})
    for picture in section.pictures:
        if key := picture_keys.get(picture.mark):
            whole = {"scale_type": "fit_horizontal"}  # by default a tall one is cropped
            elements.append({"tag": "img", "img_key": key, "alt": _plain(picture.name), **whole})
    elements += map(_row, section.rows)
    if section.form:
        elements.append(_form(section.form))
    elements += map(_row, in_pairs(section.asides))
    if section.footnote:
        small = _plain(section.footnote, text_size="notation", text_color="grey")
        elements.append({"tag": "div", "text": small})
    return elements


def _form(form: Form) -> Json:
    """A form may hold a panel, and not the other way round."""
    box = {"tag": "input", "name": WORDS, "input_type": "multiline_text", "max_length": 1000}
    box |= {"placeholder": _plain(form.hint), "width": "fill", "rows": 2}
    inside = [box, *map(_row, in_pairs(form.buttons))]
    panel = {"tag": "collapsible_panel", "expanded": False, "elements": inside}
    folded = [panel | {"header": {"title": _plain(form.title), **_UNFOLD}}]
    return {"tag": "form", "name": "answer", "elements": folded if form.folded else inside}


def _row(buttons: tuple[Button, ...]) -> Json:
    return {"tag": "column_set", "columns": list(map(_column, buttons))}


def _column(button: Button) -> Json:
    value = {"gate": button.action.subject, "do": button.action.verb.value}
    element = {
        "tag": "button",
        "type": "primary" if button.action.verb is Verb.APPROVE else "default",
        "width": "fill",
        "text": _plain(button.label),
        "behaviors": [{"type": "callback", "value": value}],
    }
    if button.action.verb.takes_words:  # a submit may come back with its name, and no value
        element |= {"name": button.action.pack().replace(":", "_"), "form_action_type": "submit"}
    return {"tag": "column", "width": "weighted", "weight": 1, "elements": [element]}


def _plain(text: str, **style: str) -> Json:
    return {"tag": "plain_text", "content": text, **style}


def _inert(text: str) -> str:
    """Text messages have tags and [links](…) but no escapes, so the syntax is broken up."""
    text = text.replace("<", "＜").replace("](", "] (")
    text = re.sub(r"(?<=\*)(?=\*)", _WORD_JOINER, text)
    return guard_links(text, plain=str, inert=lambda link: link.translate(_UNLINKED))
