"""Where webhooks arrive. It faces the internet, so it shares nothing with the local API."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from hmac import compare_digest
from typing import Any

from aiohttp import web

from bot.channels.channel import TryAgain
from bot.settings.accounts import Webhook

LARGEST_BODY = 2**20
_READ_SECONDS = 10
_GOODBYE_SECONDS = 1


@dataclass
class Posted:
    """One request, which anybody may have sent."""

    request: web.Request
    body: bytes
    # Left unanswered, it is a failure, and the platform sends it again.
    response: web.Response = field(default_factory=lambda: web.Response(status=500))

    def header(self, name: str) -> str:
        return self.request.headers.get(name, "")

    async def answer(self, status: int, body: dict[str, Any] | None = None) -> None:
        """Sent at once, so that it can leave ahead of the event's effects."""
        self.response = web.json_response(body or {}, status=status)
        with suppress(ConnectionError):
            await self.response.prepare(self.request)
            await self.response.write_eof()


type Receiver = Callable[[Posted], Awaitable[None]]


def matches(given: object, secret: str) -> bool:
    """In constant time, whatever was given."""
    return compare_digest(str(given).encode(errors="replace"), secret.encode())


class _Server:
    """One port, for all the accounts that name it."""

    def __init__(self, host: str, port: int) -> None:
        self.receivers: dict[str, Receiver] = {}
        self._host, self._port = host, port
        self._runner: web.AppRunner | None = None
        self._starting = asyncio.Lock()

    async def start(self) -> None:
        async with self._starting:
            if self._runner is None:
                app = web.Application(client_max_size=LARGEST_BODY)
                app.router.add_post("/{path:.*}", self._route)
                # A sender that hangs up cancels no handler: that could strand a commit's effects.
                self._runner = web.AppRunner(
                    app, access_log=None, auto_decompress=False, shutdown_timeout=_GOODBYE_SECONDS
                )
                await self._runner.setup()
            if not self._runner.addresses:
                site = web.TCPSite(self._runner, self._host, self._port)
                try:
                    await site.start()
                except OSError:
                    await site.stop()
                    raise

    async def stop(self) -> None:
        if self._runner:
            await self._runner.cleanup()

    async def _route(self, request: web.Request) -> web.Response:
        if (receive := self.receivers.get(request.path)) is None:
            raise web.HTTPNotFound
        try:
            async with asyncio.timeout(_READ_SECONDS):
                posted = Posted(request, await request.read())
        except TimeoutError, ConnectionError, web.RequestPayloadError:
            raise web.HTTPBadRequest from None
        await receive(posted)
        return posted.response


_servers: dict[tuple[str, int], _Server] = {}  # ports belong to the process


class Endpoint:
    """One account's path. It stays open while the account is deaf: a delivery is what ends that."""

    def __init__(self, webhook: Webhook) -> None:
        self.is_open = False
        self._address = webhook.host, webhook.port
        self._path = webhook.path
        self._server: _Server | None = None

    async def open(self, receive: Receiver) -> None:
        if self._address not in _servers:
            _servers[self._address] = _Server(*self._address)
        server = self._server = _servers[self._address]
        server.receivers[self._path] = receive
        try:
            await server.start()
        except OSError as error:
            host, port = self._address
            raise TryAgain(
                f"cannot listen for its webhook on {host}:{port} ({cause_of(error)}). "
                "Stop what uses that port, or change webhookPort or webhookHost."
            ) from None
        self.is_open = True

    async def close(self) -> None:
        server, self._server, self.is_open = self._server, None, False
        if server is None:
            return
        del server.receivers[self._path]
        if not server.receivers:
            del _servers[self._address]
            await server.stop()


def cause_of(error: OSError) -> str:
    """Without the address, which the libraries add. A name that is not found has no real errno."""
    number = error.errno or 0
    return os.strerror(number) if number > 0 else error.strerror or str(error)
