"""One WebSocket to the gateway, from its greeting to its end."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import count
from typing import Any, NoReturn

import aiohttp

from bot.logs import redact
from bot.openclaw.device import Device
from bot.openclaw.frames import Json, object_at, read_frame, text_at
from bot.settings.openclaw import GatewayAddress

_ANSWER_SECONDS = 30
_PING_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 300
_LARGEST_FRAME = 32 * 2**20


class Disconnected(Exception):
    """Whether the call took effect is not known."""


class Refused(Exception):
    def __init__(self, error: Json) -> None:
        super().__init__(redact(text_at(error, "message")[:300]) or "it gives no reason")
        self.code = text_at(error, "code")
        self.detail = text_at(object_at(error, "details"), "code")
        asked = error.get("retryAfterMs")
        self.wait = min(asked, 1000 * _LONGEST_PAUSE_SECONDS) / 1000 if type(asked) is int else 0


class Connection:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._ids = count(1)
        self._calls: dict[str, asyncio.Future[Json | None]] = {}

    async def call(self, method: str, params: Json, takes: float = 0) -> Any:
        name = str(next(self._ids))
        self._calls[name] = answer = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(takes + _ANSWER_SECONDS):
                await self._socket.send_json(_request(name, method, params))
                frame = await answer
        except TimeoutError, ConnectionError:
            await self._socket.close()
            frame = None
        finally:
            del self._calls[name]
        if frame is None:
            raise Disconnected
        return _payload(frame)

    async def read(self, on_event: Callable[[str], None]) -> NoReturn:
        try:
            async for message in self._socket:
                frame = read_frame(message.data)
                if frame.get("type") == "event":
                    on_event(text_at(frame, "event"))
                elif (answer := self._calls.get(text_at(frame, "id"))) and not answer.done():
                    answer.set_result(frame)  # `agent` answers twice, and the first will do
        finally:
            for answer in self._calls.values():
                if not answer.done():
                    answer.set_result(None)
        raise Disconnected


@asynccontextmanager
async def connect(address: GatewayAddress, device: Device) -> AsyncIterator[Connection]:
    """Raises Disconnected or Refused."""
    admin = address.exec_approvals
    # A turn has its sender's scopes, and without the third its commands cannot ask for approval.
    scopes = ["operator.read", "operator.write", "operator.approvals", *["operator.admin"] * admin]
    async with aiohttp.ClientSession() as session:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                socket = await session.ws_connect(
                    address.url, heartbeat=_PING_SECONDS, max_msg_size=_LARGEST_FRAME
                )
                challenge = (await socket.receive_json())["payload"]
                hello = device.greeting(challenge, address.auth, scopes, ["exec-approvals"] * admin)
                await socket.send_json(_request("hello", "connect", hello))
                while (frame := read_frame(await socket.receive_str())).get("id") != "hello":
                    pass
                granted = set(_payload(frame)["auth"]["scopes"])
        except aiohttp.ClientError, OSError, TypeError, ValueError, LookupError:
            raise Disconnected from None
        needed = "operator.admin" if admin else "operator.write"
        if {needed, "operator.admin"}.isdisjoint(granted):
            raise Refused({"message": f"it does not grant {needed}"})
        yield Connection(socket)


def _request(name: str, method: str, params: Json) -> Json:
    return {"type": "req", "id": name, "method": method, "params": params}


def _payload(frame: Json) -> Any:
    if not frame.get("ok"):
        raise Refused(object_at(frame, "error"))
    return frame.get("payload")
