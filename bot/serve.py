"""The bot as a process: checks before the start, new settings on SIGHUP, and a clean stop."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from typing import NoReturn

from bot.app import started
from bot.clock import Clock
from bot.errors import UserError
from bot.home import Home
from bot.logs import allow_repeats, keep_secret, start_logging
from bot.pacing import Pacer
from bot.settings.load import Settings
from bot.setup.local import check_settings
from cards.wording.setup import SetupVoice

log = logging.getLogger(__name__)

type ReadSettings = Callable[[], Settings]


def serve(read: ReadSettings, log_json: bool) -> None:
    start_logging(as_json=log_json)
    logging.captureWarnings(True)
    sys.setswitchinterval(0.0005)  # or a tap waits 5 ms at each turn for a thread that is busy
    try:
        asyncio.run(_heed_signals(read))
    except UserError as error:
        if not log_json:
            raise
        log.error("%s", error)
        raise SystemExit(2) from None
    except Exception:  # Python's own report would not be redacted
        log.exception("Stopped by a fault in phasegate")
        raise SystemExit(1) from None
    log.info("Stopped")


async def _heed_signals(read: ReadSettings) -> None:
    loop, reload_wanted = asyncio.get_running_loop(), asyncio.Event()
    work = asyncio.create_task(_run(read, reload_wanted))
    loop.add_signal_handler(signal.SIGHUP, reload_wanted.set)
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, work.cancel)
    try:
        with suppress(asyncio.CancelledError):
            await work
    finally:
        loop.remove_signal_handler(signal.SIGHUP)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a late one must not spoil the exit status


async def _run(read: ReadSettings, reload_wanted: asyncio.Event) -> NoReturn:
    """The home stays occupied through reloads: callers wait, and no second bot slips in."""
    settings = read()
    _check(settings)
    with Home(settings.home).occupied():
        async with aclosing(_Bot(settings)) as bot:
            await bot.start(settings)
            gc.freeze()  # all that was imported is here to stay, and need not be searched again
            gc.set_threshold(20_000)  # records hold no cycles, and a restart reads thousands
            gc.enable()
            log.info("Started with the settings in %s", settings.source)
            await _log_gaps(settings)
            while True:
                await reload_wanted.wait()
                reload_wanted.clear()  # signals from here on add up to one more reload
                allow_repeats()
                await bot.reload(read)


class _Bot:
    """One App after another, each with its own settings."""

    def __init__(self, settings: Settings) -> None:
        self._in_force = settings
        self._app = AsyncExitStack()
        self._clock = Clock()
        self._pacer = Pacer(self._clock)  # a platform's rate limits do not start afresh with us

    async def start(self, settings: Settings) -> None:
        await self._app.enter_async_context(started(settings, self._clock, self._pacer))
        self._in_force = settings

    async def reload(self, read: ReadSettings) -> None:
        try:
            new = read()
            _check_same_home(self._in_force, new)
            _check(new)
        except Exception as error:
            _log_refusal(error)
            return
        await self.aclose()
        try:
            await self.start(new)
        except Exception as error:
            _log_refusal(error)
            await self.start(self._in_force)
        else:
            log.info("Reloaded the settings in %s", new.source)
            await _log_gaps(new)

    async def aclose(self) -> None:
        await self._app.aclose()


def _check_same_home(old: Settings, new: Settings) -> None:
    if new.home.resolve() != old.home.resolve():
        raise UserError(
            f"PHASEGATE_HOME cannot change while the bot runs: its ledger is in {old.home}. "
            "Stop the bot, move that folder, and start it again."
        )


def _log_refusal(error: Exception) -> None:
    fault = None if isinstance(error, UserError) else error
    log.error("Not reloaded, and the old settings stay in force: %s", error, exc_info=fault)


def _check(settings: Settings) -> None:
    keep_secret(settings.secrets)
    for warning in settings.warnings:
        log.warning("%s", warning)
    if not settings.accounts:
        raise UserError(
            "No bot is set up. Run `phasegate init`; `phasegate demo` needs no bot. Rather do it "
            "by hand? Set TELEGRAM_BOT_TOKEN, or FEISHU_APP_ID and FEISHU_APP_SECRET, in .env."
        )
    if all(map(settings.problem_of, settings.accounts)):
        first = settings.accounts[0]
        raise UserError(f"{settings.source}: {first.bot}: {settings.problem_of(first)}")
    for account in settings.accounts:
        first = settings.first_on_the_same_bot(account)
        if account.problem is None and first is not account:
            raise UserError(
                f"{settings.source}: {first.bot} and {account.bot} are the same bot, "
                "and would split its messages. Remove one."
            )


async def _log_gaps(settings: Settings) -> None:
    """What the doctor would find offline. The bot runs anyway: /id gives the ids that it lacks."""
    english = SetupVoice("en", settings.team.voice.zone)
    findings = check_settings(replace(settings, team=replace(settings.team, voice=english)))
    try:
        for finding in await asyncio.to_thread(list, findings):
            if fix := finding.fix(english):
                log.warning("%s. %s", finding.text(english), fix)
    except (UserError, OSError) as error:  # the files are read again, and may be in mid-edit
        log.warning("The settings were not checked to the end: %s", error)
