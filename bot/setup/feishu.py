"""What Feishu can tell about an app."""

from urllib.parse import quote

from bot.channels.channel import Channel, ChannelError
from bot.channels.feishu.api import FeishuApi
from bot.channels.feishu.channel import FeishuChannel
from bot.clock import Clock
from bot.settings.accounts import FeishuAccount
from bot.setup import scopes
from bot.setup.refusals import refusal
from handlers.checkup.finding import Finding, failure, ok, warning
from handlers.model.place import Place
from handlers.model.team import Team


class FeishuProbe:
    def __init__(self, account: FeishuAccount, team: Team) -> None:
        self.channel: Channel = FeishuChannel(account, team.voice, Clock())
        self._account = account
        self._team = team
        self._api = FeishuApi(account, Clock())

    async def name(self) -> str:
        bot = (await self._api.call("GET", "/bot/v3/info")).get("bot") or {}
        return str(bot.get("app_name") or self._account.app_id)

    async def check_setup(self) -> list[Finding]:
        bot, page = self._account.bot, scopes.page_of(self._account)
        needed = [*scopes.ESSENTIAL, *[scopes.USER_IDS] * self._knows_someone_by_user_id()]
        needed += [scopes.OWN_ADDRESS] * (self._account.webhook is not None)
        try:
            lacking = await scopes.lacking(self._api, [*needed, *scopes.OPTIONAL])
        except ChannelError as error:
            return [warning("scopes.unknown", bot, **refusal(self._account, error).values)]
        findings = [
            warning(scopes.OPTIONAL[scope], bot, scope=scope, page=page)
            if scope in scopes.OPTIONAL
            else failure("scopes.missing", bot, scope=scope, page=page)
            for scope in lacking
        ]
        return findings or [ok("scopes.granted", bot)]

    async def check_reception(self, seconds: int) -> list[Finding]:
        """Only as far as the socket's address: a socket would be sent taps, which come once."""
        await self._api.socket_endpoint()
        return [ok("feishu.socket", self._account.bot)]

    async def check_chat(self, place: Place) -> Finding:
        if place.is_person:
            return ok("chat.person", place)
        path = f"/im/v1/chats/{quote(place.chat, safe='')}/members/is_in_chat"
        try:
            member = (await self._api.call("GET", path))["data"]["is_in_chat"]
        except ChannelError as error:
            if refusal(self._account, error).check != "feishu.scope_refused":
                raise
            return warning("chat.unknown", place, scope=scopes.SEE_MEMBERS)
        return ok("chat.member", place) if member else failure("chat.absent", place)

    async def close(self) -> None:
        await self._api.session.close()
        await self.channel.close()

    def _knows_someone_by_user_id(self) -> bool:
        """Events carry union and open ids anyway, and user ids only with a scope."""
        return any(
            not any(user.startswith(("on_", "ou_")) for _, user in approver.ids)
            for approver in self._team.approvers
            if approver.id_on("feishu")
        )
