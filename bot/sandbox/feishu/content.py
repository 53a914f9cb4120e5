"""Checks what a Feishu app sends as a message's content, and reads it as a person would."""

import json
import re
from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from bot.sandbox.chat import Content
from bot.sandbox.feishu.cards import MAX_CARD_BYTES, Button, Div, Markdown, parse_card
from bot.sandbox.feishu.posts import Mention, Page, Post
from bot.sandbox.refusals import Violation, explain

M = TypeVar("M", bound=BaseModel)

BAD_PARAMETER = 230001
TOO_BIG = 230025
MAX_REQUEST_BYTES = {"text": 150 * 1024, "post": 30 * 1024, "interactive": MAX_CARD_BYTES}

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
    if message_type == "post":
        return _read_page(validate(Post, data).page, directory)
    match data:
        case {"text": str(text), **others} if text and not others:
            shown, mentions = _show_mentions(TEXT_MENTION, text, directory)
            return Content(shown, mentions=mentions)
    raise Violation('text content is {"text": <not empty>}', code=BAD_PARAMETER)


def validate(shape: type[M], data: object) -> M:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise Violation(explain(error), code=BAD_PARAMETER) from None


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


def _read_page(page: Page, directory: Directory) -> Content:
    lines = [page.title] if page.title else []
    mentions = []
    for nodes in page.content:
        line = ""
        for node in nodes:
            if not isinstance(node, Mention):
                line += node.text
            elif name := directory(node.user_id):
                line += f"@{name}"
                mentions.append(node.user_id)
            else:
                raise Violation(f"user_id {node.user_id!r} names nobody", code=BAD_PARAMETER)
        lines.append(line)
    return Content("\n".join(lines), mentions=mentions)


def _show_mentions(tag: re.Pattern[str], text: str, directory: Directory) -> tuple[str, list[str]]:
    mentions = [identifier for identifier in tag.findall(text) if directory(identifier)]
    return tag.sub(lambda found: f"@{directory(found[1]) or ''}", text), mentions
