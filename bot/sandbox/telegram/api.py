"""The Bot API as a bot sees it: one HTTP handler, and what each method does."""

import asyncio
from collections import defaultdict, deque
from datetime import datetime
from functools import partial
from math import ceil
from typing import Any

from aiohttp import web

from bot.sandbox.chat import Json
from bot.sandbox.courier import Courier
from bot.sandbox.multipart import read_form
from bot.sandbox.rates import Limit, Quota
from bot.sandbox.refusals import Refusal, Shape, Violation
from bot.sandbox.telegram import methods
from bot.sandbox.telegram.bot import TelegramBot
from bot.sandbox.telegram.content import render
from bot.sandbox.telegram.room import Posted, Room, user_object
from bot.sandbox.telegram.webhook import TelegramWebhook
from bot.sandbox.world import World

CHAT_WRITES = Limit("writes to a chat", 5, seconds=3)
GROUP_SENDS = Limit("sends to a group", 20, seconds=60)
GROUP_EDITS = Limit("edits in a group", 20, seconds=60)
BOT_WRITES = Limit("writes by a bot", 30, seconds=1)
CONTENT_FIELDS = ("text", "entities", "reply_markup")
GENERAL_TOPIC = 1
WEBHOOK_ACTIVE = "Conflict: can't use getUpdates method while webhook is active"


