"""Staying connected to the gateway, and letting those who need it wait for it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC
from typing import Any, NoReturn

from bot.backoff import delays
from bot.engine import Engine
from bot.openclaw.connection import Connection, Disconnected, Refused, connect
from bot.openclaw.device import Device
from bot.openclaw.frames import Json
from bot.settings.openclaw import GatewayAddress
from cards.wording import Voice
from handlers.events import GatewayState, GatewayTrouble
from handlers.gateway import APPROVALS, GATEWAY
from handlers.steps import Relay

log = logging.getLogger(__name__)

_LONGEST_WAIT, _LONGEST_WAIT_IF_REFUSED = 5, 60  # it locks out whoever keeps failing to sign in
_QUIET_TRIES = 10  # about 20 s of a gateway that lets us in and then does not serve


@dataclass(frozen=True)
class Audience:
    """Who is told if the gateway keeps them waiting."""

    agent: str
    relay: Relay | None = None


@dataclass(frozen=True)
class Trouble:
    kind: str
    about: str

    @classmethod
    def of(cls, error: Exception, url: str) -> Trouble:
        if not isinstance(error, Refused) or error.code == "UNAVAILABLE":
            return cls("down", url)
        if error.detail.startswith("AUTH_"):
            return cls("auth", error.detail)
        return cls("refused", str(error))

    def __str__(self) -> str:
        return Voice("en", UTC).say(f"gateway.{self.kind}", about=self.about)


class Gateway:
    def __init__(self, address: GatewayAddress, device: Device, engine: Engine) -> None:
        self.approvals_changed = asyncio.Event()
        self._address = address
        self._link = APPROVALS if address.exec_approvals else GATEWAY
        self._device = device
        self._engine = engine
        self._state: Connection | Trouble | None = None
        self._changed = asyncio.Event()

    async def run(self) -> NoReturn:
        waits = delays(longest=_LONGEST_WAIT_IF_REFUSED)
        while True:
            try:
                async with connect(self._address, self._device) as connection:
                    await self._become(connection)
                    waits = delays(longest=_LONGEST_WAIT_IF_REFUSED)
                    await connection.read(self._on_event)
            except Exception as error:
                if not isinstance(error, Disconnected | Refused):
                    log.exception("OpenClaw: the connection failed")
                # A dropped connection is no news unless the next one fails too.
                dropped = isinstance(self._state, Connection)
                await self._become(None if dropped else Trouble.of(error, self._address.url))
                await asyncio.sleep(_asked_wait(error))
            refused = isinstance(self._state, Trouble) and self._state.kind != "down"
            await asyncio.sleep(next(waits) if refused else min(next(waits), _LONGEST_WAIT))

    async def ready(self, audience: Audience | None) -> Connection:
        told = None
        while not isinstance(state := self._state, Connection):
            changed = self._changed
            if audience and state and state != told:
                told = state
                await self._tell(audience, state)
            await changed.wait()
        return state

    async def insist[T](
        self, audience: Audience | None, work: Callable[[Connection], Awaitable[T]]
    ) -> T:
        """Do it again on each new connection, until it ends or is refused."""
        waits, tries = delays(0.05, _LONGEST_WAIT), 0
        while True:
            try:
                return await work(await self.ready(audience))
            except (Disconnected, Refused) as error:
                if isinstance(error, Refused) and error.code != "UNAVAILABLE":
                    raise
                if (tries := tries + 1) == _QUIET_TRIES:
                    log.warning("%s: calls keep failing: %r", self._link, error)
                    if audience:
                        await self._tell(audience, Trouble.of(error, self._address.url))
                await asyncio.sleep(max(_asked_wait(error), next(waits)))

    async def call(self, audience: Audience | None, method: str, params: Json) -> Any:
        """For calls that do no harm when they are made twice."""
        return await self.insist(audience, lambda connection: connection.call(method, params))

    async def _tell(self, audience: Audience, trouble: Trouble) -> None:
        await self._engine.handle(
            GatewayTrouble(trouble.kind, trouble.about, audience.agent, audience.relay)
        )

    async def _become(self, state: Connection | Trouble | None) -> None:
        if state == self._state:
            return
        if isinstance(state, Trouble):
            log.warning("%s: %s", self._link, state)
            await self._engine.handle(GatewayState(self._link, str(state)))
        elif state:
            log.info("%s: connected", self._link)
            await self._engine.handle(GatewayState(self._link, None))
            self.approvals_changed.set()
        self._state, changed, self._changed = state, self._changed, asyncio.Event()
        changed.set()

    def _on_event(self, name: str) -> None:
        if name.startswith("exec.approval."):
            self.approvals_changed.set()


def _asked_wait(error: Exception) -> float:
    return error.wait if isinstance(error, Refused) else 0
