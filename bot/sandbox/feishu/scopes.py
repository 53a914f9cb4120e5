"""What an app has been granted, and what each call needs."""

from bot.sandbox.chat import Json
from bot.sandbox.feishu.tenant import FeishuApp
from bot.sandbox.refusals import Refusal

SCOPE_MISSING = 99991672
PRIVATE_MESSAGES = "im:message.p2p_msg:readonly"
MENTIONS = "im:message.group_at_msg:readonly"
GROUP_MESSAGES = "im:message.group_msg"

_NEEDED_BY = {
    "im:message:send_as_bot": ("send", "reply", "patch"),
    "im:message.reactions:write_only": ("react", "unreact"),
    "im:resource": ("upload_image", "upload_file"),
    "application:application:self_manage": ("app_info",),
    "im:chat:create": ("create_chat",),
    "im:chat.members:read": ("is_in_chat",),
    "im:chat.members:write_only": ("add_members",),
    "im:chat.managers:write_only": ("add_managers",),
}
KNOWN_SCOPES = frozenset({*_NEEDED_BY, PRIVATE_MESSAGES, MENTIONS, GROUP_MESSAGES})


def check_scope(app: FeishuApp, method: str) -> None:
    for scope, methods in _NEEDED_BY.items():
        if method in methods and scope not in app.scopes:
            reason = f"Access denied. One of the following scopes is required: [{scope}]"
            raise Refusal(reason, code=SCOPE_MISSING)


def list_scopes(app: FeishuApp, _: object) -> Json:
    """A scope that was applied for and not granted is listed too, with the status 2."""
    return {
        "scopes": [
            {"scope_name": name, "grant_status": 2 - (name in app.scopes), "scope_type": "tenant"}
            for name in sorted(KNOWN_SCOPES | app.scopes)
        ]
    }
