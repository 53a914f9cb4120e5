"""One client's socket: what it was granted, and its frames in the order they were sent."""

import asyncio
from contextlib import suppress
from itertools import count
from json import dumps
from uuid import uuid4

from aiohttp import web

from bot.sandbox.chat import Json
from bot.sandbox.gateway.handshake import Greeting
from bot.sandbox.gateway.wire import Misuse, Refused


class Connection:
    def __init__(self, socket: web.WebSocketResponse, transport: asyncio.Transport) -> None:
        self.nonce = str(uuid4())
        self.greeting: Greeting | None = None  # set once admitted
        self.closing = False
        self._deaf = False
        self._socket = socket
        self._transport = transport
        self._outgoing: asyncio.Queue[Json | str | int] = asyncio.Queue()
        self._sequence = count(1)

    def holds(self, scope: str) -> bool:
        enough = {scope, "operator.admin"}
        if scope == "operator.read":
            enough.add("operator.write")
        return self.greeting is not None and not enough.isdisjoint(self.greeting.scopes)

    def require(self, scope: str, refusal: type[Refused] = Misuse) -> None:
        if not self.holds(scope):
            details = {"code": "MISSING_SCOPE", "missingScope": scope, "requiredScopes": [scope]}
            raise refusal(f"missing scope: {scope}", "FORBIDDEN", details=details)

    @property
    def approves(self) -> bool:
        caps = self.greeting.caps if self.greeting else []
        return self.holds("operator.admin") and "exec-approvals" in caps

    def answer(self, request_id: str, answer: Json) -> None:
        self._outgoing.put_nowait({"type": "res", "id": request_id, **answer})

    def announce(self, event: str, payload: Json) -> None:
        numbered = {"seq": next(self._sequence)} if self.greeting else {}
        self._outgoing.put_nowait({"type": "event", "event": event, "payload": payload, **numbered})

    def send_raw(self, text: str) -> None:
        self._outgoing.put_nowait(text)

    def go_deaf(self) -> None:
        """Stay open, and neither read nor write again: not even a pong."""
        self.closing, self.greeting = True, None
        self._transport.pause_reading()
        self._deaf = True

    def close(self, code: int) -> None:
        """Say goodbye after the frames already queued."""
        self.closing = True
        self._outgoing.put_nowait(code)

    def drop(self) -> None:
        self.closing, self.greeting = True, None
        self._transport.abort()

    async def write(self) -> None:
        with suppress(ConnectionError):
            while not isinstance(frame := await self._outgoing.get(), int):
                if not self._deaf:
                    await self._socket.send_str(frame if isinstance(frame, str) else dumps(frame))
            await self._socket.close(code=frame)
