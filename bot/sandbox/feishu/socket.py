"""Feishu's long connection: which socket gets an event, and what happens until it is acked."""

import asyncio
import random
import secrets
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from aiohttp import WSMessage, WSMsgType, web

from bot.sandbox.chat import Json
from bot.sandbox.feishu.events import CLICK_UNANSWERED
from bot.sandbox.feishu.frames import SERVICE_ID, Ack, event_frames, pong_frame, read_frame
from bot.sandbox.feishu.tenant import FeishuApp
from bot.sandbox.refusals import Violation
from bot.sandbox.world import World

SOCKET_PATH = "/ws/v2"
MAX_CONNECTIONS = 50
TOO_MANY_CONNECTIONS = 1000040350


@dataclass(eq=False)
class Event:
    body: Json
    fragments: int = 1
    # Only a click has this. It is given the response, and returns the toast.
    on_response: Callable[[bytes | None], str] | None = None
    toast: str | None = None
    settled: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(eq=False)
class Connection:
    app: FeishuApp
    socket: web.WebSocketResponse
    transport: asyncio.Transport
    deaf: bool = False
    outgoing: asyncio.Queue[bytes] = field(default_factory=asyncio.Queue)
    in_flight: dict[int, tuple[Event, float]] = field(default_factory=dict)  # and when it left

    async def write(self) -> None:
        with suppress(ConnectionError):
            while True:
                frame = await self.outgoing.get()
                if not self.deaf:
                    await self.socket.send_bytes(frame)


