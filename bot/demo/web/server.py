"""Serves the page on loopback."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from bot.demo.rehearsal import CHATS, Rehearsal
from bot.demo.web.feed import Feed
from bot.demo.web.guard import add_headers, own_page_only
from bot.demo.web.visitor import Visitor
from bot.errors import UserError

_HOST = "127.0.0.1"
_STATIC = Path(__file__).parent / "static"


@asynccontextmanager
async def serving(rehearsal: Rehearsal, channel: str, port: int) -> AsyncIterator[str]:
    """Gives the page's address, once the first plan has been asked for in `channel`."""
    feed = Feed(rehearsal)
    app = web.Application(middlewares=[own_page_only])
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get("/", _page),
            web.static("/static", _STATIC),
            web.get("/events", feed.stream),
            *Visitor(rehearsal).routes(),
        ]
    )
    # Event streams never end by themselves, so stopping does not wait for them.
    runner = web.AppRunner(app, shutdown_timeout=0.01, access_log=None)
    await runner.setup()
    following = asyncio.create_task(feed.run())
    try:
        await _listen(runner, port)
        platform = rehearsal.platforms[channel]
        await platform.say(rehearsal.approver, CHATS[channel], rehearsal.opening_line)
        yield f"http://{_HOST}:{runner.addresses[0][1]}/#{channel}"
    finally:
        following.cancel()
        await runner.cleanup()


async def _listen(runner: web.AppRunner, port: int) -> None:
    try:
        await web.TCPSite(runner, _HOST, port).start()
    except OSError as error:
        raise UserError(
            f"--port: cannot listen on {_HOST}:{port}: {os.strerror(error.errno or 0)}. "
            "Choose another, or leave --port out."
        ) from None


async def _page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")
