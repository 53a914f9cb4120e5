"""Telegram's updates as our events."""

import re
from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import Any

from telegram import ChatMember, User

from bot.channels.telegram import wire
from cards.card import Action
from handlers.events import ChatEvent, Joined, Message, Moved, Sender, Tap, Unreached
from handlers.model.place import Place

ALLOWED_UPDATES = ["message", "callback_query", "my_chat_member"]  # so no edits arrive

# Stores raw updates, or raises NotStored.
type Take = Callable[[list[dict[str, Any]]], Awaitable[None]]


def to_event(update: wire.Update, account: str, me: User) -> ChatEvent | None:
    key = f"telegram {me.id} {update.update_id}"
    if (query := update.callback_query) and query.message:
        place = Place("telegram", account, str(query.message.chat.id))
        action = Action.unpack(query.data)
        return Tap(place, str(query.message.message_id), _sender(query.sender), action, key=key)
    if change := update.my_chat_member:
        place = Place("telegram", account, str(change.chat.id))
        member = change.new_chat_member
        left = member.status in (ChatMember.LEFT, ChatMember.BANNED) or not member.is_member
        return Unreached(place, key=key) if left else Joined(place, key)
    return _from_message(update.message, key, account, me) if update.message else None


def _from_message(message: wire.Message, key: str, account: str, me: User) -> ChatEvent | None:
    chat = str(message.chat.id)
    if message.migrate_to_chat_id:
        return Moved(Place("telegram", account, chat), str(message.migrate_to_chat_id))
    if message.migrate_from_chat_id:
        return Moved(Place("telegram", account, str(message.migrate_from_chat_id)), chat)
    if message.sender is None or not (message.text or message.has_attachment):
        return None  # a service message: someone joined, or pinned the card

    sender = _sender(message.sender)
    if message.sender_chat is not None:
        sender = Sender(sender.ids, kind="anonymous")
    own_words = message.forward_origin is None and message.via_bot is None
    written = (message.text or "") if own_words else ""
    text, mentions = re.subn(rf"@{me.username}(?!\w)", "", written, flags=re.IGNORECASE | re.ASCII)

    # Plain reply chains have a thread id too, and all of a topic looks like a reply to its start.
    topic = str(message.message_thread_id) if message.is_topic_message else None
    replied = message.reply_to_message
    if not own_words or (replied and replied.forum_topic_created):
        replied = None
    reply_to = str(replied.message_id) if replied else None
    if message.external_reply is not None and own_words:
        reply_to = "elsewhere"

    place = Place("telegram", account, chat, topic)
    # Outside supergroups each bot sees its own message ids, so the message is known by its content.
    content = f"{place.room} {sender.ids[0]} {message.date} {message.text}"
    return Message(
        key,
        f"telegram {sha256(content.encode(errors='replace')).hexdigest()[:32]}",
        place,
        str(message.message_id),
        message.position,
        sender,
        text,
        private=message.chat.type == "private",
        mentions_bot=mentions > 0,
        reply_to=reply_to,
        reply_buttons=_our_buttons(replied, me),
    )


def _sender(user: wire.User) -> Sender:
    name = f"{user.first_name} {user.last_name}".strip()
    return Sender((str(user.id),), name, "bot" if user.is_bot else "person")


def _our_buttons(message: wire.Quoted | None, me: User) -> tuple[Action, ...]:
    if not (message and message.sender and message.sender.id == me.id):
        return ()
    keys = (key for row in message.reply_markup.inline_keyboard for key in row)
    return tuple(action for key in keys if (action := Action.unpack(key.callback_data)))
