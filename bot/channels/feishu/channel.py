"""One Feishu or Lark app."""

import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import NoReturn
from urllib.parse import quote

from bot.channels.channel import ChannelError, Inbox, Limit, MessageGone, Sent, Unreachable
from bot.channels.feishu.api import FeishuApi, Json
from bot.channels.feishu.events import Acknowledge, position_of, to_event
from bot.channels.feishu.socket import Socket, connect
from bot.clock import Clock
from bot.engine import NotStored
from bot.exhibits import Upload
from bot.settings.accounts import FeishuAccount
from cards.card import Card
from cards.render.feishu import render_card, render_message
from cards.request import Hearing
from cards.wording import Voice
from handlers.events import Message, Misheard, Tap
from handlers.model.place import Place
from handlers.steps import Toast
lazy from bot.channels.feishu.webhook import FeishuWebhook

log = logging.getLogger(__name__)

_ID_TYPES = {"oc_": "chat_id", "ou_": "open_id", "on_": "union_id"}
_JUST_HEARD_SECONDS = 5


class FeishuChannel:
    def __init__(self, account: FeishuAccount, voice: Voice, clock: Clock) -> None:
        self._name = account.account_id
        self._voice = voice
        self._api = FeishuApi(account, clock)
        self._webhook = account.webhook and FeishuWebhook(
            account, account.webhook, self._api, clock
        )
        self._open_id: str | None = None
        self._hears_all = False
        self._clock = clock
        self._socket: Socket | None = None
        self._heard_at = 0.0

    async def listen(self, inbox: Inbox) -> NoReturn:
        if self._open_id is None:
            self._open_id = str((await self._api.call("GET", "/bot/v3/info"))["bot"]["open_id"])
        take = partial(self._take, inbox=inbox, open_id=self._open_id)
        if self._webhook:
            await self._webhook.listen(take, inbox)
        try:
            async with connect(self._api) as socket:
                self._socket = socket
                while True:
                    self._heard_at = self._clock.monotonic()
                    await inbox.all_heard()
                    if delivery := await socket.receive():
                        await take(delivery.payload, partial(socket.acknowledge, delivery))
        finally:
            self._socket = None

    async def hearing(self, place: Place) -> Hearing:
        """Bare words need a scope that many apps lack. Having heard one is the proof."""
        return Hearing.ALL if self._hears_all or place.is_person else Hearing.MENTIONS

    async def send(self, place: Place, card: Card, reply_to: str | None, token: str) -> Sent:
        return await self._send(place, *render_message(card), reply_to, token)

    async def send_file(self, place: Place, file: Upload, reply_to: str, token: str) -> None:
        form = {"file_type": "stream", "file_name": file.name, "file": file}
        key = (await self._api.call("POST", "/im/v1/files", form))["data"]["file_key"]
        await self._send(place, "file", {"file_key": key}, reply_to, token)

    async def put_up(self, place: Place, picture: Upload, is_new: bool) -> str:
        form = {"image_type": "message", "image": picture}
        return str((await self._api.call("POST", "/im/v1/images", form))["data"]["image_key"])

    async def _send(
        self, place: Place, kind: str, content: Json, reply_to: str | None, token: str
    ) -> Sent:
        body = {"msg_type": kind, "content": json.dumps(content, ensure_ascii=False), "uuid": token}
        # A thread is written to by replying to its first message.
        thread = place.topic if place.topic and place.topic.startswith("om_") else None
        if target := reply_to or thread:
            with suppress(MessageGone):
                reply = body | {"reply_in_thread": bool(thread)}
                answer = await self._api.call("POST", f"{_path(target)}/reply", reply)
                return _sent(answer["data"], place)
        id_type = _ID_TYPES.get(place.chat[:3], "user_id")
        path = f"/im/v1/messages?receive_id_type={id_type}"
        try:
            answer = await self._api.call("POST", path, body | {"receive_id": place.chat})
        except MessageGone as error:
            raise Unreachable(str(error)) from None
        return _sent(answer["data"], replace(place, topic=None))

    async def edit(self, place: Place, message_id: str, card: Card) -> None:
        """Silence may decide once an open card is edited, and the next ping can be minutes away."""
        is_quiet = self._clock.monotonic() - self._heard_at > _JUST_HEARD_SECONDS
        if card.buttons and is_quiet and self._socket:
            await self._socket.make_sure()
        content = json.dumps(render_card(card), ensure_ascii=False)
        await self._api.call("PATCH", _path(message_id), {"content": content})

    @asynccontextmanager
    async def typing(self, place: Place, message_id: str) -> AsyncIterator[None]:
        """Feishu has no typing sign for bots, so the message gets a reaction meanwhile."""
        path, reaction = f"{_path(message_id)}/reactions", None
        with suppress(ChannelError):
            added = await self._api.call("POST", path, {"reaction_type": {"emoji_type": "Typing"}})
            reaction = quote(added["data"]["reaction_id"], safe="")
        yield
        if reaction:
            with suppress(ChannelError):
                await self._api.call("DELETE", f"{path}/{reaction}")

    def limits(self, place: Place, editing: bool) -> list[Limit]:
        shared_by_its_bots = Limit(place.chat_key, 5, 1)
        return [shared_by_its_bots, Limit(place.bot, 50, 1), Limit(place.bot, 1000, 60)]

    async def close(self) -> None:
        if self._webhook:
            await self._webhook.close()
        await self._api.session.close()

    async def _take(
        self, payload: bytes, acknowledge: Acknowledge, inbox: Inbox, open_id: str
    ) -> None:
        event = to_event(payload, self._name, open_id)
        if event is None:
            await acknowledge(200, None)
            return
        if isinstance(event, Misheard):
            log.warning("feishu:%s: got an event that cannot be read", self._name)
        if isinstance(event, Message) and not (event.private or event.mentions_bot):
            self._hears_all = True
        failed = Toast(self._voice.say("answer.failed")) if isinstance(event, Tap) else None
        try:
            # A card patched before its click is answered can flip back, so effects wait.
            async with inbox.storing([event]) as [results]:
                toast = next((each for each in results if isinstance(each, Toast)), failed)
                await acknowledge(200, _response(toast))
        except NotStored:
            # A message will come again. A click will not, so its sender is told.
            await acknowledge(200 if failed else 500, _response(failed))


def _response(toast: Toast | None) -> Json | None:
    if toast is None:
        return None
    response: Json = {"toast": {"type": toast.level, "content": toast.text}}
    if toast.card:
        response["card"] = {"type": "raw", "data": render_card(toast.card)}
    return response


def _path(message_id: str) -> str:
    return f"/im/v1/messages/{quote(message_id, safe='')}"


def _sent(message: Json, place: Place) -> Sent:
    landed = replace(place, chat=message.get("chat_id") or place.chat)
    position = position_of(message) if message.get("create_time") else None
    return Sent(message["message_id"], position, landed)
