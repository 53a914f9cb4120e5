"""One Telegram bot."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from pydantic import ValidationError
from telegram import Bot, ChatMember, ForceReply, ReplyParameters, User

from bot.channels.channel import ChannelError, Inbox, Limit, Sent, TryAgain, Unreachable
from bot.channels.http import UPLOAD_SECONDS
from bot.channels.telegram import wire
from bot.channels.telegram.polling import poll
from bot.channels.telegram.roll_call import RollCall
from bot.channels.telegram.transport import AiohttpRequest, telegram_errors
from bot.channels.telegram.updates import to_event
from bot.channels.telegram.webhook import TelegramWebhook
from bot.exhibits import Upload
from bot.settings.accounts import TelegramAccount
from cards.card import Card
from cards.help import command_menu
from cards.render.telegram import render_keyboard, render_text
from cards.request import Hearing
from cards.text import one_line
from cards.wording import Voice
from handlers.events import ChatEvent, Joined, Misheard
from handlers.model.place import Place
from handlers.steps import Toast

log = logging.getLogger(__name__)

_TYPING_SECONDS = 5  # how long Telegram shows it


class TelegramChannel:
    def __init__(self, account: TelegramAccount, voice: Voice) -> None:
        self._name = account.account_id
        self._voice = voice
        self._request = AiohttpRequest(account.api_root, account.proxy_url)
        self._bot = Bot(
            account.token,
            base_url=f"{account.api_root}/bot",
            request=self._request,
            get_updates_request=self._request,
        )
        self._webhook = account.webhook and TelegramWebhook(account, account.webhook, self._bot)
        self._me: User | None = None
        self._roll_call = RollCall()
        self._menu_sent = False
        self._hearing: dict[str, Hearing] = {}
        self._shut_until: dict[str, float] = {}  # by chat, after a 429
        self._errands: set[asyncio.Task[None]] = set()

    async def listen(self, inbox: Inbox) -> NoReturn:
        take = partial(self._take, me=await self._who_am_i(), inbox=inbox)
        all_heard = partial(self._all_heard, inbox)
        try:
            if self._webhook:
                await self._webhook.listen(take, all_heard, self._roll_call.asked)
            await poll(self._bot, take, all_heard, self._roll_call.asked)
        except Exception:
            self._roll_call.answer(all_heard=False)
            raise

    async def hearing(self, place: Place) -> Hearing:
        """Privacy mode hides bare words, unless the bot is an admin."""
        if place.is_person or (me := await self._who_am_i()).can_read_all_group_messages:
            return Hearing.ALL
        if place.chat not in self._hearing:
            try:
                with telegram_errors():
                    member = await self._bot.get_chat_member(place.chat, me.id)
            except ChannelError, TypeError:
                return Hearing.REPLIES  # always true, and sending will show what is wrong
            admin = member.status == ChatMember.ADMINISTRATOR
            self._hearing[place.chat] = Hearing.ALL if admin else Hearing.REPLIES
        return self._hearing[place.chat]

    async def send(self, place: Place, card: Card, reply_to: str | None, token: str) -> Sent:
        content = _content(card)
        if card.wants_reply:  # opens the reply box, for the person whom it mentions
            content["reply_markup"] = ForceReply(selective=not place.is_person)
        query = _target(place, reply_to) | content | {"disable_notification": card.silent or None}
        async with self._writing(place):
            message = wire.Message.model_validate(
                await self._bot.do_api_request("sendMessage", query)
            )
        # A group without topics takes the message all the same.
        landed = place if message.is_topic_message else replace(place, topic=None)
        return Sent(str(message.message_id), message.position, landed)

    async def edit(self, place: Place, message_id: str, card: Card) -> None:
        query = {"chat_id": place.chat, "message_id": int(message_id)} | _content(card)
        async with self._writing(place):
            await self._bot.do_api_request("editMessageText", query)
        # An open card is edited before silence counts, and that proves only that we can speak.
        if any(button.action.verb.is_about_a_request for button in card.buttons):
            await self._roll_call.hold()

    async def send_file(self, place: Place, file: Upload, reply_to: str, token: str) -> None:
        async with self._writing(place):
            await self._bot.send_document(
                **_target(place, reply_to),
                document=file.content,
                filename=file.name,
                read_timeout=UPLOAD_SECONDS,
            )

    async def put_up(self, place: Place, picture: Upload, is_new: bool) -> None:
        """A photo's caption is too short for a card."""
        if is_new:
            async with self._writing(place):
                await self._bot.send_photo(
                    **_target(place),
                    photo=picture.content,
                    disable_notification=True,
                    read_timeout=UPLOAD_SECONDS,
                )

    @asynccontextmanager
    async def typing(self, place: Place, message_id: str) -> AsyncIterator[None]:
        async def keep_typing() -> None:
            with suppress(ChannelError):
                while True:
                    async with self._writing(place):
                        await self._bot.send_chat_action(**_target(place), action="typing")
                    await asyncio.sleep(_TYPING_SECONDS)

        sign = asyncio.create_task(keep_typing())
        try:
            yield
        finally:
            sign.cancel()

    def limits(self, place: Place, editing: bool) -> list[Limit]:
        chat = f"{place.bot} {place.chat}"
        limits = [Limit(place.bot, 30, 1), Limit(chat, 4, 3)]  # about one a second, in short bursts
        return limits if place.is_person else [*limits, Limit(f"{chat} {editing=}", 20, 60)]

    async def close(self) -> None:
        if self._webhook:
            await self._webhook.close()
        if self._errands:
            await asyncio.wait(self._errands, timeout=1)
        await self._request.shutdown()

    @asynccontextmanager
    async def _writing(self, place: Place) -> AsyncIterator[None]:
        """A 429 shuts the chat to every kind of write: one made meanwhile lengthens the wait."""
        while (wait := self._shut_until.get(place.chat, 0) - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(wait)
        try:
            with telegram_errors():
                yield
        except TryAgain as error:
            if error.wait:
                self._shut_until[place.chat] = time.monotonic() + error.wait
            raise

    async def _who_am_i(self) -> User:
        if self._me is None:
            with telegram_errors():
                self._me = await self._bot.get_me()
        return self._me

    async def _all_heard(self, inbox: Inbox) -> None:
        await inbox.all_heard()
        self._roll_call.answer(all_heard=True)
        if not self._menu_sent:
            self._menu_sent = True
            self._errand(self._bot.set_my_commands(command_menu(self._voice)))

    async def _take(self, batch: list[dict[str, Any]], me: User, inbox: Inbox) -> None:
        taps: list[str | None] = []
        events: list[ChatEvent] = []
        for raw in batch:
            try:
                update = wire.Update.model_validate(raw)
            except ValidationError:
                log.warning("telegram:%s: passed over an unreadable update", self._name)
                events.append(Misheard(f"telegram:{self._name}"))
                taps.append(None)
                continue
            event = to_event(update, self._name, me)
            if isinstance(event, Joined):  # it may have been made an admin
                self._hearing.pop(event.place.chat, None)
            if event:
                events.append(event)
                taps.append(update.callback_query.id if update.callback_query else None)
        async with inbox.storing(events) as results:
            for tap, answers in zip(taps, results, strict=True):
                if tap:
                    toast = next((each for each in answers if isinstance(each, Toast)), None)
                    self._answer(tap, toast or Toast(self._voice.say("answer.failed")))
            await asyncio.sleep(0)  # the answers leave ahead of the next poll and the effects

    def _answer(self, tap: str, toast: Toast) -> None:
        text, refused = one_line(toast.text, 100), toast.level == "error"
        self._errand(self._bot.answer_callback_query(tap, text, show_alert=refused))

    def _errand(self, call: Awaitable[object]) -> None:
        """A call that the poll does not wait for, and whose failure changes nothing."""

        async def run() -> None:
            try:
                with telegram_errors():
                    await call
            except ChannelError as error:
                log.info("telegram:%s: %s", self._name, error)

        task = asyncio.create_task(run())
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)


def _target(place: Place, reply_to: str | None = None) -> dict[str, Any]:
    if place.topic and not place.topic.isdigit():
        raise Unreachable("a topic's id is a number. Send /id in the topic to see it.")
    target = {"chat_id": place.chat, "message_thread_id": place.topic and int(place.topic)}
    if reply_to is None:
        return target
    return target | {
        "reply_parameters": ReplyParameters(int(reply_to), allow_sending_without_reply=True)
    }


def _content(card: Card) -> dict[str, Any]:
    keys = render_keyboard(card)
    return {
        "text": render_text(card),
        "parse_mode": "HTML",
        "link_preview_options": {"is_disabled": True},
        "reply_markup": {"inline_keyboard": keys} if keys else None,
    }
