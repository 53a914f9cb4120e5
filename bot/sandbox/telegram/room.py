"""One Telegram chat: its members, its messages as Bot API objects, and who hears what."""

from dataclasses import dataclass

from bot.sandbox.chat import ChatMessage, Json, Person
from bot.sandbox.telegram.bot import TelegramBot
from bot.sandbox.telegram.text import Text
from bot.sandbox.world import World

OWNER: Json = {"id": 1_000_000_001, "is_bot": False, "first_name": "Owner"}
ADMIN_RIGHTS = (
    "can_be_edited", "is_anonymous", "can_manage_chat", "can_delete_messages",
    "can_manage_video_chats", "can_restrict_members", "can_promote_members", "can_change_info",
    "can_invite_users", "can_post_stories", "can_edit_stories", "can_delete_stories",
)  # fmt: skip
# A topic's id is the id of its first message. Numbering a forum from here leaves the small
# numbers free for the topics that tests name.
FORUM_HISTORY = 1000


def user_object(person: Person) -> Json:
    return {"id": person.number, "is_bot": person.is_bot, "first_name": person.name}


def text_fields(text: Text, *, caption: bool = False) -> Json:
    plain, entities = ("caption", "caption_entities") if caption else ("text", "entities")
    return {plain: text.plain} | ({entities: text.entities} if text.entities else {})


@dataclass
class Posted:
    shown: ChatMessage
    fields: Json  # the Message object, less its reply_to_message
    sender: TelegramBot | None
    parent: Posted | None
    deleted: bool = False


class Room:
    def __init__(self, world: World, chat_id: str, *, forum: bool = False) -> None:
        self.id = chat_id
        self.forum = forum
        self.statuses: dict[TelegramBot, str] = {}  # "member", "administrator" or "kicked"
        self.people: dict[int, Person] = {}
        self.posted: dict[str, Posted] = {}
        self.migrated_to: str | None = None
        self._world = world
        self._last_id = FORUM_HISTORY if forum else 0
        self._topics: set[int] = set()
        self._last_bot_to_post: TelegramBot | None = None

    @property
    def type(self) -> str:
        if not self.id.startswith("-"):
            return "private"
        return "supergroup" if self.id.startswith("-100") else "group"

    @property
    def bots(self) -> list[TelegramBot]:
        return [bot for bot, status in self.statuses.items() if status != "kicked"]

    def chat_object(self) -> Json:
        chat: Json = {"id": int(self.id), "type": self.type}
        if self.type == "private":
            return chat | {"first_name": self.people[int(self.id)].name}
        return chat | {"title": f"Group {self.id}"} | ({"is_forum": True} if self.forum else {})

    def member_object(self, bot: TelegramBot) -> Json:
        member: Json = {"status": self.statuses.get(bot, "left"), "user": bot.user}
        if member["status"] == "administrator":
            return member | dict.fromkeys(ADMIN_RIGHTS, False) | {"can_manage_chat": True}
        return member | ({"until_date": 0} if member["status"] == "kicked" else {})

    def find(self, message_id: int | str) -> Posted | None:
        posted = self.posted.get(str(message_id))
        return posted if posted and not posted.deleted else None

    def date(self) -> int:
        return int(self._world.now().timestamp())

    def new_message(self, user: Json) -> Json:
        """The fields that every message has, service messages included."""
        self._last_id += 1
        while self._last_id in self._topics:
            self._last_id += 1
        chat = self.chat_object()
        return {"message_id": self._last_id, "from": user, "chat": chat, "date": self.date()}

    def post(
        self, author: Person | TelegramBot, parent: Posted | None, topic: str | None
    ) -> Posted:
        """Add a message, whose content the caller then fills in."""
        sender = author if isinstance(author, TelegramBot) else None
        user = author.user if isinstance(author, TelegramBot) else user_object(author)
        topic = topic or (parent.shown.topic if parent else None)
        thread: Json = {}
        if topic:
            self._topics.add(int(topic))
            thread = {"message_thread_id": int(topic), "is_topic_message": True}
        elif parent and self.type == "supergroup" and not self.forum:
            # A plain chain of replies has a thread id too, though nothing can be sent to it.
            root = parent.fields.get("message_thread_id", parent.fields["message_id"])
            thread = {"message_thread_id": root}
        fields = self.new_message(user) | thread
        shown = ChatMessage(
            id=str(fields["message_id"]),
            chat=self.id,
            topic=topic,
            author=user["first_name"],
            from_bot=sender is not None,
            reply_to=parent.shown.id if parent else None,
        )
        posted = self.posted[shown.id] = Posted(shown, fields, sender, parent)
        self._last_bot_to_post = sender or self._last_bot_to_post
        self._world.post(shown)
        return posted

    def message_object(self, posted: Posted) -> Json:
        """A snapshot, so that a later edit cannot change an update that is already queued."""
        message = dict(posted.fields)
        if posted.parent and not posted.parent.deleted:
            message["reply_to_message"] = dict(posted.parent.fields)
        elif posted.shown.topic:
            # In a topic, a plain message looks like a reply to the topic's first message.
            topic = int(posted.shown.topic)
            message["reply_to_message"] = {
                "message_id": topic,
                "from": OWNER,
                "chat": self.chat_object(),
                "date": posted.fields["date"],
                "message_thread_id": topic,
                "is_topic_message": True,
                "forum_topic_created": {"name": f"Topic {topic}", "icon_color": 0x6FB9F0},
            }
        return message

    def hears(self, bot: TelegramBot, text: Text, parent: Posted | None) -> bool:
        """Privacy mode passes only replies and commands meant for the bot; not even a mention."""
        if not bot.privacy or self.statuses[bot] == "administrator":
            return True
        if parent and parent.sender is bot:
            return True
        first = text.entities[0] if text.entities else None
        if not first or first["type"] != "bot_command" or first["offset"] != 0:
            return False
        addressee = text.plain[: first["length"]].partition("@")[2]
        if addressee:
            return addressee.lower() == bot.username.lower()
        return self._last_bot_to_post is bot
