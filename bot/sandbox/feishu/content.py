"""Checks what a Feishu app sends as a message's content, and reads it as a person would."""

import json
import re

from pydantic import BaseModel, ValidationError

from bot.sandbox.chat import Content
from bot.sandbox.feishu.card_view import read_card
from bot.sandbox.feishu.cards import MAX_CARD_BYTES
from bot.sandbox.feishu.directory import Directory
from bot.sandbox.feishu.posts import Mention, Page, Post
from bot.sandbox.refusals import Violation, explain

BAD_PARAMETER = 230001
TOO_BIG = 230025
MAX_REQUEST_BYTES = {"text": 150 * 1024, "post": 30 * 1024, "interactive": MAX_CARD_BYTES}

TEXT_MENTION = re.compile(r'<at user_id="([^"]*)">[^<]*</at>')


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
    if message_type in ("image", "file"):
        return _read_upload(message_type, data, directory)
    match data:
        case {"text": str(text), **others} if text and not others:
            shown, mentions = directory.show_mentions(TEXT_MENTION, text)
            return Content(shown, mentions=mentions)
    raise Violation('text content is {"text": <not empty>}', code=BAD_PARAMETER)


def validate[M: BaseModel](shape: type[M], data: object, code: int = BAD_PARAMETER) -> M:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise Violation(explain(error), code=code) from None


def check_size(message_type: str, size: int) -> None:
    if (limit := MAX_REQUEST_BYTES.get(message_type)) and size > limit:
        raise Violation(f"{size} bytes exceed the limit of {limit}", code=TOO_BIG)


def _read_upload(message_type: str, data: object, directory: Directory) -> Content:
    field = f"{message_type}_key"
    if not isinstance(data, dict) or list(data) != [field]:
        raise Violation(f'{message_type} content is {{"{field}": <key>}}', code=BAD_PARAMETER)
    if not (file := directory.upload(str(data[field]), is_picture=message_type == "image")):
        raise Violation(f"this app uploaded no such {message_type}", code=BAD_PARAMETER)
    return Content("", files=[file])


def _read_page(page: Page, directory: Directory) -> Content:
    lines = [page.title] if page.title else []
    mentions = []
    for nodes in page.content:
        line = ""
        for node in nodes:
            if not isinstance(node, Mention):
                line += node.text
            elif name := directory.name_of(node.user_id):
                line += f"@{name}"
                mentions.append(node.user_id)
            else:
                raise Violation(f"user_id {node.user_id!r} names nobody", code=BAD_PARAMETER)
        lines.append(line)
    return Content("\n".join(lines), mentions=mentions)
