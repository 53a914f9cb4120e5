"""Checks what a Feishu app sends as a message's content, and reads it as a person would."""

import json
import re
from collections.abc import Callable

from bot.sandbox.chat import Content
from bot.sandbox.feishu.cards import MAX_CARD_BYTES, Button, Div, Markdown, parse_card
from bot.sandbox.refusals import Violation

BAD_PARAMETER = 230001
TOO_BIG = 230025
MAX_REQUEST_BYTES = {"text": 150 * 1024, "interactive": MAX_CARD_BYTES}

TEXT_MENTION = re.compile(r'<at user_id="([^"]*)">[^<]*</at>')
MARKDOWN_MENTION = re.compile(r"""<at id=["']?([\w-]*)["']?>[^<]*</at>""")

# Gives the name that a mentioned id shows, or None if it is nobody's.
Directory = Callable[[str], str | None]


def read_content(message_type: str, content: str, size: int, directory: Directory) -> Content:
    """`size` is that of the whole request, in which the content is escaped a second time."""
    check_size(message_type, size)
    try:
        data = json.loads(content)
    except ValueError:
        raise Violation("content is not a string in JSON format", code=BAD_PARAMETER) from None
    if message_type == "interactive":
        return read_card(data, directory)
    match data:
        case {"text": str(text), **others} if text and not others:
            shown, mentions = _show_mentions(TEXT_MENTION, text, directory)
            return Content(shown, mentions=mentions)
    raise Violation('text content is {"text": <not empty>}', code=BAD_PARAMETER)


def check_size(message_type: str, size: int) -> None:
    if size > (limit := MAX_REQUEST_BYTES[message_type]):
        raise Violation(f"{size} bytes exceed the limit of {limit}", code=TOO_BIG)


def read_card(data: object, directory: Directory) -> Content:
    card = parse_card(data)
    lines = [title.content for title in card.titles]
    buttons, mentions = [], []
    for component in card.components:
        match component:
            case Div():
                lines.append(component.text.content)  # plain text: an <at> in it mentions nobody
            case Markdown():
                line, mentioned = _show_mentions(MARKDOWN_MENTION, component.content, directory)
                lines.append(line)
                mentions += mentioned
            case Button():
                buttons.append(component.shown())
    return Content("\n".join(lines), buttons, mentions)


def _show_mentions(tag: re.Pattern[str], text: str, directory: Directory) -> tuple[str, list[str]]:
    mentions = [identifier for identifier in tag.findall(text) if directory(identifier)]
    return tag.sub(lambda found: f"@{directory(found[1]) or ''}", text), mentions
