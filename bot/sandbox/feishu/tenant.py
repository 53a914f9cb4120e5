"""One Feishu organisation: its apps, people, chats and messages."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from itertools import count

from bot.sandbox.chat import ChatMessage, Json, Person, ShownFile, app_scope
from bot.sandbox.feishu.directory import Directory
from bot.sandbox.world import World

CARD_LIFETIME = timedelta(days=14)


def milliseconds(moment: datetime) -> str:
    return str(int(moment.timestamp() * 1000))


@dataclass(eq=False)
class FeishuApp:
    name: str
    app_id: str
    secret: str
    open_id: str
    scopes: frozenset[str]
    hears_bots: bool  # has the include_bot scopes
    gets_clicks: bool  # has published the card.action.trigger callback
    request_url: str | None = None  # None for the long connection
    quota_spent: bool = False


Member = Person | FeishuApp


@dataclass(eq=False)
class Chat:
    id: str
    type: str  # "group" or "p2p"
    apps: list[FeishuApp] = field(default_factory=list)
    name: str = ""
    owner: Member | None = None
    people: list[Person] = field(default_factory=list)  # only those added through the API
    managers: list[Member] = field(default_factory=list)

    def admit(self, member: Member) -> None:
        if member in (*self.apps, *self.people):
            return
        if isinstance(member, FeishuApp):
            self.apps.append(member)
        else:
            self.people.append(member)


@dataclass
class Posted:
    shown: ChatMessage
    type: str
    sender: FeishuApp | None
    created: datetime
    root: str | None
    thread: str | None  # unlike shown.topic, also set on the message a thread grew from
    recalled: bool = False
    erased: bool = False  # by an administrator, or by the tenant's retention rules

    def fields(self) -> Json:
        """What an event and an API answer both say about a message."""
        links = {"parent_id": self.shown.reply_to, "root_id": self.root, "thread_id": self.thread}
        return {
            "message_id": self.shown.id,
            "chat_id": self.shown.chat,
            "create_time": milliseconds(self.created),
            **{name: link for name, link in links.items() if link},
        }


def person_number(app: FeishuApp, id_type: str, identifier: str) -> int | None:
    """Whom an id names. Ids carry the number, so an app can address someone who never spoke."""
    prefix = {"open_id": f"ou_{app_scope(app.app_id)}", "union_id": "on_", "user_id": "u"}[id_type]
    found = re.fullmatch(rf"{prefix}([0-9]+)", identifier)
    return int(found[1]) if found else None


class Tenant:
    def __init__(self, world: World) -> None:
        self.filters_content = False
        self.apps: dict[str, FeishuApp] = {}
        self.people: dict[int, Person] = {}
        self.chats: dict[str, Chat] = {}
        self.posted: dict[str, Posted] = {}
        self.uploads: defaultdict[FeishuApp, dict[str, ShownFile]] = defaultdict(dict)  # by key
        self._world = world
        self._serials = count(1)
        self._thread_roots: dict[tuple[str, str], Posted] = {}

    def new_id(self, prefix: str) -> str:
        return f"{prefix}{next(self._serials):032x}"

    def add_app(
        self, name: str, scopes: frozenset[str], *, hears_bots: bool = False, gets_clicks: bool
    ) -> FeishuApp:
        serial = f"{len(self.apps) + 1:016x}"
        app = FeishuApp(
            name=name,
            app_id=f"cli_{serial}",
            secret=f"sandbox-secret-{serial}",
            open_id=f"ou_b07{serial}",
            scopes=scopes,
            hears_bots=hears_bots,
            gets_clicks=gets_clicks,
        )
        self.apps[app.app_id] = app
        return app

    def private_chat(self, number: int, app: FeishuApp) -> Chat:
        chat_id = f"oc_{app_scope(app.app_id)}{number}"
        return self.chats.setdefault(chat_id, Chat(chat_id, "p2p", [app]))

    def directory(self, app: FeishuApp) -> Directory:
        return Directory(partial(self._mention_name, app), self.uploads[app])

    def _mention_name(self, app: FeishuApp, identifier: str) -> str | None:
        """The name a mention shows, or None if to this app the id means nobody."""
        if identifier == "all":
            return "all"
        for id_type in ("open_id", "union_id", "user_id"):
            if (number := person_number(app, id_type, identifier)) is not None:
                return self.people[number].name if number in self.people else identifier
        return None

    def too_old_to_change(self, posted: Posted) -> bool:
        return self._world.now() - posted.created > CARD_LIFETIME

    def post(
        self,
        author: Person | FeishuApp,
        chat: Chat,
        message_type: str,
        *,
        parent: Posted | None = None,
        thread: str | None = None,
        in_thread: bool = False,
    ) -> Posted:
        """Add a message, whose content the caller then fills in."""
        if thread and not parent:
            parent = self._thread_roots.get((chat.id, thread))
        # A reply to a threaded message stays in the thread, asked for or not.
        thread = thread or (parent.thread if parent else None)
        if in_thread and not thread:
            thread = self.new_id("omt_")
        sender = author if isinstance(author, FeishuApp) else None
        shown = ChatMessage(
            id=self.new_id("om_"),
            chat=chat.id,
            topic=thread,
            author=author.name,
            from_bot=sender is not None,
            reply_to=parent.shown.id if parent else None,
        )
        root = (parent.root or parent.shown.id) if parent else None
        posted = Posted(shown, message_type, sender, self._world.now(), root, thread)
        if thread:
            self._thread_roots.setdefault((chat.id, thread), parent or posted).thread = thread
        self.posted[shown.id] = posted
        self._world.post(shown)
        return posted
