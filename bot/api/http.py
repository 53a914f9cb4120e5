"""Reading requests and refusing them, in one way for all routes."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from math import ceil
from typing import Any, TypeVar

from aiohttp import web
from pydantic import BaseModel, ValidationError

from bot.api.views import View
from bot.channels.channel import Limit
from bot.logs import redact
from bot.pacing import Pacer
from handlers.model.values import explain

LARGEST_BODY = 512 * 2**10
_M = TypeVar("_M", bound=BaseModel)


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


async def body_of(request: web.Request, model: type[_M]) -> _M:
    try:
        written = json.loads(await request.read(), object_hook=_without_secrets)
    except web.HTTPRequestEntityTooLarge:
        raise Refusal(413, f"The body is larger than {LARGEST_BODY // 2**10} KiB.") from None
    except (ValueError, RecursionError):
        raise Refusal(400, "The body is not JSON in UTF-8.") from None
    return _validated(model, written)


def query_of(request: web.Request, model: type[_M]) -> _M:
    return _validated(model, dict(request.query))


def count_against(pacer: Pacer, limit: Limit) -> None:
    if wait := pacer.take([limit]):
        raise Refusal(429, f"More than {limit.count} {limit.scope} a minute. Slow down.", wait)


def _validated(model: type[_M], written: Any) -> _M:
    try:
        return model.model_validate(written)
    except ValidationError as error:
        raise Refusal(400, explain(error)[:400]) from None


def _without_secrets(members: dict[str, Any]) -> dict[str, Any]:
    return {
        key: list(map(_redacted, value)) if isinstance(value, list) else _redacted(value)
        for key, value in members.items()
    }


def _redacted(value: Any) -> Any:
    return redact(value) if isinstance(value, str) else value
