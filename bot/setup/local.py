"""The checks that need no network: the settings, and the files that they name."""

import os
import socket
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from bot.channels.endpoint import cause_of
from bot.plans import Plans
from bot.settings.accounts import Account, Webhook
from bot.settings.fields import LOOPBACK
from bot.settings.load import Settings
from bot.settings.openclaw import Install
from bot.skill import (
    NAME,
    SKILL,
    heedless_heartbeats,
    heedless_skills,
    lists_without_it,
    skill_path,
)
from handlers.checkup.agents import check_agents
from handlers.checkup.finding import Finding, failure, ok, warning
from handlers.checkup.team import check_team
from handlers.events import PlanTrouble
from handlers.model.plan import Wish
from handlers.model.untyped import at


def check_settings(settings: Settings) -> Iterator[Finding]:
    """None of these stops the bot from starting."""
    install = settings.install
    if not LOOPBACK.fullmatch(settings.http.host):
        yield warning("http.open", "http.host", host=settings.http.host)
    yield from _task_folders(settings)
    yield from _schedules(settings)
    yield from check_team(settings.team, install.staff.bindings if install else ())
    # Our own file holds agents in OpenClaw's shape, so it is read as one of its configs.
    own = Install(Path(settings.source), {}) if os.path.isfile(settings.source) else None
    for each in filter(None, (own, install)):
        yield from check_agents(str(each.path), each.agents, at(each.document, "tools"))
    if install:
        try:
            yield from _teaching(install)
        except OSError as error:
            yield warning("skill.unreadable", error.filename, cause=error.strerror)


def check_port(bot: str, webhook: Webhook) -> Finding:
    """Only while the bot is stopped, or the port is its own."""
    host, port = webhook.host, webhook.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        return failure("webhook.no_port", bot, address=f"{host}:{port}", cause=cause_of(error))
    return ok("webhook.port", bot, address=f"{host}:{port}")


def why_unusable(account: Account, install: Install | None) -> Finding | None:
    """A reason not to connect this bot at all."""
    if account.problem:
        return failure("account.incomplete", account.bot, problem=account.problem)
    if install is None:
        return None
    key = install.key_of_bot(account.identity)
    return failure("rival.openclaw", account.bot, key=key, file=install.path) if key else None


def _task_folders(settings: Settings) -> Iterator[Finding]:
    if not settings.tasks:
        yield warning("tasks.none", "tasks")
    for path in settings.tasks:
        if not os.access(path, os.R_OK):
            yield failure("tasks.missing", path)
        elif not os.access(path if path.is_dir() else path.parent, os.W_OK):
            yield failure("tasks.read_only", path)
        else:
            yield ok("tasks.watched", path)


def _schedules(settings: Settings) -> Iterator[Finding]:
    plans = Plans(settings.plans, settings.folders())
    for schedule in settings.team.schedules:
        trouble = plans.read(Wish(schedule.plan, schedule.values), datetime.now(UTC))
        if isinstance(trouble, PlanTrouble):
            why = settings.team.voice.say(f"plan.{trouble.kind}", about=trouble.about)
            yield failure("schedule.broken", "schedules", plan=schedule.plan, why=why)


def _teaching(install: Install) -> Iterator[Finding]:
    """In gate mode, an agent waits only because it was told to."""
    homes = [install.path.parent, *install.workspaces]
    ours = [path for home in homes if (path := skill_path(home)).is_file()]
    if not ours:
        yield warning("skill.missing", skill_path(install.path.parent))
    for path in ours:
        current = path.read_bytes() == SKILL.read_bytes()
        yield ok("skill.installed", path) if current else warning("skill.differs", path)
    for key in lists_without_it(install):
        yield warning("skill.filtered", install.path, key=key, name=NAME)
    for path in heedless_skills(homes):
        yield warning("skill.heedless", path)
    for path in heedless_heartbeats(install):
        yield failure("heartbeat.heedless", path)
