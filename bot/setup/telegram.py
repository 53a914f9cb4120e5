"""What Telegram can tell about a bot."""

from urllib.parse import urlsplit

from telegram import Bot

from bot.channels.channel import Channel, ChatMoved, Unreachable
from bot.channels.telegram.channel import TelegramChannel
from bot.channels.telegram.transport import AiohttpRequest, telegram_errors
from bot.settings.accounts import TelegramAccount
from cards.request import Hearing
from handlers.checkup.finding import Finding, failure, ok, warning
from handlers.model.place import Place
from handlers.model.team import Team


class TelegramProbe:
    def __init__(self, account: TelegramAccount, team: Team) -> None:
        self.channel: Channel = TelegramChannel(account, team.voice)
        self._account = account
        self._request = request = AiohttpRequest(account.api_root, account.proxy_url)
        self._bot = Bot(
            account.token, f"{account.api_root}/bot", request=request, get_updates_request=request
        )

    async def name(self) -> str:
        with telegram_errors():
            me = await self._bot.get_me()
        return str(me.username)

    async def check_setup(self) -> list[Finding]:
        with telegram_errors():
            info = await self._bot.get_webhook_info()
        bot, ours = self._account.bot, self._account.webhook
        host = urlsplit(info.url).hostname  # the path of a webhook is often its secret
        if not info.url:
            return [warning("webhook.unset", bot)] if ours else []
        if not ours:
            return [failure("rival.webhook", bot)]
        if info.url != ours.url:
            return [warning("webhook.elsewhere", bot, host=host)]
        if info.last_error_message and info.pending_update_count:
            return [failure("webhook.failing", bot, host=host, cause=info.last_error_message)]
        return [ok("webhook.set", bot, host=host)]

    async def check_reception(self, seconds: int) -> list[Finding]:
        """A rival's next poll ends ours with a conflict. With no offset, nothing is confirmed."""
        if not seconds:
            return []
        query = {"timeout": seconds, "limit": 1}
        with telegram_errors():
            await self._bot.do_api_request("getUpdates", query, read_timeout=seconds + 10)
        return [ok("rival.none", self._account.bot)]

    async def check_chat(self, place: Place) -> Finding:
        """The typing sign needs the same access to a chat as a card, and leaves nothing behind."""
        if place.topic and not place.topic.isdigit():
            return failure("chat.absent", place)
        topic = int(place.topic) if place.topic else None
        try:
            with telegram_errors():
                await self._bot.send_chat_action(place.chat, "typing", message_thread_id=topic)
        except ChatMoved as moved:
            return warning("chat.moved", place, chat=moved.new_chat)
        except Unreachable:
            if not place.is_person:
                raise
            return failure("chat.not_started", place)  # also a stranger's "chat not found"
        hears_all = await self.channel.hearing(place) is Hearing.ALL
        return ok("chat.hears", place) if hears_all else warning("chat.privacy", place)

    async def close(self) -> None:
        await self._request.shutdown()
        await self.channel.close()
