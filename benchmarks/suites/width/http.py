"""The HTTP API, on a kept connection. The floor is an aiohttp server that does nothing."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from uuid import uuid4

import aiohttp

from benchmarks import actions
from benchmarks.contenders.contender import Contender, WrongResult
from benchmarks.contenders.phasegate import Phasegate, agent_of
from benchmarks.contenders.script import script
from benchmarks.rounds import timed
from benchmarks.suites.width.lineup import PLAN, Lineup
from bot.home import Home

_ROUNDS, _CALLERS = 5, 1000
_BESIDE_CALLERS = f"HTTP: tap → answer, with {_CALLERS:,} callers waiting"


class _Clients:
    def __init__(self) -> None:
        self.sessions: dict[Contender, aiohttp.ClientSession] = {}

    async def call(self, server: Contender, method: str, path: str, **body: object) -> bytes:
        async with self.sessions[server].request(method, path, json=body or None) as answer:
            answer.raise_for_status()
            return await answer.read()

    async def get(self, path: str, server: Contender) -> float:
        return await timed(self.call(server, "GET", path))

    async def post(self, path: str, server: Contender, **body: object) -> float:
        return await timed(self.call(server, "POST", path, **body))

    async def ask(self, bot: Phasegate, agent: str) -> str:
        """Gives the path at which to wait for the answer."""
        asked = await self.call(bot, "POST", "/v1/asks", title="Ship?", agentId=agent)
        return f"/v1/asks/{json.loads(asked)['id']}?wait=300"

    async def ask_to_card(self, bot: Phasegate) -> float:
        chat = bot.platform.next_group()
        return await timed(self.ask(bot, agent_of(chat)), bot.platform.next_post(chat, "Approve"))

    async def tap_to_answer(self, bot: Phasegate) -> float:
        posted = bot.platform.next_post(chat := bot.platform.next_group(), "Approve")
        waiting = asyncio.create_task(self.call(bot, "GET", await self.ask(bot, agent_of(chat))))
        card = await posted
        await bot.calm()
        took = await timed(bot.tap(card), waiting)
        if json.loads(waiting.result())["status"] != "approved":
            raise WrongResult(f"an approved ask gave {waiting.result()!r}")
        return took

    async def note(self, bot: Phasegate) -> float:
        agent = agent_of(bot.platform.next_group())
        return await self.post("/v1/notes", bot, text="Shipped", agentId=agent)

    async def start(self, bot: Phasegate) -> float:
        return await self.post("/v1/tasks", bot, plan=PLAN, values={"run": uuid4().hex})


async def measure(lineup: Lineup) -> None:
    async with _connected(lineup) as clients:
        floor = partial(clients.get, "/")
        for path in ("/healthz", "/metrics", "/v1/tasks"):
            await lineup.time(f"HTTP: GET {path}", partial(clients.get, path), floor, _ROUNDS)
        await lineup.time("HTTP: POST /v1/notes", clients.note, floor, _ROUNDS)
        await lineup.time(
            "HTTP: POST /v1/asks, until its card", clients.ask_to_card, floor, _ROUNDS
        )
        await lineup.time(
            "HTTP: tap → waiter's answer", clients.tap_to_answer, actions.tap, _ROUNDS
        )
        await lineup.time("HTTP: POST /v1/tasks", clients.start, floor, rounds=3)
        if lineup.wants(_BESIDE_CALLERS):
            await _tap_beside_callers(lineup, clients)


async def _tap_beside_callers(lineup: Lineup, clients: _Clients) -> None:
    callers = []
    for bot in lineup.bots:
        for _ in range(lineup.rounds.options.sized(_CALLERS, 50)):
            path = await clients.ask(bot, "main")
            callers.append(asyncio.create_task(clients.call(bot, "GET", path)))
        await bot.calm()
    await lineup.time(_BESIDE_CALLERS, actions.tap, actions.tap, _ROUNDS)
    if any(caller.done() for caller in callers):
        raise WrongResult("a caller was answered, though nobody had decided")
    for caller in callers:
        caller.cancel()


@asynccontextmanager
async def _connected(lineup: Lineup) -> AsyncIterator[_Clients]:
    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(lineup.floor.python(script("http_floor")))
        assert server.stdout
        port = int(await server.stdout.readline())
        addresses = {lineup.floor: {"url": f"http://127.0.0.1:{port}", "token": "none"}}
        for bot in lineup.bots:
            addresses[bot] = json.loads(Home(bot.folder / "home").address.read_text())
        clients = _Clients()
        for each, address in addresses.items():
            session = aiohttp.ClientSession(
                address["url"],
                headers={"Authorization": f"Bearer {address['token']}"},
                connector=aiohttp.TCPConnector(limit=0),
            )
            clients.sessions[each] = await stack.enter_async_context(session)
        yield clients
