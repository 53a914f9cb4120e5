"""Feishu's events as ours."""

import json
import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

from bot.channels.feishu.api import Json
from cards.card import Action
from cards.render.feishu import WORDS
from handlers.events import ChatEvent, Joined, Message, Sender, Tap, Unreached
from handlers.model.place import Place
from handlers.model.post import Position

# Tells Feishu how an event ended: a status, and the response to a click.
Acknowledge = Callable[[int, Json | None], Awaitable[None]]

_MENTION_KEY = re.compile(r"@_user_\d+")


def to_event(envelope: Json, account: str, bot_open_id: str) -> ChatEvent | None:
    event = envelope["event"]
    match envelope["header"]["event_type"]:
        case "im.message.receive_v1":
            return _message(event, account, bot_open_id)
        case "card.action.trigger":
            return _tap(event, account, envelope["header"].get("event_id"))
        case "im.chat.member.bot.added_v1":
            return Joined(Place("feishu", account, event["chat_id"]))
        case "im.chat.member.bot.deleted_v1" | "im.chat.disbanded_v1":
            return Unreached(Place("feishu", account, event["chat_id"]))
    return None


def position_of(message: Json) -> Position:
    return Position(datetime.fromtimestamp(int(message["create_time"]) / 1000, UTC))


def _tap(event: Json, account: str, event_id: str | None) -> Tap:
    action, context = event["action"], event["context"]
    data = str(action.get("name")).replace("_", ":")
    if isinstance(value := action.get("value"), dict) and value:
        data = f"{value.get('do')}:{value.get('gate')}"
    words = str((action.get("form_value") or {}).get(WORDS) or "")
    place = Place("feishu", account, context["open_chat_id"])
    sender = Sender(_ids(event["operator"]))
    return Tap(
        place,
        context["open_message_id"],
        sender,
        Action.unpack(data),
        words,
        event_id and f"feishu tap {event_id}",
    )


def _message(event: Json, account: str, bot_open_id: str) -> Message:
    message, sender = event["message"], event["sender"]
    mentions = {mention["key"]: mention for mention in message.get("mentions") or ()}
    ours = {key for key, mention in mentions.items() if mention["id"].get("open_id") == bot_open_id}

    def spell(key: re.Match[str]) -> str:
        # Another's name stays in the text: "@Bo 确认" asks Bo, and decides nothing.
        return "" if key[0] in ours else f"@{mentions.get(key[0], {}).get('name', '')}"

    # A message in a thread names the thread's first message as its parent, whatever it is about.
    topic = message.get("root_id") if message.get("thread_id") else None
    return Message(
        key=f"feishu {account} {message['message_id']}",  # a redelivery has another event id
        shared_key=f"feishu {message['message_id']}",
        place=Place("feishu", account, message["chat_id"], topic or None),
        message_id=message["message_id"],
        position=position_of(message),
        sender=Sender(
            _ids(sender["sender_id"]), kind="person" if sender["sender_type"] == "user" else "bot"
        ),
        text=_MENTION_KEY.sub(spell, _text(message)),
        private=message["chat_type"] == "p2p",
        mentions_bot=bool(ours),
        reply_to=message.get("parent_id") or None,
    )


def _ids(user: Json) -> tuple[str, ...]:
    """The union id first: it is the same for all of one developer's apps."""
    return tuple(filter(None, map(user.get, ("union_id", "open_id", "user_id")))) or ("unknown",)


def _text(message: Json) -> str:
    if message["message_type"] not in ("text", "post"):
        return ""
    content = json.loads(message["content"])
    if message["message_type"] == "text":
        return str(content["text"])
    if "content" not in content:  # under a locale's name
        content = next(value for value in content.values() if isinstance(value, dict))
    lines = ("".join(map(_node_text, line)) for line in content["content"])
    return "\n".join((content.get("title") or "", *lines))


def _node_text(node: dict[str, Any]) -> str:
    match node.get("tag"):
        case "text" if "lineThrough" not in (node.get("style") or ()):
            return str(node["text"])
        case "at":
            return f"{node['user_id']} "
        case "emotion":
            return f"[{node.get('emoji_type')}]"
    return str(node.get("text") or "").join("[]")  # something more than plain words
