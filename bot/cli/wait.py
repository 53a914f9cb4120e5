import click

from bot.cli.common import end_with, json_option, timeout_option
lazy from bot.callers.client import Client


@click.command()
@click.argument("file")
@click.argument("phase")
@timeout_option
@json_option
def wait(file: str, phase: str, timeout: float, as_json: bool) -> None:
    """Wait until a phase of a task file may start.

    The answer comes from the ledger, whatever the file says. Prints the approver's comment. The
    exit status is 0 to start, 1 not to, and 3 for no answer yet.
    """
    end_with(Client().gate(file, phase, timeout), as_json)