class BotApi:
    def __init__(self, world: World, courier: Courier) -> None:
        self.bots: dict[str, TelegramBot] = {}  # by token
        self.rooms: dict[str, Room] = {}
        self.webhooks: dict[TelegramBot, TelegramWebhook] = {}
        self.stalls: defaultdict[str, deque[bool]] = defaultdict(deque)  # whether it takes effect
        self.pages: defaultdict[str, deque[int]] = defaultdict(deque)  # a proxy's statuses
        self.shut_until: dict[tuple[TelegramBot, str], datetime] = {}
        self._world = world
        self._courier = courier

    async def handle(self, request: web.Request) -> web.Response:
        method, params = request.match_info["method"], await _read_parameters(request)
        if self.pages[method]:
            return web.Response(status=self.pages[method].popleft(), text="<h1>Proxy</h1>")
        try:
            result = await self._call(request.match_info["token"], method, params)
        except Refusal as refusal:
            return _error_response(refusal)
        return web.json_response({"ok": True, "result": result})

    async def _call(self, token: str, method: str, params: Json | None) -> object:
        with self._world.serving(method, params or {}):
            if (bot := self.bots.get(token)) is None:
                raise Refusal("Unauthorized", status=401)
            perform = partial(self._perform, bot, methods.parse_call(method, params), params or {})
            if self.stalls[method]:
                if self.stalls[method].popleft():
                    await perform()
                await asyncio.Future()  # until the client hangs up
            return await perform()

    async def _perform(self, bot: TelegramBot, call: Shape, params: Json) -> object:
        match call:
            case methods.GetMe():
                hears_all = not bot.privacy
                return bot.user | {
                    "can_join_groups": True,
                    "can_read_all_group_messages": hears_all,
                }
            case methods.GetUpdates():
                if bot in self.webhooks:
                    raise Refusal(WEBHOOK_ACTIVE, status=409)
                return await bot.poll(call)
            case methods.SetWebhook() | methods.DeleteWebhook():
                self._replace_webhook(bot, call)
            case methods.GetWebhookInfo():
                return self._webhook_info(bot)
            case methods.SendMessage() | methods.SendPhoto() | methods.SendDocument():
                return self._send(bot, call, params)
            case methods.EditMessageText():
                return self._edit(bot, call, params)
            case methods.GetChatMember():
                return self._member(bot, call)
            case methods.SendChatAction():
                _check_thread(self._room(bot, call.chat_id), call.message_thread_id)
            case methods.AnswerCallbackQuery():
                bot.answer(call.callback_query_id, call.text)
            case methods.SetMyCommands(language_code=""):
                bot.commands = params["commands"]
        return True

    def _replace_webhook(self, bot: TelegramBot, call: methods.DeleteWebhook) -> None:
        previous = self.webhooks.get(bot)
        if isinstance(call, methods.SetWebhook) and call.url:
            caller = partial(self._call, bot.token)
            self.webhooks[bot] = TelegramWebhook(self._world, self._courier, bot, call, caller)
            self.webhooks[bot].start()
            bot.subscribe(call.allowed_updates)
            bot.end_poll()
        else:
            self.webhooks.pop(bot, None)
        if previous:
            previous.stop()
        if call.drop_pending_updates:
            bot.discard(bot.unconfirmed())

    def _webhook_info(self, bot: TelegramBot) -> Json:
        return {
            **(self.webhooks[bot].info if bot in self.webhooks else {"url": ""}),
            **({"allowed_updates": bot.allowed} if bot.allowed else {}),
            "has_custom_certificate": False,
            "pending_update_count": len(bot.unconfirmed()),
        }

    def _send(self, bot: TelegramBot, call: methods.NewMessage, params: Json) -> Json:
        content, fields = render(call)
        room = self._room(bot, call.chat_id)
        # A group without topics takes the message, and drops the thread.
        thread = call.message_thread_id if room.forum or room.type == "private" else None
        _check_thread(room, thread)
        parent: Posted | None = None
        if reply := call.reply_parameters:
            parent = room.find(reply.message_id)
            if parent is None and not reply.allow_sending_without_reply:
                raise Refusal("Bad Request: message to be replied not found")
        self._charge(bot, room, GROUP_SENDS)
        posted = room.post(bot, parent, str(thread) if thread else None)
        posted.fields |= fields
        posted.shown.show(content, params)
        return room.message_object(posted)

    def _edit(self, bot: TelegramBot, call: methods.EditMessageText, params: Json) -> Json:
        content, fields = render(call)
        room = self._room(bot, call.chat_id)
        posted = room.find(call.message_id)
        if posted is None:
            raise Refusal("Bad Request: message to edit not found")
        if posted.sender is not bot or posted.shown.inputs:  # a ForceReply is for good
            raise Violation("Bad Request: message can't be edited")
        if posted.shown.files:
            raise Violation("Bad Request: there is no text in the message to edit")
        self._charge(bot, room, GROUP_EDITS)
        # Not a violation: retrying an edit whose answer was lost ends here.
        if all(posted.fields.get(name) == fields.get(name) for name in CONTENT_FIELDS):
            raise Refusal("Bad Request: message is not modified")
        # An edit replaces all of the content, so one without reply_markup removes the buttons.
        kept = {name: value for name, value in posted.fields.items() if name not in CONTENT_FIELDS}
        posted.fields = kept | fields | {"edit_date": room.date()}
        posted.shown.edit(content, params)
        return room.message_object(posted)

    def _member(self, bot: TelegramBot, call: methods.GetChatMember) -> Json:
        room = self._room(bot, call.chat_id)
        for other in self.bots.values():
            if other.id == call.user_id:
                return room.member_object(other)
        if call.user_id not in room.people:
            raise Refusal("Bad Request: member not found")
        return {"status": "member", "user": user_object(room.people[call.user_id])}

    def _room(self, bot: TelegramBot, chat_id: int | str) -> Room:
        """The chat, if the bot may use it."""
        room = self.rooms.get(str(chat_id))
        private = str(chat_id).isdigit()
        if room is None or bot not in room.statuses:
            if private and self._has_met(bot, int(chat_id)):
                raise Refusal("Forbidden: bot can't initiate conversation with a user", status=403)
            raise Refusal("Bad Request: chat not found")
        if room.migrated_to:
            upgraded = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Refusal(upgraded, migrate_to=room.migrated_to)
        if room.statuses[bot] == "kicked":
            how = "blocked by the user" if private else f"kicked from the {room.type} chat"
            raise Refusal(f"Forbidden: bot was {how}", status=403)
        return room

    def _has_met(self, bot: TelegramBot, person: int) -> bool:
        return any(bot in room.statuses and person in room.people for room in self.rooms.values())

    def _charge(self, bot: TelegramBot, room: Room, group_limit: Limit) -> None:
        now = self._world.now()
        # Not a violation: Telegram also imposes waits on a client that keeps to its limits.
        if (wait := ceil((self.shut_until.get((bot, room.id), now) - now).total_seconds())) > 0:
            raise Refusal(f"Too Many Requests: retry after {wait}", status=429, retry_after=wait)
        quotas: list[Quota] = [(BOT_WRITES, bot), (CHAT_WRITES, (bot, room))]
        if room.type != "private":
            quotas.append((group_limit, (bot, room)))
        if excess := self._world.rates.charge(now, quotas):
            raise Violation(
                f"Too Many Requests: retry after {excess.retry_after} (over {excess.limit})",
                status=429,
                retry_after=excess.retry_after,
            )


def _check_thread(room: Room, thread: int | None) -> None:
    if thread is not None and (not room.forum or thread <= GENERAL_TOPIC):
        raise Refusal("Bad Request: message thread not found")


async def _read_parameters(request: web.Request) -> Json | None:
    """The parameters from the query and the body, or None if the body is malformed."""
    try:
        is_json = request.content_type == "application/json"
        body: Any = await request.json() if is_json else await read_form(request)
        given = {**request.query, **body}
    except ValueError, TypeError:
        return None
    return methods.decode_parameters(given)


def _error_response(refusal: Refusal) -> web.Response:
    body: Json = {"ok": False, "error_code": refusal.status, "description": refusal.description}
    if refusal.retry_after is not None:
        body["parameters"] = {"retry_after": refusal.retry_after}
    if refusal.migrate_to:
        body["parameters"] = {"migrate_to_chat_id": int(refusal.migrate_to)}
    return web.json_response(body, status=refusal.status)
