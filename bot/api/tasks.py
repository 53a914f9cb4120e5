"""Tasks: their state, waiting at a gate, and starting a plan."""

import asyncio
import os

from aiohttp import web

from bot.api.bulletin import Bulletin
from bot.api.http import Refusal, Route, body_of, count_against, query_of, reply
from bot.api.views import PhaseView, Started, phase_view
from bot.channels.channel import Limit
from bot.engine import Engine
from bot.errors import UserError
from bot.overview import overview
from bot.pacing import Pacer
from bot.plans import Plans
from bot.settings.load import Settings
from bot.taskfiles.folders import TASK_FILE, in_real_folder
from bot.taskfiles.reviewer import Reviewer
from handlers.model.ask import PhaseWait, Start
from handlers.model.plan import Wish
from handlers.state import Context
from handlers.tasks.clearance import phase_named, word_for_waiter

_STARTS = Limit("starts", 60, 60)


class Tasks:
    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        bulletin: Bulletin,
        pacer: Pacer,
        reviewer: Reviewer,
    ) -> None:
        self._settings = settings
        self._engine = engine
        self._bulletin = bulletin
        self._pacer = pacer
        self._reviewer = reviewer
        self.routes = [
            Route("GET", "/v1/tasks", self._list),
            Route("POST", "/v1/tasks", self._start, Start, gives=Started),
            Route("GET", "/v1/gate", self._gate, query=PhaseWait, gives=PhaseView),
        ]

    async def _list(self, call: web.Request) -> web.Response:
        """The tasks, the open requests, and whether each account is listening."""
        return reply(await asyncio.to_thread(lambda: overview(self._settings).as_json()))

    async def _start(self, call: web.Request) -> web.Response:
        """Start a driven copy of a plan. Its gates ask as any others do."""
        start = await body_of(call, Start)
        count_against(self._pacer, _STARTS)
        plans = Plans(self._settings.plans, self._settings.folders())
        now = await self._engine.ask(lambda ctx: ctx.now.astimezone(ctx.voice.zone))
        try:
            read = await asyncio.to_thread(plans.start, Wish(start.plan, start.values), now)
        except UserError as error:
            raise Refusal(422, str(error)) from None
        self._reviewer.review(read.copy.path)
        return reply(Started(task_id=read.task.task_id, path=read.copy.path), 201)

    async def _gate(self, call: web.Request) -> web.Response:
        """Read a task file afresh, and wait until the ledger lets this phase start."""
        wanted = query_of(call, PhaseWait)
        seen: list[PhaseView] = []
        path = await asyncio.to_thread(_task_file, wanted.file)

        async def settled() -> bool:
            known = seen[-1].version if seen else wanted.version
            seen.append(await self._engine.ask(lambda ctx: _view(ctx, path, wanted.phase, known)))
            return seen[-1].status != "pending"

        if fault := await self._reviewer.look_now(path):
            raise Refusal(422, f"{path}: {fault}")
        await self._bulletin.wait(path, wanted.wait, settled)
        return reply(seen[-1])


def _task_file(path: str) -> str:
    return in_real_folder(os.path.join(path, TASK_FILE) if os.path.isdir(path) else path)


def _view(ctx: Context, path: str, name: str, known: str) -> PhaseView:
    run = ctx.state.run_at(path)
    key = phase_named(run, name) if run else None
    if run is None or key is None:
        known = ", ".join(list(run.tracks if run else ())[:20])
        raise Refusal(404, f'{path}: there is no phase "{name}". Use one of {known}.')
    if run.driven:
        raise Refusal(409, f"{path}: phasegate drives this task, and starts its phases itself.")
    return phase_view(word_for_waiter(ctx, run, key, known))
