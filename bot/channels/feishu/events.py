"""Feishu's events as ours."""

import json
import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

from bot.channels.feishu.api import Json
from cards.card import Action
from cards.render.feishu import WORDS
from handlers.events import ChatEvent, Joined, Message, Misheard, Sender, Tap, Unreached
from handlers.model.place import Place
from handlers.model.post import Position

# Tells Feishu how an event ended: a status, and the response to a click.
type Acknowledge = Callable[[int, Json | None], Awaitable[None]]

_LONGEST_ID = 256
_MENTION_KEY = re.compile(r"@_user_\d+")


def to_event(payload: bytes, account: str, bot_open_id: str) -> ChatEvent | None:
    """None for an event of a kind that we have no use for."""
    try:
        return _event(json.loads(payload), account, bot_open_id)
    except ValueError, TypeError, LookupError, AttributeError, RecursionError:
        return Misheard(f"feishu:{account}")


def _event(envelope: Json, account: str, bot_open_id: str) -> ChatEvent | None:
    header = envelope.get("header", {})  # the older schema has none, and nothing for us
    event, event_id = envelope.get("event", {}), header.get("event_id")
    key = f"feishu event {_id(event_id)}" if event_id else None
    match header.get("event_type"):
        case "im.message.receive_v1":
            return _message(event, account, bot_open_id)
        case "card.action.trigger":
            return _tap(event, account, f"feishu tap {event_id}" if key else None)
        case "im.chat.member.bot.added_v1":
            return Joined(Place("feishu", account, _id(event["chat_id"])), key)
        case "im.chat.member.bot.deleted_v1" | "im.chat.disbanded_v1":
            return Unreached(Place("feishu", account, _id(event["chat_id"])), key=key)
    return None


def position_of(message: Json) -> Position:
    if not 0 <= (milliseconds := int(str(message["create_time"]))) < 10**13:
        raise ValueError("no time")
    return Position(datetime.fromtimestamp(milliseconds / 1000, UTC))


def _tap(event: Json, account: str, key: str | None) -> Tap:
    action, context = event["action"], event["context"]
    data = str(action.get("name")).replace("_", ":")
    if isinstance(value := action.get("value"), dict) and value:
        data = f"{value.get('do')}:{value.get('gate')}"
    words = _storable(str((action.get("form_value") or {}).get(WORDS) or ""))
    place = Place("feishu", account, _id(context["open_chat_id"]))
    sender = Sender(_ids(event["operator"]))
    return Tap(place, _id(context["open_message_id"]), sender, Action.unpack(data), words, key)


def _message(event: Json, account: str, bot_open_id: str) -> Message:
    message, sender = event["message"], event["sender"]
    mentions = {mention["key"]: mention for mention in message.get("mentions") or ()}
    ours = {key for key, mention in mentions.items() if mention["id"].get("open_id") == bot_open_id}

    def spell(key: re.Match[str]) -> str:
        # Another's name stays in the text: "@Bo 确认" asks Bo, and decides nothing.
        return "" if key[0] in ours else f"@{mentions.get(key[0], {}).get('name', '')}"

    # A message in a thread names the thread's first message as its parent, whatever it is about.
    topic = message.get("root_id") if message.get("thread_id") else None
    message_id, parent = _id(message["message_id"]), message.get("parent_id")
    return Message(
        key=f"feishu {account} {message_id}",  # a redelivery has another event id
        shared_key=f"feishu {message_id}",
        place=Place("feishu", account, _id(message["chat_id"]), _id(topic) if topic else None),
        message_id=message_id,
        position=position_of(message),
        sender=Sender(
            _ids(sender["sender_id"]), kind="person" if sender["sender_type"] == "user" else "bot"
        ),
        text=_storable(_MENTION_KEY.sub(spell, _text(message))),
        private=message["chat_type"] == "p2p",
        mentions_bot=bool(ours),
        reply_to=_id(parent) if parent else None,
    )


def _ids(user: Json) -> tuple[str, ...]:
    """The union id first: it is the same for all of one developer's apps."""
    ids = filter(None, map(user.get, ("union_id", "open_id", "user_id")))
    return tuple(map(_id, ids)) or ("unknown",)


def _id(value: object) -> str:
    if isinstance(value, str) and 0 < len(value) <= _LONGEST_ID and value.isprintable():
        return value
    raise ValueError("no id")


def _storable(text: str) -> str:
    """JSON can hold half of a surrogate pair, and the ledger cannot."""
    return text.encode(errors="replace").decode()


def _text(message: Json) -> str:
    if message["message_type"] not in ("text", "post"):
        return ""
    content = json.loads(message["content"])
    if message["message_type"] == "text":
        return str(content["text"])
    if "content" not in content:  # under a locale's name
        content = next((value for value in content.values() if isinstance(value, dict)), {})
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
