"""MCP on standard I/O. The floor is the same SDK's server, with a tool that does nothing."""

import asyncio
import json
import time
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from itertools import count
from typing import Any

from benchmarks import actions
from benchmarks.contenders.contender import Contender, WrongResult
from benchmarks.contenders.phasegate import Phasegate, agent_of
from benchmarks.contenders.script import script
from benchmarks.rounds import since, timed
from benchmarks.suites.width.lineup import Lineup

_ROUNDS = 5
_START, _STATUS, _NOTIFY = "MCP: start → tools listed", "MCP: status", "MCP: notify"
_ASK, _TAP = "MCP: ask, until its card", "MCP: tap → ask's result"
_CLIENT = {"name": "benchmarks", "version": "1"}


class _Session:
    """Bare JSON-RPC, so that a client library's own time is not counted."""

    def __init__(self, server: Process) -> None:
        assert server.stdin
        assert server.stdout
        self._to, self._from, self._ids = server.stdin, server.stdout, count(1)

    def send(self, **message: object) -> None:
        self._to.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def call(self, method: str, **params: object) -> Any:
        self.send(id=next(self._ids), method=method, params=params)
        answer = json.loads(await self._from.readline())
        if "error" in answer or answer["result"].get("isError"):
            raise WrongResult(f"{method} gave {answer}")
        return answer["result"]

    async def use(self, tool: str, **arguments: object) -> Any:
        return await self.call("tools/call", name=tool, arguments=arguments)


async def measure(lineup: Lineup) -> None:
    await lineup.time(_START, _start, _start, rounds=2)
    if not lineup.wants(_STATUS, _NOTIFY, _ASK, _TAP):
        return
    async with AsyncExitStack() as stack:
        everyone = (lineup.floor, *lineup.bots)
        sessions = {each: await stack.enter_async_context(_session(each)) for each in everyone}

        async def status(each: Contender) -> float:
            return await timed(sessions[each].use("status"))

        async def notify(bot: Phasegate) -> float:
            agent = agent_of(bot.platform.next_group())
            return await timed(sessions[bot].use("notify", text="Shipped", agentId=agent))

        async def ask(row: str, bot: Phasegate) -> float:
            return (await _ask(sessions[bot], bot))[row]

        await lineup.time(_STATUS, status, status, _ROUNDS)
        await lineup.time(_NOTIFY, notify, status, _ROUNDS)
        await lineup.time(_ASK, partial(ask, _ASK), status, _ROUNDS)
        await lineup.time(_TAP, partial(ask, _TAP), actions.tap, _ROUNDS)


@asynccontextmanager
async def _session(each: Contender) -> AsyncIterator[_Session]:
    program = ("-m", "bot", "mcp") if isinstance(each, Phasegate) else (script("mcp_floor"),)
    async with each.python(*program) as server:
        session = _Session(server)
        await session.call(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=_CLIENT
        )
        session.send(method="notifications/initialized")
        await session.call("tools/list")
        yield session


async def _start(each: Contender) -> float:
    began = time.perf_counter()
    async with _session(each):
        return since(began)


async def _ask(session: _Session, bot: Phasegate) -> dict[str, float]:
    chat = bot.platform.next_group()
    posted, began = bot.platform.next_post(chat, "Approve"), time.perf_counter()
    result = asyncio.create_task(session.use("ask", title="Ship?", agentId=agent_of(chat)))
    card, to_card = await posted, since(began)
    await bot.calm()
    to_result = await timed(bot.tap(card), result)
    if "approved" not in str(result.result()):
        raise WrongResult(f"an approved ask gave {result.result()}")
    return {_ASK: to_card, _TAP: to_result}
