"""The gateway's routes: read a frame, check that it may be asked, hand it to its method."""

import asyncio
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from functools import partial

from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import ValidationError

from bot.sandbox.chat import Json
from bot.sandbox.gateway import wire
from bot.sandbox.gateway.approvals import Approvals
from bot.sandbox.gateway.connection import Connection
from bot.sandbox.gateway.handshake import PROTOCOL, Greeting, admit
from bot.sandbox.gateway.runs import Runs
from bot.sandbox.gateway.wire import Misuse, Refused, Request, parse, success
from bot.sandbox.refusals import explain
from bot.sandbox.world import World

SCOPES = {
    "agent": "operator.write",
    "agent.wait": "operator.write",
    "sessions.abort": "operator.write",
    "chat.history": "operator.read",
    "exec.approval.list": "operator.approvals",
    "exec.approval.resolve": "operator.approvals",
}
_RESET = re.compile(r"/(new|reset)(\s|$)", re.IGNORECASE)

type Forgery = Callable[[Json], Json]  # given the true answer, gives the one to send


class Server:
    def __init__(self, world: World, runs: Runs, token: str, tick_interval: float) -> None:
        self.connections: list[Connection] = []
        self.approvals = Approvals(self.connections)
        self.answers_to_lose: Counter[str] = Counter()
        self.forgeries: defaultdict[str, deque[Forgery]] = defaultdict(deque)
        self.draining = False
        self._world, self._runs = world, runs
        self._token, self._tick_interval = token, tick_interval
        self._waits: dict[Callable[[Json], None], str] = {}  # the run that each is waiting for

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/", self._socket), web.get("/readyz", self._ready)]

    def say_goodbye(self) -> None:
        for connection in self.connections:
            connection.announce("shutdown", {"reason": "gateway stopping"})
        for answer, run_id in self._waits.items():
            answer(success({"runId": run_id, "status": "timeout"}))
        for connection in self.connections:
            connection.close(WSCloseCode.SERVICE_RESTART)

    async def _ready(self, request: web.Request) -> web.Response:
        body = {
            "ready": not self.draining,
            "failing": ["gateway-draining"] if self.draining else [],
        }
        return web.json_response(body, status=503 if self.draining else 200)

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        if self.draining:
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse(max_msg_size=25 * 2**20)
        await socket.prepare(request)
        assert request.transport is not None
        connection = Connection(socket, request.transport)
        self.connections.append(connection)
        connection.announce("connect.challenge", {"nonce": connection.nonce, "ts": wire.now_ms()})
        tasks = [asyncio.create_task(connection.write())]
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    tasks.append(asyncio.create_task(self._receive(connection, frame.data)))
            if connection.closing:
                await tasks[0]  # the writer is still saying goodbye
        finally:
            for task in tasks:
                task.cancel()
            self.connections.remove(connection)
            self._world.changed()
        return socket

    async def _receive(self, connection: Connection, text: str) -> None:
        if connection.closing:
            return
        try:
            request = Request.model_validate_json(text)
        except ValidationError as error:
            self._world.blame(f"invalid request frame: {explain(error)}")
            connection.close(WSCloseCode.POLICY_VIOLATION)
            return
        answer: Callable[[Json], None] = partial(connection.answer, request.id)
        if self.answers_to_lose[request.method]:
            self.answers_to_lose[request.method] -= 1
            answer = lambda _: connection.drop()  # noqa: E731
        elif self.forgeries[request.method]:
            forge = self.forgeries[request.method].popleft()
            answer = lambda true: connection.answer(request.id, forge(true))  # noqa: E731
        try:
            with self._world.serving(request.method, request.params):
                if connection.greeting:
                    self._permit(connection, request.method)
                    await self._perform(connection, request, answer)
                    return
                answer(success(self._greet(connection, request)))
            await self._tick(connection)
        except Refused as refusal:
            answer({"ok": False, "error": refusal.error})
            if not connection.greeting:
                too_old = refusal.description == "protocol mismatch"
                connection.close(
                    WSCloseCode.PROTOCOL_ERROR if too_old else WSCloseCode.POLICY_VIOLATION
                )

    async def _tick(self, connection: Connection) -> None:
        while True:
            await asyncio.sleep(self._tick_interval)
            if not self.draining:
                connection.announce("tick", {"ts": wire.now_ms()})

    def _greet(self, connection: Connection, request: Request) -> Json:
        if request.method != "connect":
            raise Misuse("invalid handshake: first request must be connect")
        greeting = parse(Greeting, "connect", request.params)
        admit(greeting, connection.nonce, self._token)
        connection.greeting = greeting
        return {
            "type": "hello-ok",
            "protocol": PROTOCOL,
            "auth": {"method": "token", "role": greeting.role, "scopes": greeting.scopes},
            "policy": {"tickIntervalMs": round(self._tick_interval * 1000)},
        }

    def _permit(self, connection: Connection, method: str) -> None:
        connection.require(SCOPES.get(method, "operator.admin"))
        if self.draining and method != "exec.approval.resolve":
            details = {"method": method, "reason": "gateway-restarting"}
            message = f"{method} unavailable during gateway restart"
            raise Refused(
                message, "UNAVAILABLE", retryable=True, retryAfterMs=1000, details=details
            )

    async def _perform(
        self, connection: Connection, request: Request, answer: Callable[[Json], None]
    ) -> None:
        method, params = request.method, request.params
        match method:
            case "agent":
                turn = parse(wire.Agent, method, params)
                if _RESET.match(turn.message):  # a person may type it, so no client is to blame
                    connection.require("operator.admin", Refused)
                self._runs.accept(turn, answer)
            case "agent.wait":
                wait = parse(wire.Wait, method, params)
                self._waits[answer] = wait.run_id
                try:
                    answer(success(await self._runs.wait(wait)))
                finally:
                    del self._waits[answer]
            case "sessions.abort":
                answer(success(self._runs.abort(parse(wire.Abort, method, params))))
            case "chat.history":
                asked = parse(wire.History, method, params)
                session = self._runs.session(asked.session_key)
                answer(success(session.history(asked.limit, asked.max_chars)))
            case "exec.approval.list":
                answer(success(self.approvals.pending(connection)))
            case "exec.approval.resolve":
                verdict = parse(wire.Resolve, method, params)
                answer(success(self.approvals.resolve(verdict, connection)))
            case "connect":
                raise Misuse("connect is only valid as the first request")
            case _:
                raise Misuse(f"unknown method: {method}")
