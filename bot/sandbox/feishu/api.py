"""Feishu's REST API as an app sees it."""

import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Literal

from aiohttp import web
from pydantic import Field

from bot.sandbox.chat import Content, Json
from bot.sandbox.feishu.content import BAD_PARAMETER, read_content
from bot.sandbox.feishu.groups import Groups
from bot.sandbox.feishu.http import API_RATE_LIMITED, Incoming, api_handler
from bot.sandbox.feishu.reactions import Reactions
from bot.sandbox.feishu.scopes import check_scope, list_scopes
from bot.sandbox.feishu.socket import Gateway
from bot.sandbox.feishu.tenant import Chat, FeishuApp, Posted, Tenant, person_number
from bot.sandbox.feishu.tokens import Tokens
from bot.sandbox.feishu.uploads import upload_file, upload_image
from bot.sandbox.rates import Limit, Quota
from bot.sandbox.refusals import Refusal, Shape, Violation
from bot.sandbox.world import World

type Action = Callable[[FeishuApp, Incoming], Json]

IM = "/open-apis/im/v1"
CHAT_SENDS = Limit("messages to a chat", 5, seconds=1)
MESSAGE_PATCHES = Limit("patches of a message", 5, seconds=1)
API_LIMITS = (Limit("calls of an API", 50, seconds=1), Limit("calls of an API", 1000, seconds=60))
UUID_LIFETIME = timedelta(hours=1)
PHONE_OR_EMAIL = re.compile(r"(?<![0-9])1[3-9][0-9]{9}(?![0-9])|\w@\w+\.\w")

UNKNOWN_APP = 10003
WRONG_SECRET = 10014
ENDPOINT_REFUSED = 1000040345
ANOTHER_APP = 210508
NOT_IN_CHAT = 230002
RECALLED = 230011
CHAT_RATE_LIMITED = 230020
FILTERED = 230028
TOO_OLD = 230031
ERASED = 230110
QUOTA_SPENT = 99991403
FOREIGN_OPEN_ID = 99992361


class TokenBody(Shape):
    app_id: str
    app_secret: str


class EndpointBody(Shape):
    app_id: str = Field(alias="AppID")
    app_secret: str = Field(alias="AppSecret")


class NoQuery(Shape):
    pass


class AppQuery(Shape):
    lang: Literal["zh_cn", "en_us", "ja_jp"]


class SendQuery(Shape):
    receive_id_type: Literal["chat_id", "open_id", "union_id", "user_id"]


class NewMessage(Shape):
    msg_type: Literal["text", "post", "interactive", "image", "file"]
    content: str
    uuid: str | None = Field(default=None, max_length=50)


class SendBody(NewMessage):
    receive_id: str


class ReplyBody(NewMessage):
    reply_in_thread: bool = False


class PatchBody(Shape):
    content: str


def _app_info(app: FeishuApp, incoming: Incoming) -> Json:
    incoming.query(AppQuery)
    if incoming.request.match_info["app_id"] not in ("me", app.app_id):
        raise Violation("insufficient permission level", code=ANOTHER_APP)
    how = {"callback_type": "websocket"}
    if app.request_url:
        how = {"callback_type": "webhook", "request_url": app.request_url}
    return {"app": {"app_id": app.app_id, "app_name": app.name, "callback_info": how}}


