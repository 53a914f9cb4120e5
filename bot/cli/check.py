from pathlib import Path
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
lazy from handlers.state import Context
lazy from handlers.tasks.forecast import forecast, pitfalls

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
    ledger.apply(ctx.team, seen, ctx.now)
    task, run = seen.task, ledger.run_at(seen.path)
    due = {request.phase_key: request for request in ledger.open_requests()}
    assert run is not None
    forecasts, warnings = forecast(ctx, seen, run), list(pitfalls(ctx, task))

    if as_json:
        phases = [
            {
                "key": each.key,
                "name": task.title_of(each.key),
                "status": task.phases[each.key].status,
                "agentId": each.agent,
                "critical": each.critical,
                "gate": each.gate.name.lower(),
                "asksNow": each.key in due,
                "silence": each.silence,
                "chats": list(map(str, each.places)),
                "approvers": each.approvers,
            }
            for each in forecasts
        ]
        about = {"taskId": task.task_id, "taskName": task.title, "driven": task.driven}
        print_json(about | {"phases": phases, "warnings": warnings})
        return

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
    click.echo(f"{task.title}: the file is valid.\n\n{table(header, rows)}")
    for warning in warnings:
        click.echo(f"Warning: {one_line(warning, 1000)}")
    if not settings.folders().expect(in_real_folder(seen.path)):
        click.echo(
            "\nThe tasks setting does not cover this file. Add its folder, or pass it to run."
        )
    for request in due.values():
        card = question_card(ctx.voice, request.question(ctx.now), Hearing.ALL)
        click.echo(f"\nAsked now:\n{render(card)}")
