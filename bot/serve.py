"""The bot as a process: checks before the start, and a clean stop."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from bot.app import running
from bot.clock import Clock
from bot.errors import UserError
from bot.logs import start_logging
from bot.plans import Plans, in_words
from bot.settings.accounts import LOOPBACK
from bot.settings.load import Settings
from handlers.events import PlanTrouble
from handlers.model.plan import Wish

log = logging.getLogger(__name__)


async def serve(settings: Settings) -> None:
    _check_accounts(settings)
    start_logging()
    sys.setswitchinterval(0.0005)  # or a tap waits 5 ms at each turn for a thread that is busy
    work = asyncio.create_task(_run(settings))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, work.cancel)
    with suppress(asyncio.CancelledError):
        await work
    log.info("Stopped")


async def _run(settings: Settings) -> None:
    async with running(settings, Clock()):
        for warning in _gaps(settings):
            log.warning("%s", warning)
        gc.freeze()  # all that was imported is here to stay, and need not be searched again
        await asyncio.Event().wait()


def _check_accounts(settings: Settings) -> None:
    if not settings.accounts:
        raise UserError(
            "No bot is set up. Set TELEGRAM_BOT_TOKEN, or FEISHU_APP_ID and FEISHU_APP_SECRET, in "
            ".env (see .env.example). `phasegate demo` needs no bot."
        )
    if all(map(settings.problem_of, settings.accounts)):
        first = settings.accounts[0]
        raise UserError(f"{settings.source}: {first.bot}: {settings.problem_of(first)}")
    bots: dict[str, str] = {}
    for account in settings.accounts:
        if (
            account.problem is None
            and bots.setdefault(account.identity, account.bot) != account.bot
        ):
            raise UserError(
                f"{settings.source}: {bots[account.identity]} and {account.bot} are the same bot, "
                "and would split its messages. Remove one."
            )


def _gaps(settings: Settings) -> Iterator[str]:
    """The bot still starts: /id is how one finds the ids that are missing."""
    team = settings.team
    if not LOOPBACK.fullmatch(settings.http.host):
        yield f"The API is open on {settings.http.host} without TLS. Put a proxy in front of it."
    if not settings.tasks:
        yield "No tasks are watched. Set PHASEGATE_TASKS, or give a folder to `phasegate run`."
    for path in settings.tasks:
        if not os.access(path, os.R_OK):
            yield f"{path} is missing or closed to this user. It is watched once that changes."
    plans = Plans(settings.plans, settings.folders())
    for schedule in team.schedules:
        trouble = plans.read(Wish(schedule.plan, schedule.values), datetime.now(UTC))
        if isinstance(trouble, PlanTrouble):
            yield f'The scheduled plan "{schedule.plan}" will not start. {in_words(trouble)}'
    imported = settings.install.staff.bindings if settings.install else ()
    for binding in (each for each in team.router.bindings if each not in imported):
        match = binding.match
        names = [name for channel, name in team.accounts if channel == match.channel]
        if not names or match.account_id not in ("*", *names):
            yield (
                f'A binding of "{binding.agent_id}" never matches: there is no {match.channel} '
                f'account "{match.account_id}". Set its accountId to an account\'s name, or to "*".'
            )
    for channel in dict.fromkeys(channel for channel, _ in team.accounts):
        if not any(approver.id_on(channel) for approver in team.approvers):
            variable = f"{channel.upper()}_APPROVERS"
            yield f"Nobody may decide on {channel}. Send /id to the bot, and set {variable}."
