"""The parts of Telegram's objects that we read.

The library parses every part, and fails on one that Telegram has changed. An answer must not be
lost for the sake of a poll or a sticker in the message that it replies to.
"""

from typing import Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from telegram.constants import MessageAttachmentType

from handlers.model.post import Position


class Part(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class User(Part):
    id: int
    is_bot: bool
    first_name: str = ""
    last_name: str = ""


class Chat(Part):
    id: int
    type: str


class Key(Part):
    callback_data: str = ""


class Keyboard(Part):
    inline_keyboard: list[list[Key]] = Field(default_factory=list)


class Quoted(Part):
    """A message that was tapped or replied to. Even an inaccessible one has these."""

    message_id: int
    chat: Chat
    sender: User | None = Field(None, alias="from")
    reply_markup: Keyboard = Field(default_factory=Keyboard)
    forum_topic_created: Any = None


class Message(Quoted):
    date: AwareDatetime
    text: str | None = None
    is_topic_message: bool = False
    message_thread_id: int | None = None
    reply_to_message: Quoted | None = None
    migrate_to_chat_id: int | None = None
    migrate_from_chat_id: int | None = None
    # Of these, it only matters whether they are there.
    sender_chat: Any = None
    forward_origin: Any = None
    via_bot: Any = None
    external_reply: Any = None

    @property
    def position(self) -> Position:
        return Position(self.date, self.message_id)

    @property
    def has_attachment(self) -> bool:
        return not set(MessageAttachmentType).isdisjoint(self.model_extra or ())


class CallbackQuery(Part):
    id: str
    sender: User = Field(alias="from")
    message: Quoted | None = None
    data: str = ""


class Member(Part):
    status: str
    is_member: bool = True  # a restriction outlasts the membership


class MemberChange(Part):
    chat: Chat
    new_chat_member: Member


class Update(Part):
    update_id: int
    message: Message | None = None
    callback_query: CallbackQuery | None = None
    my_chat_member: MemberChange | None = None