class OpenApi:
    def __init__(self, world: World, tenant: Tenant, gateway: Gateway) -> None:
        self.tokens = Tokens(world.now)
        self._world = world
        self._tenant = tenant
        self._gateway = gateway
        self._reactions = Reactions(world, tenant)
        self._groups = Groups(tenant)
        self._by_uuid: dict[tuple[FeishuApp, str], Posted] = {}

    def routes(self) -> list[web.RouteDef]:
        messages = f"{IM}/messages"
        reactions = messages + "/{message_id}/reactions"
        chat = IM + "/chats/{chat_id}"
        table = [
            ("token", "POST", "/open-apis/auth/v3/tenant_access_token/internal", self._token),
            ("bot_info", "GET", "/open-apis/bot/v3/info", self._bot_info),
            ("endpoint", "POST", "/callback/ws/endpoint", self._endpoint),
            ("send", "POST", messages, self._send),
            ("reply", "POST", messages + "/{message_id}/reply", self._reply),
            ("patch", "PATCH", messages + "/{message_id}", self._patch),
        ]
        metered: list[tuple[str, str, str, Action]] = [
            ("react", "POST", reactions, self._reactions.add),
            ("unreact", "DELETE", reactions + "/{reaction_id}", self._reactions.remove),
            ("upload_image", "POST", f"{IM}/images", partial(upload_image, self._tenant)),
            ("upload_file", "POST", f"{IM}/files", partial(upload_file, self._tenant)),
            ("scopes", "GET", "/open-apis/application/v6/scopes", list_scopes),
            ("app_info", "GET", "/open-apis/application/v6/applications/{app_id}", _app_info),
            ("create_chat", "POST", f"{IM}/chats", self._groups.create),
            ("is_in_chat", "GET", f"{chat}/members/is_in_chat", self._groups.is_in_chat),
            ("add_members", "POST", f"{chat}/members", self._groups.add_members),
            ("add_managers", "POST", f"{chat}/managers/add_managers", self._groups.add_managers),
        ]
        for method, verb, path, act in metered:
            table.append((method, verb, path, partial(self._metered, method, act)))
        table.append(("unknown", "*", "/{path:.*}", self._unknown))
        return [
            web.route(verb, path, api_handler(self._world, method, perform))
            for method, verb, path, perform in table
        ]

    def _token(self, incoming: Incoming) -> Json:
        body = incoming.body(TokenBody, any_content_type=True)  # Feishu's own SDK sends none
        app = self._tenant.apps.get(body.app_id)
        if app is None:
            raise Refusal("invalid param", status=200, code=UNKNOWN_APP)
        if app.secret != body.app_secret:
            raise Refusal("app secret invalid", status=200, code=WRONG_SECRET)
        return self.tokens.issue(app)

    def _bot_info(self, incoming: Incoming) -> Json:
        app = self._caller(incoming)
        return {"bot": {"activate_status": 2, "app_name": app.name, "open_id": app.open_id}}

    def _endpoint(self, incoming: Incoming) -> Json:
        body = incoming.body(EndpointBody)
        app = self._tenant.apps.get(body.app_id)
        if app is None or app.secret != body.app_secret:
            raise Refusal("app_id or app_secret is invalid", status=200, code=ENDPOINT_REFUSED)
        return {"data": self._gateway.endpoint(app, incoming.request.host)}

    def _send(self, incoming: Incoming) -> Json:
        app, body = self._caller(incoming), incoming.body(SendBody)
        chat = self._recipient(app, incoming.query(SendQuery).receive_id_type, body.receive_id)
        return self._create("send", app, incoming, body, chat)

    def _reply(self, incoming: Incoming) -> Json:
        app, body = self._caller(incoming), incoming.body(ReplyBody)
        parent = self._target(app, incoming)
        chat = self._tenant.chats[parent.shown.chat]
        return self._create("reply", app, incoming, body, chat, parent)

    def _patch(self, incoming: Incoming) -> Json:
        app, body = self._caller(incoming), incoming.body(PatchBody)
        posted = self._target(app, incoming)
        if posted.sender is not app or posted.type != "interactive":
            raise Violation("only a card that this app sent can be patched", code=BAD_PARAMETER)
        if self._tenant.too_old_to_change(posted):
            raise Refusal("The message is over 14 days old", code=TOO_OLD)
        content = self._read(app, incoming, posted.type, body.content)
        self._charge("patch", app, (MESSAGE_PATCHES, posted.shown.id))
        posted.shown.edit(content, incoming.json or {})
        return {"data": {}}

    def _metered(self, method: str, act: Action, incoming: Incoming) -> Json:
        """A call that needs a token, and has no rate limit but that of every API."""
        app = self._caller(incoming)
        self._charge(method, app)
        return {"data": act(app, incoming)}

    def _unknown(self, incoming: Incoming) -> Json:
        raise Violation(f"no API {incoming.request.method} {incoming.request.path}", status=404)

    def _create(
        self,
        method: str,
        app: FeishuApp,
        incoming: Incoming,
        body: NewMessage,
        chat: Chat,
        parent: Posted | None = None,
    ) -> Json:
        content = self._read(app, incoming, body.msg_type, body.content)
        posted = self._by_uuid.get((app, body.uuid)) if body.uuid else None
        if posted is None or self._world.now() - posted.created >= UUID_LIFETIME:
            # Counted per chat, not per app: the bots of a group share its allowance.
            self._charge(method, app, (CHAT_SENDS, chat))
            in_thread = isinstance(body, ReplyBody) and body.reply_in_thread
            posted = self._tenant.post(app, chat, body.msg_type, parent=parent, in_thread=in_thread)
            posted.shown.show(content, incoming.json or {})
            if body.uuid:
                self._by_uuid[app, body.uuid] = posted
        sender = {"id": app.app_id, "id_type": "app_id", "sender_type": "app"}
        return {"data": posted.fields() | {"msg_type": posted.type, "sender": sender}}

    def _caller(self, incoming: Incoming) -> FeishuApp:
        return self.tokens.bearer(incoming.request.headers.get("Authorization", ""))

    def _read(self, app: FeishuApp, incoming: Incoming, message_type: str, content: str) -> Content:
        read = read_content(message_type, content, len(incoming.raw), self._tenant.directory(app))
        if self._tenant.filters_content and PHONE_OR_EMAIL.search(read.text):
            raise Refusal("The messages do NOT pass the audit", code=FILTERED)
        return read

    def _recipient(self, app: FeishuApp, id_type: str, receive_id: str) -> Chat:
        if id_type == "chat_id" and receive_id.startswith("oc_"):
            return self._joined(app, receive_id)
        if id_type != "chat_id" and (number := person_number(app, id_type, receive_id)) is not None:
            return self._tenant.private_chat(number, app)
        if id_type == "open_id" and receive_id.startswith("ou_"):
            raise Refusal("open_id cross app", code=FOREIGN_OPEN_ID)
        raise Violation(f"receive_id {receive_id!r} is no {id_type}", code=BAD_PARAMETER)

    def _joined(self, app: FeishuApp, chat_id: str) -> Chat:
        chat = self._tenant.chats.get(chat_id)
        if chat is None or app not in chat.apps:
            raise Refusal("Bot/User can NOT be out of the chat", code=NOT_IN_CHAT)
        return chat

    def _target(self, app: FeishuApp, incoming: Incoming) -> Posted:
        """The message that the request's path names, if the app can still reach it."""
        incoming.query(NoQuery)
        posted = self._tenant.posted.get(incoming.request.match_info["message_id"])
        if posted is None:
            raise Violation("message_id names no message", code=BAD_PARAMETER)
        self._joined(app, posted.shown.chat)
        if posted.erased:
            raise Refusal("The message has been deleted", code=ERASED)
        if posted.recalled:
            raise Refusal("The message was withdrawn", code=RECALLED)
        return posted

    def _charge(self, method: str, app: FeishuApp, *own: Quota) -> None:
        check_scope(app, method)
        if app.quota_spent:
            raise Refusal(
                "This month's API call quota has been exceeded", status=429, code=QUOTA_SPENT
            )
        quotas: list[Quota] = [*own, *((limit, (app, method)) for limit in API_LIMITS)]
        if excess := self._world.rates.charge(self._world.now(), quotas):
            reason = f"rate limit: over {excess.limit}"
            if excess.limit not in API_LIMITS:
                raise Violation(reason, code=CHAT_RATE_LIMITED)
            wait = excess.retry_after
            raise Violation(reason, status=429, code=API_RATE_LIMITED, retry_after=wait)
