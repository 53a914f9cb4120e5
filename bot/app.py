"""The running bot: its parts, wired together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime

from bot.api.asks import Asks
from bot.api.bulletin import Bulletin
from bot.api.files import Files
from bot.api.health import Health
from bot.api.http import Route
from bot.api.server import serving
from bot.api.tasks import Tasks
from bot.channels.channel import Channel
from bot.channels.listener import Listener
from bot.clock import Clock
from bot.courier import Courier
from bot.distress import Distress
from bot.engine import Engine
from bot.git import Repository
from bot.home import Home, claimed
from bot.ledger.failure import LedgerFailed
from bot.ledger.ledger import Job, Ledger, Outcome
from bot.logs import keep_secret
from bot.openclaw.messenger import Messenger
from bot.outbox import Outbox
from bot.pacing import Pacer
from bot.plans import Plans
from bot.runners.agent import AgentRunner
from bot.runners.command import CommandRunner
from bot.runners.foreman import Foreman
from bot.runners.runner import Runner
from bot.settings.accounts import Account, TelegramAccount
from bot.settings.load import Settings
from bot.taskfiles import sidefiles
from bot.taskfiles.reviewer import Reviewer
from bot.taskfiles.watcher import Watcher
from bot.timers import Timers
from cards.wording import Voice
from handlers.events import Deaf, Event, Started, Synced
from handlers.steps import (
    Abort,
    Launch,
    Log,
    ReadPlan,
    Reclaim,
    Relay,
    Resolve,
    Say,
    SendFile,
    Show,
    Sync,
    Wake,
    WritePlan,
)
lazy from bot.channels.feishu.channel import FeishuChannel
lazy from bot.channels.telegram.channel import TelegramChannel

log = logging.getLogger(__name__)

_GOODBYE_SECONDS = 1  # for sends in flight. What is not done by then is done after the restart.


class App:
    def __init__(self, settings: Settings, ledger: Ledger, clock: Clock, pacer: Pacer) -> None:
        self._settings = settings
        self._clock = clock
        self._home = home = Home(settings.home)
        self._voice = voice = settings.team.voice
        self._folders = settings.folders()
        self._left_to_do = ledger.jobs(), ledger.task_paths()
        self._stopping = False
        self._api = AsyncExitStack()
        self._loops: list[asyncio.Task[None]] = []

        self.engine = engine = Engine(ledger, settings.team, clock, self._release, self._alert)
        self._channels = {
            account.bot: _channel(account, voice, clock)
            for account in settings.accounts
            if settings.problem_of(account) is None
        }
        self.listeners = {bot: Listener(bot, c, engine, clock) for bot, c in self._channels.items()}
        self.reviewer = Reviewer(self._folders, engine)
        self.watcher = Watcher(self._folders, self.reviewer)
        self._pacer = pacer
        self._courier = Courier(self._channels, engine, self._pacer, voice)
        self._distress = Distress(settings.team, self._courier, clock)
        self._outbox = Outbox(engine, self._perform)
        self._timers = Timers(engine, clock)
        self._bulletin = Bulletin()
        self._plans = Plans(settings.plans, self._folders)
        self._openclaw = settings.gateway and Messenger(
            settings.gateway, home, engine, self._channels, self._left_to_do[0]
        )
        runners: dict[str, Runner] = {"command": CommandRunner(settings, self._plans)}
        runners |= {"agent": AgentRunner(self._openclaw.gateway)} if self._openclaw else {}
        self.foreman = Foreman(runners, engine, self._folders, home.attempts)

    async def start(self) -> None:
        # The port comes first: settings that cannot start must not have acted.
        api = serving(self._routes(), self._settings.http, self._home)
        await self._api.enter_async_context(api)
        jobs, paths = self._left_to_do
        self.foreman.clear_desk(jobs)
        async with self.engine.insisting(Started()):
            self._release([Outcome(jobs=jobs, reviews=paths)], None)
        for account in self._settings.accounts:
            if problem := self._settings.problem_of(account):
                log.error("%s is not started: %s", account.bot, problem)
                await self.engine.handle(Deaf(account.bot, self._clock.now(), problem))
        listeners = (listener.run() for listener in self.listeners.values())
        loops = [*listeners, self.watcher.run(), self._timers.run()]
        loops += [self._openclaw.run()] if self._openclaw else []
        self._loops = [asyncio.create_task(loop) for loop in loops]

    async def quiet(self) -> bool:
        """Wait until only attempts and turns are under way. True if that was so to begin with."""
        was_quiet = not self._workers
        while self._workers:
            await asyncio.wait(self._workers)
        return was_quiet

    async def stop(self) -> None:
        await self._api.aclose()
        await _cancel(self._loops)
        if self._workers:
            await asyncio.wait([asyncio.create_task(self.quiet())], timeout=_GOODBYE_SECONDS)
        self._stopping = True
        self.reviewer.cancel_retries()
        # Attempts and agents' turns go on without us.
        await _cancel([*self._workers, *self._outbox.workers.values(), *self.foreman.workers])
        self.foreman.close()
        await asyncio.gather(*(channel.close() for channel in self._channels.values()))
        await asyncio.to_thread(self.engine.close)

    @property
    def _workers(self) -> list[asyncio.Task[None]]:
        reviews = self.reviewer.workers.values()
        workers = (*self._outbox.brief_workers, *reviews, *self._distress.workers)
        return [worker for worker in workers if not worker.done()]

    def _routes(self) -> list[Route]:
        engine, accounts = self.engine, [account.bot for account in self._settings.accounts]
        return [
            *Asks(engine, self._bulletin, self._pacer, Files(self._home.files)).routes,
            *Tasks(self._settings, engine, self._bulletin, self._pacer, self.reviewer).routes,
            *Health(engine, accounts).routes,
        ]

    def _alert(self, failure: LedgerFailed) -> None:
        self._distress.call(failure)

    def _release(self, outcomes: list[Outcome], next_due: datetime | None) -> None:
        if self._stopping:
            return
        for outcome in outcomes:
            self._bulletin.post(outcome.stored)
            for path in outcome.reviews:
                self.reviewer.review(path)
            for job in outcome.jobs:
                if isinstance(job.effect, Launch):
                    self.foreman.add(job, job.effect)
                else:
                    self._outbox.add(job)
        self._timers.wake_by(next_due)

    async def _perform(self, job: Job, failures: int) -> Event | None:
        match effect := job.effect:
            case Show() | Say():
                return await self._courier.deliver(effect, job.token, failures)
            case SendFile():
                return await self._courier.send_file(effect, job.token, failures)
            case Log() | Reclaim():
                await asyncio.to_thread(sidefiles.perform, effect, self._folders, self._voice.zone)
            case Abort():
                await self.foreman.abort(effect.attempt_id)
            case ReadPlan():
                now = self._clock.now().astimezone(self._voice.zone)
                return await asyncio.to_thread(self._plans.read, effect.wish, now)
            case WritePlan():
                trouble = await asyncio.to_thread(self._plans.write, effect)
                self.reviewer.review(effect.copy.path)
                return trouble
            case Wake() | Relay() | Resolve() if self._openclaw:
                return await self._openclaw.deliver(effect, job.token, failures)
            case Sync() if self._settings.sync:
                repository = Repository(*self._settings.sync, self._settings.child_environment)
                return Synced(effect, await repository.sync(f"Task complete: {effect.task}"))
        return None


@asynccontextmanager
async def running(settings: Settings, clock: Clock) -> AsyncIterator[App]:
    with Home(settings.home).occupied():
        async with started(settings, clock, Pacer(clock)) as app:
            yield app


@asynccontextmanager
async def started(settings: Settings, clock: Clock, pacer: Pacer) -> AsyncIterator[App]:
    """The caller must occupy the home."""
    keep_secret(settings.secrets)
    with claimed(settings.folders().trees):
        app = App(settings, Ledger(Home(settings.home).ledger), clock, pacer)
        try:
            await app.start()
            yield app
        finally:
            stopping = asyncio.create_task(app.stop())
            try:
                await asyncio.shield(stopping)
            finally:
                await stopping  # a SIGTERM in the middle of a reload waits for it


def _channel(account: Account, voice: Voice, clock: Clock) -> Channel:
    if isinstance(account, TelegramAccount):
        return TelegramChannel(account, voice)
    return FeishuChannel(account, voice, clock)


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
