"""The emoji that apps put on messages."""

from dataclasses import dataclass

from bot.sandbox.chat import ChatMessage, Json
from bot.sandbox.feishu.http import Incoming
from bot.sandbox.feishu.tenant import FeishuApp, Tenant, milliseconds
from bot.sandbox.refusals import Refusal, Shape, Violation
from bot.sandbox.world import World

# A few of Feishu's names. Their case is irregular, and it matters.
EMOJI_TYPES = {"Typing", "OnIt", "OK", "DONE", "THUMBSUP", "SMILE", "CheckMark", "CrossMark"}

UNKNOWN_EMOJI = 231001
MAY_NOT_REACT = 231002
NO_MESSAGE = 231003
NOT_OWN_REACTION = 231007
ON_ANOTHER_MESSAGE = 231010
NO_REACTION = 231011


class Emoji(Shape):
    emoji_type: str


class ReactionBody(Shape):
    reaction_type: Emoji


@dataclass(frozen=True)
class Reaction:
    app: FeishuApp
    message: ChatMessage
    emoji_type: str


class Reactions:
    def __init__(self, world: World, tenant: Tenant) -> None:
        self._world = world
        self._tenant = tenant
        self._by_id: dict[str, Reaction] = {}

    def add(self, app: FeishuApp, incoming: Incoming) -> Json:
        emoji_type = incoming.body(ReactionBody).reaction_type.emoji_type
        if emoji_type not in EMOJI_TYPES:
            raise Violation("reaction type is invalid", code=UNKNOWN_EMOJI)
        reaction = Reaction(app, self._message(app, incoming), emoji_type)
        reaction_id = next((key for key, known in self._by_id.items() if known == reaction), None)
        if reaction_id is None:
            reaction_id = self._tenant.new_id("re_")
            self._by_id[reaction_id] = reaction
            reaction.message.reactions.append(emoji_type)
        return self._answer(reaction_id, reaction)

    def remove(self, app: FeishuApp, incoming: Incoming) -> Json:
        message = self._message(app, incoming)
        reaction_id = incoming.request.match_info["reaction_id"]
        reaction = self._by_id.get(reaction_id)
        # Not a violation: retrying a removal whose answer was lost ends here.
        if reaction is None:
            raise Refusal("reaction_id names no reaction", code=NO_REACTION)
        if reaction.message is not message:
            raise Violation("the reaction is on another message", code=ON_ANOTHER_MESSAGE)
        if reaction.app is not app:
            raise Violation("only who added a reaction may delete it", code=NOT_OWN_REACTION)
        del self._by_id[reaction_id]
        message.reactions.remove(reaction.emoji_type)
        return self._answer(reaction_id, reaction)

    def _message(self, app: FeishuApp, incoming: Incoming) -> ChatMessage:
        posted = self._tenant.posted.get(incoming.request.match_info["message_id"])
        if posted is None:
            raise Violation("message_id names no message", code=NO_MESSAGE)
        if posted.recalled:
            raise Refusal("The message was withdrawn", code=NO_MESSAGE)
        if app not in self._tenant.chats[posted.shown.chat].apps:
            raise Refusal("The app is not in the message's chat", code=MAY_NOT_REACT)
        return posted.shown

    def _answer(self, reaction_id: str, reaction: Reaction) -> Json:
        return {
            "reaction_id": reaction_id,
            "operator": {"operator_id": reaction.app.app_id, "operator_type": "app"},
            "action_time": milliseconds(self._world.now()),
            "reaction_type": {"emoji_type": reaction.emoji_type},
        }
