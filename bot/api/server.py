"""Serving the routes to those who have the token."""

import json
import resource
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from hmac import compare_digest

from aiohttp import web
from yarl import URL

from bot.api.http import LARGEST_BODY, Refusal, Route, reply
from bot.api.schema import openapi
from bot.api.views import Problem
from bot.engine import NotStored
from bot.errors import UserError
from bot.home import Home, write_privately
from bot.logs import keep_secret
from bot.settings.config import HttpSettings
from cards.text import one_line

type Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_OPEN_FILES = 8192  # each waiting caller holds one
_ANY_HOST = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@asynccontextmanager
async def serving(routes: list[Route], where: HttpSettings, home: Home) -> AsyncIterator[None]:
    async def schema(call: web.Request) -> web.Response:
        """This schema."""
        return reply(openapi(routes))

    routes = [*routes, Route("GET", "/openapi.json", schema)]
    keep_secret([token := home.secret("api-token")])
    app = web.Application(client_max_size=LARGEST_BODY, middlewares=[_as_json])
    app.add_routes(web.route(r.method, r.path, _guarded(r, token)) for r in routes)
    # A caller that has hung up must not collect an answer that it will never see.
    runner = web.AppRunner(
        app,
        handler_cancellation=True,
        shutdown_timeout=0.01,
        access_log=None,
        auto_decompress=False,
    )
    await runner.setup()
    _allow_many_callers()
    try:
        try:
            await web.TCPSite(runner, where.host, where.port, backlog=2048).start()
        except OSError as error:
            raise UserError(
                f"http: cannot listen on {where.host}:{where.port}: {error.strerror}. "
                "Choose another host or port in the config."
            ) from None
        host, port = runner.addresses[0][:2]
        url = URL.build(scheme="http", host=_ANY_HOST.get(host, host), port=port)
        write_privately(home.address, json.dumps({"url": str(url), "token": token}))
        yield
    finally:
        home.address.unlink(missing_ok=True)
        await runner.cleanup()


def _guarded(route: Route, token: str) -> Handler:
    async def handle(call: web.Request) -> web.StreamResponse:
        scheme, _, given = call.headers.get("Authorization", "").partition(" ")
        known = compare_digest(given.strip().encode(errors="replace"), token.encode())
        if "Origin" in call.headers:
            raise Refusal(403, "Web pages may not call this API.")
        if route.needs_token and not (known and scheme.lower() == "bearer"):
            raise Refusal(
                401, "Send Authorization: Bearer, with the token in api.json in the home."
            )
        return await route.handler(call)

    return handle


@web.middleware
async def _as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except NotStored as error:
        refusal = Refusal(503, f"Nothing was stored: {error}", retry_after=5)
    except web.HTTPException as error:
        refusal = Refusal(error.status, f"{error.reason}. See /openapi.json.")
    except Refusal as error:
        refusal = error
    response = reply(Problem(error=one_line(str(refusal), 2000)), refusal.status)
    response.headers.update(refusal.headers)
    return response


def _allow_many_callers() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
