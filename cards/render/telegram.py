"""A Card as Telegram HTML and an inline keyboard."""

from html import escape

from cards.card import Button, Card, Section, Verb
from cards.text import guard_links


def render_text(card: Card) -> str:
    mentions = " ".join(
        f'<a href="tg://user?id={escape(each.user_id)}">@{escape(each.name or each.user_id)}</a>'
        for each in card.mentions
    )
    blocks = (_styled(card.title, "b"), *map(_section, card.sections), mentions)
    return "\n\n".join(block for block in blocks if block)


def render_keyboard(card: Card) -> list[list[dict[str, str]]]:
    return [[_key(button) for button in s.buttons] for s in card.sections if s.buttons]


def _section(section: Section) -> str:
    lines = (
        _styled(section.heading, "b"),
        *(_styled(line) for line in section.lines),
        _styled(section.footnote, "i"),
    )
    return "\n".join(line for line in lines if line)


def _styled(text: str, tag: str = "") -> str:
    """Telegram links addresses, @names and /commands by itself, except inside <code>.

    Code may not nest in bold or italic, so the style is closed around it.
    """
    return guard_links(
        text,
        plain=lambda part: f"<{tag}>{escape(part)}</{tag}>" if tag else escape(part),
        inert=lambda link: f"<code>{escape(link)}</code>",
    )


def _key(button: Button) -> dict[str, str]:
    key = {"text": button.label, "callback_data": button.action.pack()}
    return key | {"style": "success"} if button.action.verb is Verb.APPROVE else key
