"""Whether the bot is well, for a supervisor and for Prometheus."""

from collections.abc import Collection

from aiohttp import web
lazy from prometheus_client import CollectorRegistry, Gauge, ProcessCollector
lazy from prometheus_client.aiohttp import make_aiohttp_handler  # most bots are never scraped

from bot.api.http import Route, reply
from bot.engine import Engine

_GAUGES = {
    "open_requests": "Requests that wait for a person",
    "decisions": "Decisions in the ledger",
    "live_tasks": "Tasks that have not ended",
    "effects_to_do": "Messages, wakes and attempts that are not yet done",
}


class Health:
    def __init__(self, engine: Engine, accounts: Collection[str]) -> None:
        self._engine = engine
        self._accounts = accounts
        self.routes = [
            Route("GET", "/healthz", self._health, needs_token=False),
            Route("GET", "/metrics", self._metrics),
        ]

    async def _health(self, call: web.Request) -> web.Response:
        """503 while an account is not listening, or the ledger cannot be read."""
        listening = await self._listening()
        well = all(listening.values())
        return reply({"ok": well, "accounts": listening}, 200 if well else 503)

    async def _metrics(self, call: web.Request) -> web.StreamResponse:
        """Figures in Prometheus's format."""
        registry = _registry(await self._engine.figures(), await self._listening())
        return await make_aiohttp_handler(registry)(call)

    async def _listening(self) -> dict[str, bool]:
        links = await self._engine.ask(lambda ctx: ctx.state.links())
        return {bot: bot in links and links[bot].deaf_since is None for bot in self._accounts}


def _registry(figures: dict[str, int], listening: dict[str, bool]) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    for name, meaning in _GAUGES.items():
        Gauge(f"phasegate_{name}", meaning, registry=registry).set(figures[name])
    gauge = Gauge(
        "phasegate_listening", "1 while an account receives", ["account"], registry=registry
    )
    for account, state in listening.items():
        gauge.labels(account).set(state)
    return registry
