"""Creating a Feishu group, with our bots and its people in it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import batched
from urllib.parse import quote, urlencode

from bot.callers.client import digest
from bot.channels.channel import ChannelError
from bot.channels.feishu.api import FeishuApi
from bot.clock import Clock
from bot.settings.accounts import FeishuAccount
from bot.setup import scopes
from bot.setup.console import Console
from bot.setup.refusals import refusal
from handlers.checkup.finding import Finding, failure

_ID_TYPES = {"on_": "union_id", "ou_": "open_id", "cli_": "app_id"}
_BOTS_A_CALL, _PEOPLE_A_CALL = 5, 50
_LEFT_OUT = {
    "invalid_id_list": "group.invalid",
    "not_existed_id_list": "group.no_such_id",
    "pending_approval_id_list": "group.pending",
}


@dataclass(frozen=True)
class Order:
    name: str
    creator: FeishuAccount
    members: list[str]  # people's ids, and bots' app ids
    owner: str | None  # a person. Otherwise the creator owns the group
    manager: str  # an app id

    @property
    def names_a_manager(self) -> bool:
        return self.manager != self.creator.app_id


@dataclass
class Group:
    chat_id: str
    added: list[str] = field(default_factory=list)
    left_out: list[Finding] = field(default_factory=list)  # each about one id
    manager_fault: Finding | None = None


async def create_group(console: Console, order: Order) -> Group:
    """Once the group exists nothing is raised: its id must reach the user."""
    api = FeishuApi(order.creator, Clock())
    async with api.session:
        try:
            if lacking := await _lacking(api, order):
                page = scopes.page_of(order.creator)
                found = failure("scopes.missing", order.creator.bot, scope=lacking, page=page)
                raise console.error_from(found)
            group = Group(await _create(api, order))
        except ChannelError as error:
            raise console.error_from(refusal(order.creator, error)) from None
        for batch in _batches(order.members):
            await _add(api, order, group, batch)
        if order.names_a_manager:
            path = f"{_path(group)}/managers/add_managers?member_id_type=app_id"
            try:
                await api.call("POST", path, {"manager_ids": [order.manager]})
            except ChannelError as error:
                group.manager_fault = failure("group.no_manager", order.manager, said=error)
    return group


async def _lacking(api: FeishuApi, order: Order) -> str:
    """Asked first, or a missing scope would leave an empty group behind."""
    wanted = [*scopes.CREATE_GROUPS, *[scopes.NAME_MANAGERS] * order.names_a_manager]
    with suppress(ChannelError):  # the calls themselves will say what is wrong
        return ", ".join(await scopes.lacking(api, wanted))
    return ""


async def _create(api: FeishuApi, order: Order) -> str:
    # Feishu makes one group for a uuid, so the same command can be given again after a fault.
    query = {"uuid": digest(order.creator.app_id, order.name, order.owner)}
    body = {"name": order.name}
    if order.owner:
        query |= {"user_id_type": _id_type(order.owner), "set_bot_manager": "true"}
        body["owner_id"] = order.owner
    created = await api.call("POST", f"/im/v1/chats?{urlencode(query)}", body)
    return str(created["data"]["chat_id"])


async def _add(api: FeishuApi, order: Order, group: Group, ids: list[str]) -> None:
    # succeed_type 1: add those that can be added, and list the rest.
    path = f"{_path(group)}/members?member_id_type={_id_type(ids[0])}&succeed_type=1"
    try:
        lists = (await api.call("POST", path, {"id_list": ids})).get("data") or {}
    except ChannelError as error:
        group.left_out += [refusal(order.creator, error, each) for each in ids]
        return
    why = {each: check for key, check in _LEFT_OUT.items() for each in lists.get(key) or ()}
    group.added += [each for each in ids if each not in why]
    group.left_out += [failure(check, each) for each, check in why.items()]


def _batches(ids: list[str]) -> Iterable[list[str]]:
    for id_type in dict.fromkeys(map(_id_type, ids)):
        alike = [each for each in ids if _id_type(each) == id_type]
        size = _BOTS_A_CALL if id_type == "app_id" else _PEOPLE_A_CALL
        yield from map(list, batched(alike, size, strict=False))


def _id_type(member: str) -> str:
    return next((kind for start, kind in _ID_TYPES.items() if member.startswith(start)), "user_id")


def _path(group: Group) -> str:
    return f"/im/v1/chats/{quote(group.chat_id, safe='')}"
