"""Checking each link between a task file and an approver's thumb."""

import asyncio
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from bot.channels.channel import ChannelError
from bot.engine import NotStored
from bot.errors import UserError
from bot.home import Home
from bot.logs import keep_secret
from bot.openclaw.connection import Disconnected, Refused, connect
from bot.openclaw.device import Device
from bot.openclaw.gateway import Trouble
from bot.overview import overview
from bot.settings.accounts import Account
from bot.settings.load import Settings
from bot.setup.console import Console
from bot.setup.line import Line, keeping_the_ledger
from bot.setup.local import check_port, check_settings, why_unusable
from bot.setup.probe import Probe, probing
from bot.setup.refusals import refusal
from bot.setup.trial import run_trial, why_not_now
from bot.setup.trial_by_api import run_trial_by_api
from handlers.checkup.finding import Finding, any_failed, failure, ok, warning
from handlers.model.place import Place

_TAKES_A_CARD = ("chat.member", "chat.person", "chat.hears", "chat.privacy", "chat.unknown")


class Doctor:
    def __init__(self, settings: Settings) -> None:
        keep_secret(settings.secrets)
        self._settings = settings
        self._team = settings.team
        self._home = Home(settings.home)
        self.running = self._home.is_occupied()
        with closing(self._home.read_ledger()) as ledger:
            self._links, self._moves = ledger.links(), ledger.moves()
        self._reachable: dict[str, list[Place]] = {}  # by account, for those that work

    def examine(self, rival_seconds: int) -> Iterator[Finding]:
        """Sends no message, and takes none."""
        if not self._settings.accounts:
            yield failure("account.none", "channels")
        yield from asyncio.run(self._connections(rival_seconds))
        yield from check_settings(self._settings)
        for path, cause in overview(self._settings).problems.items():
            yield warning("tasks.stuck", path, cause=cause)

    def try_a_card(self, console: Console, agent: str | None, seconds: float) -> Iterator[Finding]:
        """After `examine`, which finds the chats that can take one."""
        if self.running:
            yield from run_trial_by_api(console, self._team, agent, seconds)
            return
        for account in self._settings.accounts:
            if account.bot not in self._reachable:
                continue
            if account.webhook:
                yield warning("trial.needs_the_bot", account.bot)
            elif place := self._place_for_a_card(account, agent):
                with self._home.occupied():
                    yield from asyncio.run(self._trial(console, account, place, seconds))
            else:
                yield warning("trial.nowhere", account.bot)

    async def _connections(self, rival_seconds: int) -> list[Finding]:
        accounts = (self._account(account, rival_seconds) for account in self._settings.accounts)
        return [*found for found in await asyncio.gather(*accounts, self._gateway())]

    async def _account(self, account: Account, rival_seconds: int) -> list[Finding]:
        if unusable := why_unusable(account, self._settings.install):
            return [unusable]
        first = self._settings.first_on_the_same_bot(account)
        if first is not account:
            return [failure("rival.twice", account.bot, first=first.bot)]
        findings = []
        async with probing(account, self._team) as probe:
            try:
                findings.append(ok("account.works", account.bot, name=await probe.name()))
                findings += await probe.check_setup()
                if self.running:
                    findings.append(self._link(account))
                elif account.webhook:
                    findings.append(check_port(account.bot, account.webhook))
                elif not any_failed(findings):
                    findings += await probe.check_reception(rival_seconds)
            except ChannelError as error:
                return [*findings, refusal(account, error)]
            chats = {
                place: await self._chat(account, probe, place) for place in self._seats(account)
            }
        if not any_failed(findings):
            usable = [place for place, found in chats.items() if found.check in _TAKES_A_CARD]
            self._reachable[account.bot] = usable
        return [*findings, *chats.values()]

    def _link(self, account: Account) -> Finding:
        """The running bot's own word for it: a poll or a socket of ours would take its events."""
        link = self._links.get(account.bot)
        if link and link.deaf_since is None:
            return ok("link.listening", account.bot)
        if link and link.problem:
            found = refusal(account, ChannelError(link.problem))
            return replace(found, check="link.deaf") if found.check == "platform.refused" else found
        return warning("link.unknown", account.bot)

    def _seats(self, account: Account, agent: str | None = None) -> list[Place]:
        return [
            replace(seat.place, chat=self._moves.get(seat.place.chat, seat.place.chat))
            for seat in self._team.seats
            if seat.place.bot == account.bot and agent in (None, seat.agent)
        ]

    async def _chat(self, account: Account, probe: Probe, place: Place) -> Finding:
        try:
            found = await probe.check_chat(place)
        except ChannelError as error:
            found = refusal(account, error, place)
        if found.level == "failure" and self._is_only_openclaws(account, place):
            return warning("chat.imported", place)
        return found

    def _is_only_openclaws(self, account: Account, place: Place) -> bool:
        """Its bindings name its own bots' chats, where ours need not be."""
        imported = self._settings.install.staff.bindings if self._settings.install else ()
        naming = [
            binding
            for binding in self._team.router.bindings
            if binding.match.peer and binding.match.peer.id.partition(":")[0] == place.chat
        ]
        theirs = bool(naming) and all(binding in imported for binding in naming)
        return theirs and place.peer_id not in account.chats

    async def _gateway(self) -> list[Finding]:
        if (address := self._settings.gateway) is None:
            return []
        try:
            self._home.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            device = Device(self._home.secret("device-key"))  # the bot's own, which may be paired
        except OSError as error:
            raise UserError(f"{self._home.folder}: {error.strerror}") from None
        try:
            async with connect(address, device):
                return [ok("openclaw.connected", "OpenClaw", url=address.url)]
        except (Disconnected, Refused) as error:
            trouble = Trouble.of(error, address.url)
            return [failure(f"openclaw.{trouble.kind}", "OpenClaw", about=trouble.about)]

    def _place_for_a_card(self, account: Account, agent: str | None) -> Place | None:
        seats = [p for p in self._seats(account, agent) if p in self._reachable[account.bot]]
        users = (each.id_on(account.channel) for each in self._team.approvers_of(agent))
        private = [Place(account.channel, account.account_id, user) for user in users if user]
        return next(iter((*seats, *private)), None)

    async def _trial(
        self, console: Console, account: Account, place: Place, seconds: float
    ) -> list[Finding]:
        with keeping_the_ledger(self._settings) as engine:
            if obstacle := await why_not_now(engine, account.bot):
                return [obstacle]
            async with probing(account, self._team) as probe:
                line = Line(account, probe.channel, engine)
                try:
                    async with line.open():
                        return await run_trial(console, line, self._team, place, seconds)
                except ChannelError as error:
                    return [refusal(account, error, place)]
                except NotStored as error:
                    raise UserError(str(error)) from None
