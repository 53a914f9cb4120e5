"""What the bot does over the gateway, apart from running phases."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import NoReturn

from bot.channels.channel import Channel
from bot.engine import Engine
from bot.home import Home
from bot.ledger.ledger import Job
from bot.openclaw.approvals import follow_approvals, resolve
from bot.openclaw.connection import Refused
from bot.openclaw.device import Device
from bot.openclaw.gateway import Audience, Gateway
from bot.openclaw.turns import Ending, Turn
from bot.settings.openclaw import GatewayAddress
from cards.text import printable
from handlers.events import AgentAnswered, Event, GatewayTrouble
from handlers.steps import GatewayEffect, Relay, Resolve, Wake

_TALK_SECONDS = 30 * 60
_WAKE_WAITS = (0, 10, 60, 300)  # a model's provider is often back within minutes


class Messenger:
    def __init__(
        self,
        address: GatewayAddress,
        home: Home,
        engine: Engine,
        channels: Mapping[str, Channel],
        left_over: Collection[Job],
    ) -> None:
        device = Device(home.secret("device-key"))
        self.gateway = Gateway(replace(address, exec_approvals=False), device, engine)
        # Apart, since a turn that is sent with the admin scope has an owner's rights.
        self._as_admin = Gateway(address, device, engine) if address.exec_approvals else None
        self._engine = engine
        self._channels = channels
        self._maybe_sent = {job.token for job in left_over}

    async def run(self) -> NoReturn:
        async with asyncio.TaskGroup() as loops:
            if self._as_admin:
                loops.create_task(self._as_admin.run())
                loops.create_task(follow_approvals(self._as_admin, self._engine))
            await self.gateway.run()

    async def deliver(self, effect: GatewayEffect, token: str, failures: int) -> Event | None:
        maybe_sent = failures > 0 or token in self._maybe_sent
        match effect:
            case Wake():
                return await self._wake(effect, token, maybe_sent)
            case Relay():
                return await self._relay(effect, token, maybe_sent)
            case Resolve():
                return await resolve(self._as_admin or self.gateway, effect)

    async def _wake(self, wake: Wake, token: str, maybe_sent: bool) -> Event | None:
        """Later wakes would queue behind this turn anyway. Waiting here merges them into one."""
        audience, ending = Audience(wake.agent), Ending("lost")
        for tries, wait in enumerate(_WAKE_WAITS):  # a wake does no harm twice
            await asyncio.sleep(wait if ending.kind == "error" else 0)
            await self.gateway.ready(audience)
            run = await self._engine.ask(lambda ctx: ctx.state.run(wake.run_id))
            if run is None or run.gone or run.wakes != wake.number:
                return None
            ending = await self._turn(wake, audience, f"{token}-{tries}", maybe_sent)
            if ending.kind == "refused":
                return GatewayTrouble("declined", ending.text, wake.agent, wake=wake)
            if ending.kind not in ("lost", "error"):
                return None
        return GatewayTrouble("failed", ending.text or ending.kind, wake.agent, wake=wake)

    async def _relay(self, relay: Relay, token: str, maybe_sent: bool) -> AgentAnswered:
        audience, channel = Audience(relay.agent, relay), self._channels.get(relay.place.bot)
        await self.gateway.ready(audience)
        async with channel.typing(relay.place, relay.message_id) if channel else nullcontext():
            ending = await self._turn(relay, audience, token, maybe_sent)
        if ending.kind == "ok":
            return AgentAnswered(relay, printable(ending.text))
        return AgentAnswered(relay, "", ending.text or ending.kind)

    async def _turn(
        self, what: Wake | Relay, audience: Audience, key: str, maybe_sent: bool
    ) -> Ending:
        """A woken agent goes on to do phases, so only a talk is given a limit."""
        limit = _TALK_SECONDS if isinstance(what, Relay) else None
        while True:
            turn = Turn(self.gateway, audience, what.session, key)
            try:
                await turn.begin(what.text, limit, maybe_sent)
                ending = await turn.end(within=2 * _TALK_SECONDS, or_yield=isinstance(what, Wake))
            except Refused as refusal:
                return Ending("refused", str(refusal))
            if ending.kind != "dropped":
                return ending
            key += "x"
