"""The controls that the simulated gateway offers to a test."""

from collections.abc import Callable, Collection
from typing import Self

from aiohttp import web

from bot.sandbox.gateway.approvals import Approval
from bot.sandbox.gateway.runs import Runs
from bot.sandbox.gateway.server import SCOPES, Forgery, Server
from bot.sandbox.gateway.turn import Turn
from bot.sandbox.gateway.wire import Refused
from bot.sandbox.simulator import utc_now
from bot.sandbox.world import Fault, World


class GatewaySimulator:
    """An OpenClaw gateway on a loopback port, whose agents do only what the test tells them."""

    def __init__(
        self,
        agents: Collection[str] = ("main", "writer"),
        token: str = "sandbox-gateway-token",
        tick_interval: float = 30,
    ) -> None:
        self.token = token
        self.port = 0  # chosen at the first start
        self.on_turn: Callable[[Turn], None] | None = None
        self._world = World(utc_now, rate_limits=False, answer_timeout=0)
        self._runs = Runs(self._world, agents, self._began)
        self._server = Server(self._world, self._runs, token, tick_interval)
        self._runner: web.AppRunner | None = None
        self.calls, self.violations = self._world.calls, self._world.violations
        self.turns = self._runs.turns

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.stop()

    @property
    def url(self) -> str:
        return f"ws://127.0.0.1:{self.port}"

    @property
    def connected(self) -> int:
        return sum(connection.greeting is not None for connection in self._server.connections)

    async def until[T](self, predicate: Callable[[], T | None], timeout: float = 10) -> T:  # noqa: ASYNC109
        return await self._world.until(predicate, timeout)

    async def start(self, resume: bool = True) -> None:
        """Listen. The real one resumes seconds later: to see that gap, call `resume` yourself."""
        app = web.Application()
        app.add_routes(self._server.routes())
        self._server.draining = False
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]
        if resume:
            self.resume()

    def resume(self) -> None:
        self._runs.resume()

    def delegate(self, turn: Turn) -> None:
        """The agent yields to subagents. `resume` is their report."""
        self._runs.delegate(turn)

    def drain(self) -> None:
        """Begin a graceful stop: turns and open waits go on; ticks and new calls do not."""
        self._server.draining = True

    async def stop(self, gracefully: bool = False) -> None:
        """Crash, or end as after a SIGTERM once the time for draining is up."""
        self.drain()
        if gracefully:
            self._server.say_goodbye()
        else:
            self.drop_connections()
        self._runs.interrupt(gracefully)
        self._server.approvals.known.clear()
        await self.until(lambda: not self._server.connections, timeout=15)
        if runner := self._runner:
            self._runner = None
            await runner.cleanup()

    def drop_connections(self) -> None:
        for connection in self._server.connections:
            connection.drop()
        self._world.changed()

    def lose_next_answer(self, method: str) -> None:
        """Perform the next such call, and drop its socket in place of the answer."""
        if method not in (*SCOPES, "connect"):
            raise ValueError(f"{method!r} is none of {sorted(SCOPES)}")
        self._server.answers_to_lose[method] += 1

    def refuse_next(self, method: str, message: str, code: str, **more: object) -> None:
        """Refuse the next such call, and do not perform it. `more` goes into the error."""
        self._world.faults[method].append(Fault(Refused(message, code, **more), after_effect=False))

    def forge_next_answer(self, method: str, forge: Forgery) -> None:
        self._server.forgeries[method].append(forge)

    def send_raw(self, text: str) -> None:
        """Send a frame unchecked, on each connection that was admitted."""
        for connection in self._server.connections:
            if connection.greeting:
                connection.send_raw(text)

    def go_deaf(self) -> None:
        """Let the present connections stay open and carry nothing. New ones work."""
        for connection in self._server.connections:
            connection.go_deaf()

    def forget_results(self) -> None:
        self._runs.forget_results()

    def request_approval(
        self,
        command: str,
        agent: str = "main",
        cwd: str = "/work",
        allowed: Collection[str] = ("allow-once", "deny"),
        **more: object,
    ) -> Approval:
        origin = {"agentId": agent, "sessionKey": f"agent:{agent}:main", "runId": None}
        return self._server.approvals.ask(
            {"command": command, "cwd": cwd, "allowedDecisions": list(allowed), **origin, **more}
        )

    def resolve_elsewhere(self, approval: Approval, decision: str) -> None:
        self._server.approvals.settle(approval, decision, by="openclaw-control-ui")
        self._world.changed()

    def _began(self, turn: Turn) -> None:
        try:
            if self.on_turn:
                self.on_turn(turn)
        except Exception as error:  # it runs in a socket's task, where no test would see it
            self._world.blame(f"on_turn raised {error!r}")
