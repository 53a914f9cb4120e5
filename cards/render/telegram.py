"""A Card as Telegram HTML and an inline keyboard."""

from html import escape

from cards.card import Button, Card, Section, Span, Verb, in_pairs
from cards.text import guard_links

_TAGS = {"bold": "b", "italic": "i", "struck": "s", "code": "code", "block": "pre"}


def render_text(card: Card) -> str:
    if card.prose:
        return "".join(map(_span, card.prose))
    mentions = " ".join(
        f'<a href="tg://user?id={escape(each.user_id)}">@{escape(each.name or each.user_id)}</a>'
        for each in card.mentions
    )
    blocks = (_styled(card.title, "b"), *map(_section, card.sections), mentions)
    return "\n\n".join(block for block in blocks if block)


def render_keyboard(card: Card) -> list[list[dict[str, str]]]:
    rows = []
    for section in card.sections:
        worded = section.form.buttons if section.form else ()
        rows += [*section.rows, *in_pairs((*worded, *section.asides))]
    return [list(map(_key, row)) for row in rows]


def _section(section: Section) -> str:
    lines = (
        _styled(section.heading, "b"),
        *(_styled(line) for line in section.lines),
        _styled(section.footnote, "i"),
    )
    return "\n".join(line for line in lines if line)


def _span(span: Span) -> str:
    if "link" in span.styles:
        return f'<a href="{escape(span.text)}">{escape(span.text)}</a>'
    tags = [_TAGS[style] for style in span.styles]
    return _tagged(span.text, *tags) if tags in (["code"], ["pre"]) else _styled(span.text, *tags)


def _tagged(text: str, *tags: str) -> str:
    opening, closing = (f"<{tag}>" for tag in tags), (f"</{tag}>" for tag in reversed(tags))
    return "".join((*opening, escape(text), *closing))


def _styled(text: str, *tags: str) -> str:
    """Telegram links addresses, @names and /commands by itself, except inside <code>.

    Code may not nest in bold or italic, so the style is closed around it.
    """
    return guard_links(
        text,
        plain=lambda part: _tagged(part, *tags),
        inert=lambda link: _tagged(link, "code"),
    )


def _key(button: Button) -> dict[str, str]:
    key = {"text": button.label, "callback_data": button.action.pack()}
    return key | {"style": "success"} if button.action.verb is Verb.APPROVE else key
