"""The events that Feishu sends to an app, and the response that it takes to a click."""

import json
import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from pydantic import ValidationError

from bot.sandbox.chat import Json, Person, ShownButton
from bot.sandbox.feishu.tenant import Chat, FeishuApp, Posted, milliseconds
from bot.sandbox.refusals import Shape, Violation, explain

MESSAGE = "im.message.receive_v1"
CLICK = "card.action.trigger"
BOT_ADDED = "im.chat.member.bot.added_v1"
BOT_DELETED = "im.chat.member.bot.deleted_v1"

CLICK_UNANSWERED = "click: no answer in time (200341)"
TENANT_KEY = "sandbox"
MENTION_KEY = "@_user_1"
OWNER = Person("Owner", 1_000_000_001)


class Toast(Shape):
    type: Literal["info", "success", "warning", "error"] = "info"
    content: str


class RawCard(Shape):
    type: Literal["raw"]
    data: Json


class ClickResponse(Shape):
    toast: Toast | None = None
    card: RawCard | None = None


def parse_click_response(raw: bytes) -> ClickResponse:
    try:
        return ClickResponse.model_validate_json(raw)
    except ValidationError as error:
        raise Violation(f"malformed click response (200672): {explain(error)}") from None


def envelope(app: FeishuApp, event_type: str, event: Json, now: datetime) -> Json:
    header = {
        "event_id": secrets.token_hex(16),
        "event_type": event_type,
        # Clicks alone are stamped in microseconds.
        "create_time": milliseconds(now) + ("000" if event_type == CLICK else ""),
        "app_id": app.app_id,
        "tenant_key": TENANT_KEY,
        "token": "",
    }
    return {"schema": "2.0", "header": header, "event": event}


def typed_message(posted: Posted, chat: Chat, text: str, mentioned: FeishuApp | None) -> Json:
    """The `message` of a receive event: plain text, or the same words as a rich post."""
    content: Json
    if posted.type == "post":
        lines: list[list[Json]] = [
            [{"tag": "text", "text": line, "style": []}]
            for line in (f" {text}" if mentioned else text).split("\n")
        ]
        if mentioned:
            at = {"tag": "at", "user_id": MENTION_KEY, "user_name": mentioned.name, "style": []}
            lines[0].insert(0, at)
        content = {"title": "", "content": lines}
    else:
        content = {"text": f"{MENTION_KEY} {text}" if mentioned else text}
    message = posted.fields() | {
        "chat_type": chat.type,
        "message_type": posted.type,
        "content": json.dumps(content, ensure_ascii=False),
    }
    if mentioned:
        ids = {"open_id": mentioned.open_id, "union_id": f"on_{mentioned.app_id}", "user_id": ""}
        mention = {"key": MENTION_KEY, "id": ids, "name": mentioned.name, "tenant_key": TENANT_KEY}
        message["mentions"] = [mention]
    return message


def message_event(app: FeishuApp, person: Person, message: Json) -> Json:
    sender = {
        "sender_id": _ids(app, person),
        "sender_type": "bot" if person.is_bot else "user",
        "tenant_key": TENANT_KEY,
    }
    return {"sender": sender, "message": message}


def click_event(
    app: FeishuApp, person: Person, posted: Posted, button: ShownButton, form: Mapping[str, str]
) -> Json:
    action = {"tag": "button", "value": button.data, "name": button.name}
    if button.submits is not None:
        action["form_value"] = form
    return {
        "operator": _ids(app, person) | {"tenant_key": TENANT_KEY},
        "token": f"c-{secrets.token_hex(16)}",
        "action": {key: value for key, value in action.items() if value is not None},
        "host": "im_message",
        "context": {"open_message_id": posted.shown.id, "open_chat_id": posted.shown.chat},
    }


def membership_event(app: FeishuApp, chat: Chat) -> Json:
    return {
        "chat_id": chat.id,
        "name": f"Group {chat.id}",
        "operator_id": _ids(app, OWNER),
        "operator_tenant_key": TENANT_KEY,
        "external": False,
    }


def _ids(app: FeishuApp, person: Person) -> Json:
    open_id = person.open_id(app.app_id)
    return {"open_id": open_id, "union_id": person.union_id, "user_id": person.user_id}
