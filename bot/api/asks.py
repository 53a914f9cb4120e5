"""Asks and notes."""

import asyncio

from aiohttp import web

from bot.api.bulletin import Bulletin
from bot.api.files import Files
from bot.api.http import Refusal, Route, body_of, count_against, query_of, reply
from bot.api.views import AskView, Stored, ask_view
from bot.channels.channel import Limit
from bot.engine import Engine
from bot.pacing import Pacer
from handlers.events import Asked, Collected, CommandEnded, Event, Noted, Retracted
from handlers.model.ask import CommandResult, Note, Patience, Query, Upload
from handlers.model.request import Request
from handlers.steps import Declined, Found

_ASKS, _NOTES = Limit("asks", 1500, 60), Limit("notes", 60, 60)
_FILES = Limit("files", 240, 60)
_STATUSES = {"invalid": 400, "unknown": 404, "conflict": 409, "unreachable": 422, "flood": 429}


class Asks:
    def __init__(self, engine: Engine, bulletin: Bulletin, pacer: Pacer, files: Files) -> None:
        self._files = files
        self._engine = engine
        self._bulletin = bulletin
        self._pacer = pacer
        self.routes = [
            Route("POST", "/v1/files", self._file, query=Upload, gives=Stored),
            Route("POST", "/v1/asks", self._ask, Query, gives=AskView),
            Route("GET", "/v1/asks/{id}", self._answer, query=Patience, gives=AskView),
            Route("DELETE", "/v1/asks/{id}", self._withdraw, gives=AskView),
            Route("POST", "/v1/asks/{id}/result", self._result, CommandResult, gives=AskView),
            Route("POST", "/v1/notes", self._note, Note),
        ]

    async def _file(self, call: web.Request) -> web.Response:
        """Hand in a file, as the whole body, for an ask to show."""
        count_against(self._pacer, _FILES)
        return await self._files.take(call)

    async def _ask(self, call: web.Request) -> web.Response:
        """Ask a person. A key finds its ask again, until the answer is collected or an hour old."""
        query = await body_of(call, Query)
        count_against(self._pacer, _ASKS)
        shown = await asyncio.to_thread(self._files.exhibits, query.files) if query.files else ()
        [found] = await self._store(Asked(query, exhibits=shown, caller=_caller(call)))
        return await self._hand_over(call, found.request, 201 if found.new else 200)

    async def _answer(self, call: web.Request) -> web.Response:
        """Wait for the decision, and collect it."""
        name, seen = call.match_info["id"].upper(), []

        async def settled() -> bool:
            request = await self._engine.ask(lambda ctx: ctx.state.request(name))
            if request is None or not request.is_a_callers:
                raise Refusal(404, "There is no such ask.")
            seen.append(request)
            return not request.is_open

        await self._bulletin.wait(name, query_of(call, Patience).wait, settled)
        return await self._hand_over(call, seen[-1])

    async def _withdraw(self, call: web.Request) -> web.Response:
        """Withdraw an ask. A decision that came first stands."""
        [found] = await self._store(Retracted(call.match_info["id"].upper()))
        return await self._hand_over(call, found.request)

    async def _result(self, call: web.Request) -> web.Response:
        """Put on the card how an approved command ended."""
        result = await body_of(call, CommandResult)
        [found] = await self._store(CommandEnded(call.match_info["id"].upper(), result))
        return reply(ask_view(found.request))

    async def _note(self, call: web.Request) -> web.Response:
        """Send a plain note to an agent's chat."""
        note = await body_of(call, Note)
        count_against(self._pacer, _NOTES)
        await self._store(Noted(note))
        return reply({"status": "queued"})

    async def _hand_over(
        self, call: web.Request, request: Request, status: int = 200
    ) -> web.Response:
        view = ask_view(request)
        if request.standing and not await self._store(Collected(request.id, _caller(call))):
            view.status = "spent"
        return reply(view, status)

    async def _store(self, event: Event) -> list[Found]:
        async with self._engine.storing([event]) as [results]:
            for result in results:
                if isinstance(result, Declined):
                    raise Refusal(_STATUSES[result.why], result.message)
            return [result for result in results if isinstance(result, Found)]


def _caller(call: web.Request) -> str:
    return ascii(call.headers.get("Phasegate-Caller", "")[:64])[1:-1]
