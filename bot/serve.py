"""The bot as a process: checks before the start, and a clean stop."""

import asyncio
import logging
import signal
from collections.abc import Iterator

from bot.app import running
from bot.clock import Clock
from bot.errors import UserError
from bot.logs import start_logging
from bot.settings.load import Settings

log = logging.getLogger(__name__)


async def serve(settings: Settings) -> None:
    _check_accounts(settings)
    start_logging()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with running(settings, Clock()):
        for warning in (*settings.warnings, *_gaps(settings)):
            log.warning("%s", warning)
        await stop.wait()
    log.info("Stopped")


def _check_accounts(settings: Settings) -> None:
    if not settings.accounts:
        raise UserError(
            "No bot is set up. Set TELEGRAM_BOT_TOKEN, or FEISHU_APP_ID and FEISHU_APP_SECRET, in "
            ".env (see .env.example). `phasegate demo` needs no bot."
            + "".join(f"\n{warning}" for warning in settings.warnings)
        )
    if all(account.problem for _, account in settings.accounts):
        name, account = settings.accounts[0]
        raise UserError(f"{settings.source}: {account.channel}:{name}: {account.problem}")
    names: dict[str, str] = {}
    for name, account in settings.accounts:
        if account.problem is None and names.setdefault(account.identity, name) != name:
            raise UserError(
                f"{settings.source}: the {account.channel} accounts {names[account.identity]} and "
                f"{name} are the same bot, and would split its messages. Remove one."
            )


def _gaps(settings: Settings) -> Iterator[str]:
    """The bot still starts: /id is how one finds the ids that are missing."""
    team = settings.team
    if not settings.tasks:
        yield "No tasks are watched. Set PHASEGATE_TASKS, or give a folder to `phasegate run`."
    for path in settings.tasks:
        if not path.exists():
            yield f"{path} does not exist. It is watched from when it does."
    for channel in dict.fromkeys(channel for channel, _ in team.accounts):
        if not any(approver.id_on(channel) for approver in team.approvers):
            variable = f"{channel.upper()}_APPROVERS"
            yield f"Nobody may decide on {channel}. Send /id to the bot, and set {variable}."
