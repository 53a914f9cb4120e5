"""Reading requests and refusing them, in one way for all routes."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from math import ceil
from typing import Any

from aiohttp import web
from pydantic import BaseModel, ValidationError

from bot.api.views import View
from bot.channels.channel import Limit
from bot.logs import redact
from bot.pacing import Pacer
from handlers.model.values import explain

LARGEST_BODY = 512 * 2**10
_DEEPEST = 8
_READ_SECONDS = 30


class Refusal(Exception):
    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = {"Retry-After": str(ceil(retry_after))} if retry_after else {}


@dataclass(frozen=True)
class Route:
    """The server and the schema are both made from these."""

    method: str
    path: str
    handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    body: type[BaseModel] | None = None
    query: type[BaseModel] | None = None
    gives: type[View] | None = None
    needs_token: bool = True


def reply(value: View | dict[str, Any], status: int = 200) -> web.Response:
    text = value.model_dump_json() if isinstance(value, View) else json.dumps(value)
    return web.json_response(text=text, status=status)


async def bytes_of(request: web.Request) -> bytes:
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise Refusal(415, "Send the body as it is, with no Content-Encoding.")
    try:
        async with asyncio.timeout(_READ_SECONDS):
            return await request.read()
    except TimeoutError:
        raise Refusal(408, f"The body did not arrive within {_READ_SECONDS} s.") from None


async def body_of[M: BaseModel](request: web.Request, model: type[M]) -> M:
    try:
        written = _cleaned(json.loads(await bytes_of(request)))
    except web.HTTPRequestEntityTooLarge:
        raise Refusal(413, f"The body is larger than {LARGEST_BODY // 2**10} KiB.") from None
    except RecursionError:
        raise Refusal(400, f"The body is nested more than {_DEEPEST} deep.") from None
    except ValueError:
        raise Refusal(400, "The body is not JSON in UTF-8.") from None
    return _validated(model, written)


def query_of[M: BaseModel](request: web.Request, model: type[M]) -> M:
    return _validated(model, dict(request.query))


def count_against(pacer: Pacer, limit: Limit) -> None:
    if wait := pacer.take([limit]):
        raise Refusal(429, f"More than {limit.count} {limit.scope} a minute. Slow down.", wait)


def _validated[M: BaseModel](model: type[M], written: Any) -> M:
    try:
        return model.model_validate(written)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        if fault["type"] in ("string_too_long", "string_too_short", "string_pattern_mismatch"):
            raise Refusal(400, f"{fault['loc'][0]}: {fault['msg']}") from None
        raise Refusal(400, explain(error)[:400]) from None


def _cleaned(value: Any, room: int = _DEEPEST) -> Any:
    """Without secrets, and without the half of an emoji that a model cut short leaves."""
    if isinstance(value, str):
        return redact(value.encode(errors="replace").decode())
    if not isinstance(value, dict | list):
        return value
    if not room:
        raise RecursionError
    if isinstance(value, list):
        return [_cleaned(each, room - 1) for each in value]
    return {k.encode(errors="replace").decode(): _cleaned(v, room - 1) for k, v in value.items()}
