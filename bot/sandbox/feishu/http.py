"""What all of Feishu's HTTP calls share: reading the request and wrapping the answer."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.sandbox.chat import Json
from bot.sandbox.feishu.content import BAD_PARAMETER, validate
from bot.sandbox.multipart import read_form
from bot.sandbox.refusals import Refusal, Shape, Violation
from bot.sandbox.world import World

BUSY = 1
API_RATE_LIMITED = 99991400


@dataclass(frozen=True)
class Incoming:
    request: web.Request
    raw: bytes = b""
    parts: Json | None = None  # of a multipart body, in place of `raw`

    @property
    def json(self) -> Json | None:
        try:
            body = json.loads(self.raw)
        except ValueError:
            return None
        return body if isinstance(body, dict) else None

    def body[S: Shape](self, shape: type[S], *, any_content_type: bool = False) -> S:
        if not any_content_type and self.request.content_type != "application/json":
            raise Violation("Content-Type must be application/json", code=BAD_PARAMETER)
        return validate(shape, self.json)

    def form[S: Shape](self, shape: type[S], code: int) -> S:
        if self.parts is None:
            raise Violation("the body must be multipart/form-data", code=code)
        return validate(shape, self.parts, code)

    def query[S: Shape](self, shape: type[S]) -> S:
        return validate(shape, dict(self.request.query))


def api_handler(world: World, method: str, perform: Callable[[Incoming], Json]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        if request.content_type == "multipart/form-data":
            incoming = Incoming(request, parts=await read_form(request))
        else:
            incoming = Incoming(request, await request.read())
        params = {**request.match_info, **request.query, **(incoming.parts or incoming.json or {})}
        headers = {"X-Tt-Logid": secrets.token_hex(16)}
        try:
            with world.serving(method, params):
                result = perform(incoming)
        except Refusal as refusal:
            if refusal.retry_after is not None:
                headers["x-ogw-ratelimit-reset"] = str(refusal.retry_after)
            code = refusal.code or (API_RATE_LIMITED if refusal.status == 429 else BUSY)
            error = {"code": code, "msg": refusal.description}
            return web.json_response(error, status=refusal.status, headers=headers)
        return web.json_response({"code": 0, "msg": "success", **result}, headers=headers)

    return handle
