"""Telegram as its users see it: groups to set up, things to say and buttons to tap."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count

from aiohttp import web

from bot.sandbox.chat import ChatMessage, Content, Json, Person, ShownButton
from bot.sandbox.simulator import Simulator, utc_now
from bot.sandbox.telegram.api import BotApi
from bot.sandbox.telegram.bot import TelegramBot
from bot.sandbox.telegram.methods import METHODS
from bot.sandbox.telegram.room import OWNER, Room, text_fields, user_object
from bot.sandbox.telegram.text import typed_text

__all__ = ["TelegramBot", "TelegramSimulator"]

FIRST_BOT_ID = 7_000_000_001
# Every anonymous admin of every group speaks as this one user.
ANONYMOUS_ADMIN = {
    "id": 1087968824,
    "is_bot": True,
    "first_name": "Group",
    "username": "GroupAnonymousBot",
}


class TelegramSimulator(Simulator):
    """Serves the Bot API at `{url}/bot{token}/{method}`."""

    _METHODS = METHODS.keys()
    _ANSWER_TIMEOUT = 15.0

    def __init__(self, now: Callable[[], datetime] = utc_now, rate_limits: bool = True) -> None:
        super().__init__(now, rate_limits)
        self._api = BotApi(self._world, self._courier)
        self._rooms = self._api.rooms
        self._query_ids = count(1)

    def add_bot(self, username: str, *, privacy: bool = True) -> TelegramBot:
        bot = TelegramBot(self._world, FIRST_BOT_ID + len(self._api.bots), username, privacy)
        self._api.bots[bot.token] = bot
        return bot

    def add_group(
        self, chat_id: str, *bots: TelegramBot, admin: bool = False, forum: bool = False
    ) -> None:
        """An id that starts with -100 makes a supergroup, any other negative a basic group."""
        room = self._rooms.get(chat_id) or Room(self._world, chat_id, forum=forum)
        if room.type == "private" or (forum and room.type != "supergroup"):
            raise ValueError(f"{chat_id}: a group's id is negative, and a forum's starts with -100")
        room.statuses |= dict.fromkeys(bots, "administrator" if admin else "member")
        self._rooms[chat_id] = room

    async def say(
        self,
        person: Person,
        chat: str,
        text: str,
        *,
        reply_to: ChatMessage | None = None,
        mention: bool = False,
        topic: str | None = None,
        bot: TelegramBot | None = None,
        forwarded: bool = False,
        anonymous: bool = False,
        edited: bool = False,
    ) -> ChatMessage:
        """`bot` is whom a private message is for. With `edited`, only the edit is delivered."""
        private = chat == str(person.number)
        if private:
            bot = self._open_private_chat(chat, bot)
        room = self._rooms[chat]
        if topic and not room.forum:
            raise ValueError(f"{chat} is no forum, so it has no topics")
        room.people[person.number] = person
        mentioned = (bot or room.bots[0]) if mention else None
        typed = typed_text(_addressed(text, mentioned) if mentioned else text)
        parent = room.posted[reply_to.id] if reply_to else None

        posted = room.post(person, parent, topic)
        posted.fields |= text_fields(typed)
        if forwarded:
            origin = {"type": "user", "date": room.date(), "sender_user": OWNER}
            posted.fields["forward_origin"] = origin
        if anonymous:
            posted.fields |= {"from": ANONYMOUS_ADMIN, "sender_chat": room.chat_object()}
        if edited:
            posted.fields["edit_date"] = room.date()
            posted.shown.edits = 1
        message = room.message_object(posted)
        mentions = [str(mentioned.id)] if mentioned else []
        posted.shown.show(Content(typed.plain, mentions=mentions), message)

        for member in room.bots:
            if member is bot if private else room.hears(member, typed, parent):
                member.notify("edited_message" if edited else "message", message)
        return posted.shown

    @property
    def idle(self) -> bool:
        return not any(bot.unconfirmed() for bot in self._api.bots.values())

    def listening(self, bot: TelegramBot) -> bool:
        webhook = self._api.webhooks.get(bot)
        return webhook.reachable if webhook else bot.polling

    def kick(self, bot: TelegramBot, chat: str) -> None:
        """In a private chat, this is the person blocking the bot."""
        self._set_status(bot, self._rooms[chat], "kicked")

    def invite(self, bot: TelegramBot, chat: str) -> None:
        if chat not in self._rooms:
            self.add_group(chat)
        self._set_status(bot, self._rooms[chat], "member")

    def migrate(self, old: str, new: str) -> None:
        """Upgrade a basic group to a supergroup, which has a new id and none of the messages."""
        self.add_group(new)
        before, after = self._rooms[old], self._rooms[new]
        before.migrated_to = new
        after.statuses, after.people = dict(before.statuses), dict(before.people)
        farewell = before.new_message(OWNER) | {"migrate_to_chat_id": int(new)}
        welcome = after.new_message(OWNER) | {"migrate_from_chat_id": int(old)}
        for bot in after.bots:
            bot.notify("message", farewell)
            bot.notify("message", welcome)

    def push_raw(self, bot: TelegramBot, update: Json) -> None:
        """Queue an update unchecked and unfiltered. It gets the next `update_id` if it has none."""
        bot.push(update)

    def renumber(self, bot: TelegramBot, first: int) -> None:
        """Start the update ids again, as after an idle week. An old offset confirms lower ones."""
        bot.renumber(first)

    def shut(self, bot: TelegramBot, chat: str, seconds: float) -> None:
        """Answer each of the bot's writes to the chat with 429, for this long."""
        self._api.shut_until[bot, chat] = self._world.now() + timedelta(seconds=seconds)

    def stall_next(self, method: str, *, after_effect: bool = False) -> None:
        """Take the next call of a method and never answer; with `after_effect`, perform it."""
        self._api.stalls[method].append(after_effect)

    def stop_stalling(self) -> None:
        """Calls that hang already go on hanging."""
        self._api.stalls.clear()

    def intercept_next(self, method: str, status: int) -> None:
        """Answer the next call of a method with a web page, as a proxy on the way would."""
        self._api.pages[method].append(status)

    def _routes(self) -> list[web.RouteDef]:
        return [web.route("*", "/bot{token}/{method}", self._api.handle)]

    async def _press(
        self, person: Person, message: ChatMessage, button: ShownButton, form: Mapping[str, str]
    ) -> str | None:
        room = self._rooms[message.chat]
        room.people[person.number] = person
        posted = room.posted[message.id]
        if posted.sender is None or posted.sender not in room.bots:
            return None
        inaccessible = {"chat": room.chat_object(), "message_id": int(message.id), "date": 0}
        tap = {
            "id": str(next(self._query_ids)),
            "from": user_object(person),
            "message": inaccessible if posted.deleted else room.message_object(posted),
            "chat_instance": room.id,
            "data": button.data,
        }
        query = posted.sender.notify("callback_query", tap)
        if query is None:
            return None
        with suppress(TimeoutError):
            await asyncio.wait_for(query.answered.wait(), self.answer_timeout)
        return query.toast

    def _forget(self, message: ChatMessage) -> None:
        self._rooms[message.chat].posted[message.id].deleted = True

    def _open_private_chat(self, chat: str, bot: TelegramBot | None) -> TelegramBot:
        """Let the bot write to the person. The default is the one they first spoke to."""
        room = self._rooms.setdefault(chat, Room(self._world, chat))
        bot = bot or [*room.statuses, *self._api.bots.values()][0]
        room.statuses[bot] = "member"
        return bot

    def _set_status(self, bot: TelegramBot, room: Room, status: str) -> None:
        before = room.member_object(bot)
        room.statuses[bot] = status
        actor = user_object(room.people[int(room.id)]) if room.type == "private" else OWNER
        change = {
            "chat": room.chat_object(),
            "from": actor,
            "date": room.date(),
            "old_chat_member": before,
            "new_chat_member": room.member_object(bot),
        }
        bot.notify("my_chat_member", change)
        self._world.changed()


def _addressed(text: str, bot: TelegramBot) -> str:
    """Name the bot as a Telegram client does: after a command, otherwise in front."""
    if not text.startswith("/"):
        return f"@{bot.username} {text}"
    command = text.split()[0]
    return f"{command}@{bot.username}{text.removeprefix(command)}"
