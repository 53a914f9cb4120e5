lazy from datetime import datetime

import click

from bot.cli.common import current_settings, json_option, print_json
from bot.errors import UserError
lazy from bot.home import Home
lazy from bot.plans import Plans
lazy from handlers.model.plan import Wish


@click.command()
@click.argument("plan")
@click.argument("values", nargs=-1, metavar="[NAME=VALUE]...")
@json_option
def start(plan: str, values: tuple[str, ...], as_json: bool) -> None:
    """Start a driven copy of a plan or a Lobster workflow, and print the path of its task file.

    Its gates ask as any others do. If the bot is not running, the task waits for it.
    """
    pairs = [value.partition("=") for value in values]
    if bare := [name for name, sign, _ in pairs if not sign]:
        raise UserError(f"{bare[0]}: write each value as name=value, in quotes if it has spaces.")
    settings = current_settings()
    plans, zone = Plans(settings.plans, settings.folders()), settings.team.voice.zone
    read = plans.start(Wish(plan, {name: value for name, _, value in pairs}), datetime.now(zone))
    running = Home(settings.home).is_occupied()
    if as_json:
        print_json({"taskId": read.task.task_id, "path": read.copy.path, "running": running})
    else:
        click.echo(read.copy.path)
    if not running:
        click.echo("The bot is not running. The task begins with `phasegate run`.", err=True)
