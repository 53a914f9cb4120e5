from pathlib import Path
from typing import Any
lazy from dataclasses import replace
lazy from datetime import UTC, datetime

import click

from bot.cli.common import current_settings, json_option, print_json
from bot.errors import UserError
from cards.text import one_line
lazy from bot.ledger.ledger import Ledger
lazy from bot.taskfiles.documents import Unreadable
lazy from bot.taskfiles.folders import TASK_FILE, Folders, in_real_folder
lazy from bot.taskfiles.reader import NotATask, read_task
lazy from cards.question import question_card
lazy from cards.render.terminal import render, table
lazy from cards.request import Hearing
lazy from handlers.model.task import Task
lazy from handlers.state import Context
lazy from handlers.tasks.forecast import Forecast, forecast, pitfalls

_GATES = {"ASK": "asks", "AUTO": "goes ahead, on record", "NONE": None}
_SILENCE = {"approve": "goes ahead", "skip": "is skipped", "wait": "keeps waiting", None: None}


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def check(file: Path, as_json: bool) -> None:
    """Validate a task file, and show what would be asked, of whom and where.

    Changes nothing and sends nothing.
    """
    settings = current_settings()
    file = file / TASK_FILE if file.is_dir() else file
    try:
        seen = read_task(str(file.absolute()), Folders([*settings.tasks, file])).seen
    except (Unreadable, NotATask) as error:
        raise UserError(f"{file}: {error}") from None

    # The real rules, on a ledger that is thrown away.
    ctx = Context(ledger := Ledger(), settings.team, datetime.now(UTC))
    # Not as a copy of a plan: the rules pass over a completed one that they do not know.
    unplanned = seen.task.model_copy(update={"plan": ""})
    ledger.apply(ctx.team, replace(seen, task=unplanned), ctx.now)
    task, run = seen.task, ledger.run_at(seen.path)
    due = {request.phase_key: request for request in ledger.open_requests()}
    assert run is not None
    forecasts, warnings = forecast(ctx, seen, run), list(pitfalls(ctx, task))

    if as_json:
        phases = [_as_json(task, each, asks_now=each.key in due) for each in forecasts]
        about = {"taskId": task.task_id, "taskName": task.title, "driven": task.driven}
        print_json(about | {"phases": phases, "warnings": warnings})
        return

    click.echo(f"{task.title}: the file is valid.\n\n{_as_table(task, forecasts)}")
    for warning in warnings:
        click.echo(f"Warning: {one_line(warning, 1000)}")
    if not settings.folders().expect(in_real_folder(seen.path)):
        click.echo(
            "\nThe tasks setting does not cover this file. Add its folder, or pass it to run."
        )
    for request in due.values():
        card = question_card(ctx.voice, request.question(ctx.now), Hearing.ALL)
        click.echo(f"\nAsked now:\n{render(card)}")


def _as_json(task: Task, phase: Forecast, asks_now: bool) -> dict[str, Any]:
    return {
        "key": phase.key,
        "name": task.title_of(phase.key),
        "status": task.phases[phase.key].status,
        "agentId": phase.agent,
        "critical": phase.critical,
        "gate": phase.gate.name.lower(),
        "asksNow": asks_now,
        "silence": phase.silence,
        "chats": list(map(str, phase.places)),
        "approvers": phase.approvers,
    }


def _as_table(task: Task, forecasts: list[Forecast]) -> str:
    header = ("PHASE", "NAME", "STATUS", "AGENT", "GATE", "UNANSWERED", "APPROVERS", "CHATS")
    rows = (
        (
            *(each.key, task.title_of(each.key), task.phases[each.key].status, each.agent),
            "asks, critical" if each.silence and each.critical else _GATES[each.gate.name],
            _SILENCE[each.silence],
            each.silence and (", ".join(each.approvers) or "NOBODY"),
            each.silence and (", ".join(map(str, each.places)) or "NOWHERE"),
        )
        for each in forecasts
    )
    return table(header, rows)
