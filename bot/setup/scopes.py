"""What a Feishu app must be granted and subscribed to, and what for."""

from collections.abc import Iterable

from bot.channels.feishu.api import FeishuApi
from bot.settings.accounts import FeishuAccount

ESSENTIAL = (
    "im:message:send_as_bot",
    "im:message.p2p_msg:readonly",
    "im:message.group_at_msg:readonly",
)
OPTIONAL = {  # each with the check that misses it
    "im:message.group_msg": "scopes.bare_words",
    "im:resource": "scopes.files",
    "im:message.reactions:write_only": "scopes.reactions",
}
USER_IDS = "contact:user.employee_id:readonly"
OWN_ADDRESS = "application:application:self_manage"  # to try the webhook from outside
SEE_MEMBERS = "im:chat.members:read"
CREATE_GROUPS = ("im:chat:create", "im:chat.members:write_only")
NAME_MANAGERS = "im:chat.managers:write_only"
ALL = (*ESSENTIAL, *OPTIONAL, SEE_MEMBERS, *CREATE_GROUPS, NAME_MANAGERS)

EVENTS = ("im.message.receive_v1", "im.chat.member.bot.added_v1", "im.chat.member.bot.deleted_v1")
CALLBACKS = ("card.action.trigger",)

# Older apps hold broader scopes, or the same under an older name.
_ALSO_GIVES = {
    "im:message": ("im:message:send_as_bot", "im:message.reactions:write_only"),
    "im:message.p2p_msg": ("im:message.p2p_msg:readonly",),
    "im:message.group_at_msg": ("im:message.group_at_msg:readonly",),
    "im:message.group_msg": ("im:message.group_at_msg:readonly",),
    "im:message.group_msg:readonly": ("im:message.group_msg", "im:message.group_at_msg:readonly"),
    "im:chat": (SEE_MEMBERS, *CREATE_GROUPS, NAME_MANAGERS),
}
_GRANTED = 1


def page_of(account: FeishuAccount) -> str:
    """Where they are granted, in the developer console."""
    return f"{account.base_url}/app/{account.app_id}/auth"


async def lacking(api: FeishuApi, wanted: Iterable[str]) -> list[str]:
    listed = (await api.call("GET", "/application/v6/scopes"))["data"].get("scopes") or ()
    granted = {
        scope["scope_name"]
        for scope in listed
        if scope["grant_status"] == _GRANTED and scope.get("scope_type") != "user"
    }
    granted |= {*_ALSO_GIVES.get(scope, ()) for scope in granted}
    return [scope for scope in wanted if scope not in granted]
