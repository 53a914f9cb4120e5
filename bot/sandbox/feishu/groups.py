"""Creating a group, and its members and managers."""

from typing import Literal

from pydantic import Field

from bot.sandbox.chat import Json
from bot.sandbox.feishu.content import BAD_PARAMETER
from bot.sandbox.feishu.http import Incoming
from bot.sandbox.feishu.tenant import Chat, FeishuApp, Member, Tenant, person_number
from bot.sandbox.refusals import Refusal, Shape, Violation

BOTS_A_CALL = 5
NO_SUCH_CHAT = 232006
OUTSIDER = 232011
NOT_THE_OWNER = 232017
UNUSABLE_IDS = 232043

UserIdType = Literal["open_id", "union_id", "user_id"]


class CreateQuery(Shape):
    user_id_type: UserIdType = "open_id"
    set_bot_manager: Literal["true", "false"] = "false"
    uuid: str | None = Field(default=None, max_length=50)


class CreateBody(Shape):
    name: str = Field(min_length=1)
    description: str = ""
    owner_id: str | None = None


class ManagersQuery(Shape):
    member_id_type: UserIdType | Literal["app_id"] = "open_id"


class MembersQuery(ManagersQuery):
    succeed_type: Literal["0", "1", "2"] = "0"


class MembersBody(Shape):
    id_list: list[str] = Field(min_length=1, max_length=50)


class ManagersBody(Shape):
    manager_ids: list[str] = Field(min_length=1, max_length=50)


class Groups:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant
        self._by_uuid: dict[tuple[FeishuApp, str], Chat] = {}

    def create(self, app: FeishuApp, incoming: Incoming) -> Json:
        query, body = incoming.query(CreateQuery), incoming.body(CreateBody)
        owner = self._member(app, query.user_id_type, body.owner_id) if body.owner_id else app
        if owner is None:
            raise Refusal("owner_id is unavailable", code=UNUSABLE_IDS)
        chat = self._by_uuid.get((app, query.uuid)) if query.uuid else None
        if chat is None:
            chat = Chat(self._tenant.new_id("oc_"), "group", [app], body.name, owner)
            chat.admit(owner)
            if body.owner_id and query.set_bot_manager == "true":
                chat.managers.append(app)
            self._tenant.chats[chat.id] = chat
        if query.uuid:
            self._by_uuid[app, query.uuid] = chat
        return {"chat_id": chat.id, "name": chat.name, "chat_mode": "group"}

    def is_in_chat(self, app: FeishuApp, incoming: Incoming) -> Json:
        return {"is_in_chat": app in self._chat(incoming).apps}

    def add_members(self, app: FeishuApp, incoming: Incoming) -> Json:
        query, chat = incoming.query(MembersQuery), self._chat(incoming)
        if app not in chat.apps:
            raise Refusal("Operator can NOT be out of the chat", code=OUTSIDER)
        named = self._named(app, query.member_id_type, incoming.body(MembersBody).id_list)
        unknown = [each for each, member in named.items() if member is None]
        if unknown and query.succeed_type != "1":
            raise Refusal("Your request contains unavailable ids", code=UNUSABLE_IDS)
        for member in filter(None, named.values()):
            chat.admit(member)
        return {
            "invalid_id_list": [],
            "not_existed_id_list": unknown,
            "pending_approval_id_list": [],
        }

    def add_managers(self, app: FeishuApp, incoming: Incoming) -> Json:
        query, chat = incoming.query(ManagersQuery), self._chat(incoming)
        if chat.owner is not app:
            raise Violation("only the owner can name managers", code=NOT_THE_OWNER)
        named = self._named(app, query.member_id_type, incoming.body(ManagersBody).manager_ids)
        for member in named.values():
            if member is None or member is app or member not in (*chat.apps, *chat.people):
                raise Violation("a manager must be another member", code=BAD_PARAMETER)
            chat.managers += [member] * (member not in chat.managers)
        bots = [each.app_id for each in chat.managers if isinstance(each, FeishuApp)]
        people = [
            each.open_id(app.app_id) for each in chat.managers if not isinstance(each, FeishuApp)
        ]
        return {"chat_managers": people, "chat_bot_managers": bots}

    def _chat(self, incoming: Incoming) -> Chat:
        if chat := self._tenant.chats.get(incoming.request.match_info["chat_id"]):
            return chat
        raise Refusal("Your request specifies a chat_id which is invalid", code=NO_SUCH_CHAT)

    def _named(self, app: FeishuApp, id_type: str, ids: list[str]) -> dict[str, Member | None]:
        if id_type == "app_id" and len(ids) > BOTS_A_CALL:
            raise Violation(f"over {BOTS_A_CALL} bots in one call", code=BAD_PARAMETER)
        return {each: self._member(app, id_type, each) for each in ids}

    def _member(self, app: FeishuApp, id_type: str, identifier: str) -> Member | None:
        if id_type == "app_id":
            return self._tenant.apps.get(identifier)
        return self._tenant.people.get(person_number(app, id_type, identifier) or 0)
