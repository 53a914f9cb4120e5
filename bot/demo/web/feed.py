"""Follows the scene, and pushes the parts that change to every open page."""

import asyncio
import json
from contextlib import suppress
from typing import NoReturn

from aiohttp import web

from bot.demo.rehearsal import CHATS, Rehearsal
from bot.demo.web.scene import Scene
from bot.sandbox.chat import Json
from bot.sandbox.simulator import Simulator

_GLANCE_SECONDS = 0.25  # the chats signal a change; the clock and the task file do not


class Feed:
    def __init__(self, rehearsal: Rehearsal) -> None:
        self._platforms = rehearsal.platforms
        self._scene = Scene(rehearsal)
        self._latest = self._scene.look()
        self._changed = asyncio.Event()

    async def run(self) -> None:
        await asyncio.gather(*(self._follow(p, CHATS[c]) for c, p in self._platforms.items()))

    async def stream(self, request: web.Request) -> web.StreamResponse:
        """Server-sent events. The first has every part, so a page that reconnects misses none."""
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        sent: Json = {}
        with suppress(ConnectionError):
            while True:
                scene, changed = self._latest, self._changed
                news = {k: part for k, part in scene.items() if k not in sent or sent[k] != part}
                await response.write(f"data: {json.dumps(news)}\n\n".encode())
                sent = scene
                await changed.wait()
        return response

    async def _follow(self, platform: Simulator, chat: str) -> NoReturn:
        while True:
            if (scene := self._scene.look()) != self._latest:
                self._latest = scene
                self._changed.set()
                self._changed = asyncio.Event()
            await _change_in(platform, chat)


async def _change_in(platform: Simulator, chat: str) -> None:
    def versions() -> list[tuple[str, int]]:
        return [(message.id, message.edits) for message in platform.messages(chat)]

    before = versions()
    with suppress(TimeoutError):
        await platform.until(lambda: versions() != before, _GLANCE_SECONDS)
