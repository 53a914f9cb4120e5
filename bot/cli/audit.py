import csv
import sys

import click

from bot.cli.common import current_settings, json_option, print_json
from cards.text import one_line
lazy from bot.home import Home
lazy from cards.render.terminal import table
lazy from handlers.model.request import Request
lazy from handlers.tasks.mirror import confirmation

_COLUMNS = (
    *("id", "status", "requestedAt", "decidedAt", "decidedBy", "via", "comment", "userId"),
    *("taskId", "phase", "phaseName", "agentId", "voided", "path"),
)
_IN_TABLE = (
    *("decidedAt", "id", "status", "decidedBy", "via"),
    *("taskId", "phaseName", "comment", "voided"),
)


@click.command()
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def audit(as_json: bool, as_csv: bool) -> None:
    """List every decision, oldest first."""
    rows = map(_row, Home(current_settings().home).read_ledger().audit_trail())
    if as_json:
        print_json(list(rows))
    elif as_csv:
        sheet = csv.writer(sys.stdout)
        sheet.writerow(_COLUMNS)
        sheet.writerows([_as_text(row[column]) for column in _COLUMNS] for row in rows)
    else:
        lines = [[row[column] for column in _IN_TABLE] for row in rows]
        click.echo(table(_IN_TABLE, lines) if lines else "No decisions yet.")


def _row(request: Request) -> dict[str, str | None]:
    return confirmation(request) | {
        "userId": request.decision.user_id if request.decision else None,
        "taskId": request.task_id,
        "phase": request.phase_key,
        "phaseName": request.brief.phase,
        "agentId": request.brief.agent,
        "voided": request.withdrawal.ending if request.withdrawal else None,
        "path": request.path,
    }


def _as_text(cell: str | None) -> str:
    """A spreadsheet would run a cell that starts like a formula, also in full-width signs."""
    text = one_line(cell or "", 4096)
    return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text
