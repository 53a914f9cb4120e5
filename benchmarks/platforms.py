"""One bot and its groups on a simulator that has no rate limits."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable
from itertools import cycle
from typing import get_args

from bot.sandbox.chat import ChatMessage, Json, Person
from bot.sandbox.feishu.simulator import FeishuSimulator
from bot.sandbox.simulator import Simulator
from bot.sandbox.telegram.api import BotApi
from bot.sandbox.telegram.methods import METHODS, UpdateKind
from bot.sandbox.telegram.simulator import TelegramBot, TelegramSimulator

AMY = Person("Amy", 7001)
GROUPS = 30
PATIENCE = 120  # seconds, for anything that is awaited


class Platform(Simulator, ABC):
    """Rounds go from group to group, so that a bot's pacing of one chat is not what is timed."""

    name: str
    bot: object
    credentials: tuple[str, ...]
    _GROUP_PREFIX: str

    def __init__(self) -> None:
        super().__init__(rate_limits=False)
        self.crowd, *self.groups = (f"{self._GROUP_PREFIX}{n}" for n in range(1, GROUPS + 2))
        self._turns = cycle(self.groups)

    @abstractmethod
    def account(self, url: str) -> Json:
        """The bot's settings, which phasegate and OpenClaw spell alike."""

    def next_group(self) -> str:
        return next(self._turns)

    def next_post(self, chat: str, button: str = "", words: str = "") -> Awaitable[ChatMessage]:
        """The bot's first post from now on that has such a button, and these words."""
        messages = self._world.messages[chat]  # no copy: a long chat must not cost more to watch
        seen = len(messages)

        def fits(message: ChatMessage) -> bool:
            offered = not button or any(button in each.label for each in message.buttons)
            return message.from_bot and offered and words in message.text

        return self.until(lambda: next(filter(fits, messages[seen:]), None), PATIENCE)


class _TolerantApi(BotApi):
    """Like Telegram, it ignores a parameter that it does not know. Other methods just succeed."""

    async def _call(self, token: str, method: str, params: Json | None) -> object:
        if method == "getChat" and params:
            return self.rooms[str(params["chat_id"])].chat_object()
        if method not in METHODS:
            return True
        known = {k: v for k, v in (params or {}).items() if k in METHODS[method].model_fields}
        if kinds := known.get("allowed_updates"):
            known["allowed_updates"] = [kind for kind in kinds if kind in get_args(UpdateKind)]
        return await super()._call(token, method, known)


class Telegram(Platform, TelegramSimulator):
    name, _GROUP_PREFIX = "telegram", "-100"
    bot: TelegramBot

    def __init__(self) -> None:
        super().__init__()
        self._api = _TolerantApi(self._world, self._courier)
        self._rooms = self._api.rooms
        self.bot = self.add_bot("bench_bot", privacy=False)
        self.credentials = (self.bot.token,)
        for chat in (self.crowd, *self.groups):
            self.add_group(chat, self.bot)

    def account(self, url: str) -> Json:
        return {"botToken": self.bot.token, "apiRoot": url}


class Feishu(Platform, FeishuSimulator):
    name, _GROUP_PREFIX = "feishu", "oc_"

    def __init__(self) -> None:
        super().__init__()
        self.bot = app = self.add_app("bench")
        self.credentials = (app.app_id, app.secret)
        self.add_person(AMY)
        for chat in (self.crowd, *self.groups):
            self.add_group(chat, app)

    def account(self, url: str) -> Json:
        app_id, secret = self.credentials
        return {"appId": app_id, "appSecret": secret, "domain": url}