class Gateway:
    def __init__(self, world: World) -> None:
        self.ping_interval: float = 120
        self._world = world
        self._tickets: dict[str, FeishuApp] = {}
        self._connections: list[Connection] = []
        self._unacked: defaultdict[FeishuApp, list[Event]] = defaultdict(list)
        self._frame_ids = count(1)

    @property
    def idle(self) -> bool:
        return not any(self._unacked.values())

    def hearing(self, app: FeishuApp) -> list[Connection]:
        return [link for link in self._connections if link.app is app and not link.deaf]

    def endpoint(self, app: FeishuApp, host: str) -> Json:
        """A URL that is good for one connection."""
        ticket = secrets.token_hex(16)
        self._tickets[ticket] = app
        query = f"device_id={secrets.randbits(60)}&service_id={SERVICE_ID}&ticket={ticket}"
        return {"URL": f"ws://{host}{SOCKET_PATH}?{query}", "ClientConfig": self._client_config()}

    def publish(self, app: FeishuApp, event: Event) -> None:
        """Send an event now if possible, and on every new connection until it is acked."""
        self._unacked[app].append(event)
        if connections := self.hearing(app):
            self._send(random.choice(connections), event)
        self._world.changed()

    async def click(self, app: FeishuApp, click: Event) -> str | None:
        """Send a click, once. With nobody listening it is lost."""
        if not (connections := self.hearing(app)):
            return None
        connection = random.choice(connections)
        self._unacked[app].append(click)
        self._send(connection, click)
        try:
            await asyncio.wait_for(click.settled.wait(), self._world.answer_timeout)
        except TimeoutError:
            if connection in self.hearing(app):
                self._world.blame(CLICK_UNANSWERED)
        finally:
            self._settle(app, click)
        return click.toast

    def withdraw(self, app: FeishuApp) -> list[Json]:
        """Give up the events that the app has not acked, for its webhook to take over."""
        events = [event for event in self._unacked[app] if event.on_response is None]
        for event in events:
            self._settle(app, event)
        return [event.body for event in events]

    def go_deaf(self, app: FeishuApp) -> None:
        for connection in self.hearing(app):
            connection.deaf = True
        self._world.changed()

    def send_raw(self, app: FeishuApp, message: bytes) -> None:
        for connection in self.hearing(app):
            connection.outgoing.put_nowait(message)

    def disconnect(self, app: FeishuApp) -> None:
        for connection in [link for link in self._connections if link.app is app]:
            connection.transport.abort()
            self._drop(connection)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        app = self._tickets.pop(request.query.get("ticket", ""), None)
        if app is None:
            self._world.blame("socket: each connection needs a fresh URL from the endpoint")
            return _refuse_upgrade(403, "invalid ticket")
        if sum(link.app is app for link in self._connections) >= MAX_CONNECTIONS:
            self._world.blame(f"socket: over {MAX_CONNECTIONS} connections")
            return _refuse_upgrade(514, "too many connections", TOO_MANY_CONNECTIONS)
        # Pings and closes are answered by hand, so that a deaf socket can leave them unanswered.
        socket = web.WebSocketResponse(autoping=False, autoclose=False)
        await socket.prepare(request)
        assert request.transport is not None
        await self._serve(Connection(app, socket, request.transport))
        return socket

    async def _serve(self, connection: Connection) -> None:
        self._connections.append(connection)
        for event in self._unacked[connection.app]:
            if event.on_response is None:
                self._send(connection, event)
        self._world.changed()
        writer = asyncio.create_task(connection.write())
        try:
            async for message in connection.socket:
                if not connection.deaf:
                    await self._receive(connection, message)
            if connection.deaf:
                await asyncio.Future()  # cancelled when the client gives up and hangs up
        finally:
            writer.cancel()
            self._drop(connection)

    async def _receive(self, connection: Connection, message: WSMessage) -> None:
        try:
            if message.type is WSMsgType.PING:
                await connection.socket.pong(message.data)
            elif message.type is WSMsgType.TEXT:
                raise Violation("frames travel as binary messages")
            elif message.type is WSMsgType.BINARY:
                if isinstance(frame := read_frame(message.data), Ack):
                    self._acknowledge(connection, frame)
                else:
                    connection.outgoing.put_nowait(pong_frame(self._client_config()))
        except Violation as violation:
            self._world.blame(f"socket: {violation.description}")

    def _acknowledge(self, connection: Connection, ack: Ack) -> None:
        if ack.frame_id not in connection.in_flight:
            raise Violation("an ack for a frame that is not waiting for one")
        event, sent = connection.in_flight.pop(ack.frame_id)
        if event.on_response is None:
            if ack.succeeded:
                self._settle(connection.app, event)
            if time.monotonic() - sent > self._world.answer_timeout:
                raise Violation("an event was acked late")
        elif not event.settled.is_set():
            self._settle(connection.app, event)
            if ack.succeeded:
                # Applied here, not in the waiting tap, so that a patch sent after the ack wins.
                event.toast = event.on_response(ack.response)

    def _send(self, connection: Connection, event: Event) -> None:
        frame_id = next(self._frame_ids)
        connection.in_flight[frame_id] = (event, time.monotonic())
        for frame in event_frames(frame_id, event.body, event.fragments):
            connection.outgoing.put_nowait(frame)

    def _settle(self, app: FeishuApp, event: Event) -> None:
        if not event.settled.is_set():
            event.settled.set()
            self._unacked[app].remove(event)
            self._world.changed()

    def _drop(self, connection: Connection) -> None:
        if connection in self._connections:
            self._connections.remove(connection)
        for event, _ in connection.in_flight.values():
            if event.on_response:
                self._settle(connection.app, event)  # no answer can come any more
        self._world.changed()

    def _client_config(self) -> Json:
        return {
            "PingInterval": self.ping_interval,
            "ReconnectInterval": 120,
            "ReconnectNonce": 30,
            "ReconnectCount": -1,
        }


def _refuse_upgrade(status: int, reason: str, auth_code: int = 0) -> web.Response:
    headers = {
        "handshake-status": str(status),
        "handshake-msg": reason,
        "handshake-autherrcode": str(auth_code),
    }
    return web.Response(status=status, headers=headers)
