"""What a message can be about: the message that it replies to, or what its sender can see."""

from handlers.events import Message
from handlers.model.post import Kind
from handlers.model.request import Request
from handlers.model.run import agent_tag, room_tag
from handlers.model.team import Approver
from handlers.requests.deciding import approver_behind
from handlers.state import Context


def tags_of(approver: Approver) -> list[str] | None:
    return None if approver.agents is None else [agent_tag(agent) for agent in approver.agents]


def replied_to(ctx: Context, message: Message) -> tuple[list[Request], bool]:
    """The requests in the message replied to, and whether that is a card or its reminder."""
    if message.reply_to is None:
        return [], False
    post = ctx.state.post_at(message.place.message_key(message.reply_to))
    # With no post on record, it may be a copy whose sending timed out.
    ids = post.request_ids if post else dict.fromkeys(a.target for a in message.reply_buttons)
    requests = [request for each in ids if (request := ctx.state.request(each))]
    return requests, len(requests) == 1 and (post is None or post.kind is not Kind.LIST)


def scope(ctx: Context, message: Message) -> list[str] | None:
    """In private, an approver sees all that is theirs to decide. A chat sees its own tasks."""
    if message.private and (approver := approver_behind(ctx, message)):
        return tags_of(approver)
    return [room_tag(message.place.room), room_tag(message.place.chat_key)]
