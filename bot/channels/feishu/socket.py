"""The long connection: protobuf frames, pings, fragments and acknowledgements."""

import asyncio
import base64
import json
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from lark_channel.ws.pb.pbbp2_pb2 import Frame
from yarl import URL

from bot.channels.channel import TryAgain
from bot.channels.feishu.api import FeishuApi, Json
from bot.channels.feishu.fragments import Fragments
from bot.channels.http import network_errors

log = logging.getLogger(__name__)

_CONTROL, _DATA = 0, 1
PONG_SECONDS = 10
_LONGEST_PAUSE = 86_400
_SILENT = "the connection went silent; reconnecting"
_TOO_MANY_CONNECTIONS = "1000040350"


@dataclass
class Delivery:
    """One whole event, and the frame that completed it, which is the one to acknowledge."""

    payload: bytes
    frame: Any
    arrived: float = field(default_factory=time.monotonic)


class Socket:
    def __init__(self, websocket: aiohttp.ClientWebSocketResponse, endpoint: Json) -> None:
        self._websocket = websocket
        self._url = endpoint["URL"]
        self._ping_interval = 120.0
        self._ping_at = 0.0
        self._dead_at: float | None = None
        self._fragments = Fragments()
        self._heard = asyncio.Event()
        self._configure(endpoint.get("ClientConfig"))

    async def receive(self) -> Delivery | None:
        """The next event, or None for any other sign of life."""
        message = await self._next_message()
        try:
            return self._read(message)
        except Exception:  # the codec has no one kind of error, and the next frame may be a tap
            log.warning("Feishu sent a frame that cannot be read.")
            return None

    def _read(self, message: bytes) -> Delivery | None:
        frame = Frame.FromString(message)
        headers = {header.key: header.value for header in frame.headers}
        if frame.method == _CONTROL and headers.get("type") == "pong" and frame.payload:
            self._configure(json.loads(frame.payload))
        if frame.method != _DATA or headers.get("type") != "event":
            return None
        if not frame.IsInitialized():
            raise ValueError("it could not be returned as an acknowledgement")
        payload = self._fragments.add(headers, frame.payload, time.monotonic())
        return None if payload is None else Delivery(payload, frame)

    async def acknowledge(
        self, delivery: Delivery, code: int, response: Json | None = None
    ) -> None:
        answer: Json = {"code": code}
        if response:
            answer["data"] = base64.b64encode(json.dumps(response).encode()).decode()
        spent = round((time.monotonic() - delivery.arrived) * 1000)
        delivery.frame.headers.add(key="biz_rt", value=str(spent))
        delivery.frame.payload = json.dumps(answer).encode()
        await self._send(delivery.frame)

    async def make_sure(self) -> None:
        """Beside `receive`: ping out of turn, and end the connection if nothing comes of it."""
        self._heard.clear()
        await self._ping()
        try:
            await asyncio.wait_for(self._heard.wait(), PONG_SECONDS)
        except TimeoutError:
            await self._websocket.close()
            raise TryAgain(_SILENT) from None

    async def _next_message(self) -> bytes:
        """A connection can stay open and carry nothing, so every ping must draw some frame."""
        while True:
            if time.monotonic() >= self._ping_at:
                await self._ping()
            wake_at = min(self._ping_at, self._dead_at or self._ping_at)
            try:
                message = await self._websocket.receive(max(0.01, wake_at - time.monotonic()))
            except TimeoutError:
                if self._dead_at and time.monotonic() >= self._dead_at:
                    raise TryAgain(_SILENT) from None
                continue
            self._dead_at = None
            if message.type is aiohttp.WSMsgType.BINARY:
                self._heard.set()
                return bytes(message.data)
            if message.type is not aiohttp.WSMsgType.TEXT:
                raise TryAgain("the connection closed; reconnecting")

    async def _ping(self) -> None:
        service = int(URL(self._url).query["service_id"])
        ping = Frame(SeqID=0, LogID=0, service=service, method=_CONTROL)
        ping.headers.add(key="type", value="ping")
        await self._send(ping)
        now = time.monotonic()
        self._ping_at = now + self._ping_interval
        self._dead_at = self._dead_at or now + min(PONG_SECONDS, 1 + self._ping_interval)

    async def _send(self, frame: Any) -> None:
        with network_errors(self._url, "Reconnecting."):
            await self._websocket.send_bytes(frame.SerializeToString())

    def _configure(self, config: object) -> None:
        match config:
            case {"PingInterval": int(seconds) | float(seconds)} if 0 < seconds <= _LONGEST_PAUSE:
                self._ping_interval = seconds
                self._ping_at = min(self._ping_at, time.monotonic() + seconds)


@asynccontextmanager
async def connect(api: FeishuApi) -> AsyncIterator[Socket]:
    """The endpoint's URL works once, and holds keys: it is never logged."""
    endpoint = await api.socket_endpoint()
    timeout = aiohttp.ClientWSTimeout(ws_close=0.5)  # a dead peer never answers our goodbye
    refusal = None
    with network_errors(endpoint["URL"], "Check the network."):
        try:
            websocket = await api.session.ws_connect(endpoint["URL"], timeout=timeout)
        except aiohttp.WSServerHandshakeError as error:
            refusal = error
    if refusal:
        raise _refused(refusal)
    async with websocket:
        yield Socket(websocket, endpoint)


def _refused(error: aiohttp.WSServerHandshakeError) -> TryAgain:
    headers: Any = error.headers or {}
    if headers.get("handshake-autherrcode") == _TOO_MANY_CONNECTIONS:
        return TryAgain("this app has too many connections. Give phasegate its own app.", 60)
    return TryAgain(f"Feishu refused the connection: {headers.get('handshake-msg', error.status)}")
