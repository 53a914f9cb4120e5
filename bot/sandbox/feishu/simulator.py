"""Feishu as its users see it: groups to set up, things to say and buttons to tap."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import partial

from aiohttp import web

from bot.sandbox.chat import ChatMessage, Content, Json, Person, ShownButton
from bot.sandbox.feishu import events
from bot.sandbox.feishu.api import OpenApi
from bot.sandbox.feishu.card_view import read_card
from bot.sandbox.feishu.content import check_size
from bot.sandbox.feishu.registration import REGISTRATION_PATH, Registration
from bot.sandbox.feishu.scopes import GROUP_MESSAGES, KNOWN_SCOPES, MENTIONS, PRIVATE_MESSAGES
from bot.sandbox.feishu.socket import SOCKET_PATH, Event, Gateway
from bot.sandbox.feishu.tenant import Chat, FeishuApp, Tenant
from bot.sandbox.feishu.webhook import FeishuWebhook
from bot.sandbox.simulator import Simulator, utc_now

__all__ = ["FeishuApp", "FeishuSimulator"]


class FeishuSimulator(Simulator):
    """Serves the REST API and the long connection. Its `url` is an app's domain."""

    _METHODS = (
        "token", "bot_info", "endpoint", "send", "reply", "patch", "react", "unreact",
        "upload_image", "upload_file", "scopes", "create_chat", "is_in_chat", "add_members",
        "add_managers", "register", "app_info",
    )  # fmt: skip
    _ANSWER_TIMEOUT = 3.0

    def __init__(self, now: Callable[[], datetime] = utc_now, rate_limits: bool = True) -> None:
        super().__init__(now, rate_limits)
        self._tenant = Tenant(self._world)
        self._gateway = Gateway(self._world)
        self._api = OpenApi(self._world, self._tenant, self._gateway)
        self._registration = Registration(self._world, self._tenant)
        self._webhooks: dict[FeishuApp, FeishuWebhook] = {}
        self._delivered: defaultdict[str, list[tuple[FeishuApp, Json]]] = defaultdict(list)

    @property
    def ping_interval(self) -> float:
        """Seconds between a client's pings, as told by the endpoint and by each pong."""
        return self._gateway.ping_interval

    @ping_interval.setter
    def ping_interval(self, seconds: float) -> None:
        self._gateway.ping_interval = seconds

    def add_app(
        self,
        name: str,
        *,
        hears_all: bool = True,
        hears_bots: bool = False,
        gets_clicks: bool = True,
        lacks: Collection[str] = (),
    ) -> FeishuApp:
        """Without `hears_all`, the app gets only the group messages that mention it.

        Without `gets_clicks`, a tap shows 200340. It has every scope but those that it `lacks`.
        """
        granted = KNOWN_SCOPES.difference(lacks, () if hears_all else [GROUP_MESSAGES])
        return self._tenant.add_app(name, granted, hears_bots=hears_bots, gets_clicks=gets_clicks)

    def add_person(self, person: Person) -> None:
        """Someone who has yet to speak, and can be added to a group."""
        self._tenant.people[person.number] = person

    def group(self, chat_id: str) -> Chat:
        return self._tenant.chats[chat_id]

    def scan(self, person: Person, url: str) -> FeishuApp:
        """Open the address in a QR code, and agree to the app that it describes."""
        return self._registration.confirm(person, url)

    def decline_scan(self, url: str) -> None:
        self._registration.decline(url)

    def add_group(self, chat_id: str, *apps: FeishuApp) -> None:
        if not chat_id.startswith("oc_"):
            raise ValueError(f"{chat_id}: a chat's id starts with oc_")
        chat = self._tenant.chats.setdefault(chat_id, Chat(chat_id, "group"))
        chat.apps += [app for app in apps if app not in chat.apps]

    def private_chat(self, person: Person, app: FeishuApp) -> str:
        self._tenant.people[person.number] = person
        return self._tenant.private_chat(person.number, app).id

    async def set_webhook(
        self, app: FeishuApp, url: str, *, encrypt_key: str = "", verification_token: str = ""
    ) -> bool:
        """Save a request URL, as the console does: only if it passes the challenge."""
        webhook = FeishuWebhook(self._world, self._courier, url, encrypt_key, verification_token)
        if not await webhook.verify():
            return False
        previous = self._webhooks.get(app)
        self._webhooks[app], app.request_url = webhook, url
        for body in previous.retire() if previous else self._gateway.withdraw(app):
            webhook.publish(body)
        webhook.reachable = True  # it has just answered
        webhook.start()
        self._world.changed()
        return True

    async def say(
        self,
        person: Person,
        chat: str,
        text: str,
        *,
        reply_to: ChatMessage | None = None,
        mention: bool = False,
        topic: str | None = None,
        rich: bool = False,
        in_thread: bool = False,
        fragments: int = 1,
        missed: bool = False,
    ) -> ChatMessage:
        """`topic` is a thread's id; `in_thread` opens a thread if the message is in none.

        A `missed` message reaches no app until it is redelivered.
        """
        self._tenant.people[person.number] = person
        room = self._tenant.chats[chat]
        mentioned = room.apps[0] if mention else None
        posted = self._tenant.post(
            person,
            room,
            "post" if rich else "text",
            parent=self._tenant.posted[reply_to.id] if reply_to else None,
            thread=topic,
            in_thread=in_thread,
        )
        message = events.typed_message(posted, room, text, mentioned)
        content = Content(text)
        if mentioned:
            content = Content(f"@{mentioned.name} {text}", mentions=[mentioned.open_id])
        posted.shown.show(content, message)

        for app in room.apps:
            enough = [GROUP_MESSAGES, *[MENTIONS] * (app is mentioned)]
            in_scope = app.scopes.intersection([PRIVATE_MESSAGES] if room.type == "p2p" else enough)
            if in_scope and (app.hears_bots or not person.is_bot):
                event = events.message_event(app, person, message)
                self._delivered[posted.shown.id].append((app, event))
                if not missed:
                    self._publish(app, events.MESSAGE, event, fragments)
        return posted.shown

    def redeliver(self, message: ChatMessage) -> None:
        """Send a message's event again, under a new event id, although it was acked."""
        for app, event in self._delivered[message.id]:
            self._publish(app, events.MESSAGE, event)

    def publish(self, app: FeishuApp, body: Json) -> None:
        """Send any envelope: one that was sent before, or one that makes no sense."""
        if webhook := self._webhooks.get(app):
            webhook.publish(body)
        else:
            self._gateway.publish(app, Event(body))

    def send_raw(self, app: FeishuApp, message: bytes) -> None:
        """Put any bytes on the app's sockets, in place of a frame."""
        self._gateway.send_raw(app, message)

    def erase(self, message: ChatMessage) -> None:
        """Like `delete`, which is a recall, but with another error code afterwards."""
        self._tenant.posted[message.id].erased = True
        self.delete(message)

    def filter_content(self, on: bool = True) -> None:
        """Refuse messages that hold a mobile number or an e-mail address, as some tenants do."""
        self._tenant.filters_content = on

    @property
    def idle(self) -> bool:
        return self._gateway.idle and all(webhook.idle for webhook in self._webhooks.values())

    def listening(self, bot: FeishuApp) -> bool:
        webhook = self._webhooks.get(bot)
        return webhook.reachable if webhook else bool(self._gateway.hearing(bot))

    def kick(self, bot: FeishuApp, chat: str) -> None:
        room = self._tenant.chats[chat]
        room.apps.remove(bot)
        self._publish(bot, events.BOT_DELETED, events.membership_event(bot, room))

    def invite(self, bot: FeishuApp, chat: str) -> None:
        self.add_group(chat, bot)
        self._publish(bot, events.BOT_ADDED, events.membership_event(bot, self._tenant.chats[chat]))

    def go_deaf(self, app: FeishuApp) -> None:
        """Leave the app's sockets open but carry nothing on them, not even a close."""
        self._gateway.go_deaf(app)

    def disconnect(self, app: FeishuApp) -> None:
        """Cut the app's sockets, without a closing handshake."""
        self._gateway.disconnect(app)

    def recover(self) -> None:
        """Forget the failures that are still to come."""
        self._world.faults.clear()

    def revoke_tokens(self) -> None:
        self._api.tokens.revoke_all()

    def _routes(self) -> list[web.RouteDef]:
        return [
            web.get(SOCKET_PATH, self._gateway.handle),
            web.post(REGISTRATION_PATH, self._registration.handle),
            *self._api.routes(),
        ]

    async def _press(
        self, person: Person, message: ChatMessage, button: ShownButton, form: Mapping[str, str]
    ) -> str | None:
        self._tenant.people[person.number] = person
        posted = self._tenant.posted[message.id]
        app = posted.sender
        if app is None or app not in self._tenant.chats[message.chat].apps:
            return None
        if not app.gets_clicks or posted.recalled or self._tenant.too_old_to_change(posted):
            return None
        click = events.click_event(app, person, posted, button, form)
        body = events.envelope(app, events.CLICK, click, self._world.now())
        respond = partial(self._apply_response, app, message)
        if webhook := self._webhooks.get(app):
            return await webhook.click(body, respond)
        return await self._gateway.click(app, Event(body, on_response=respond))

    def _apply_response(self, app: FeishuApp, message: ChatMessage, raw: bytes | None) -> str:
        if raw is None:
            return ""
        response = events.parse_click_response(raw)
        if response.card:
            check_size("interactive", len(raw))
            content = read_card(response.card.data, self._tenant.directory(app))
            message.edit(content, json.loads(raw))
        return response.toast.content if response.toast else ""

    def _forget(self, message: ChatMessage) -> None:
        self._tenant.posted[message.id].recalled = True

    def _publish(self, app: FeishuApp, event_type: str, event: Json, fragments: int = 1) -> None:
        body = events.envelope(app, event_type, event, self._world.now())
        if webhook := self._webhooks.get(app):
            webhook.publish(body)
        else:
            self._gateway.publish(app, Event(body, fragments))
