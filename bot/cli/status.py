import click

from bot.cli.common import current_settings, json_option, print_json
lazy from bot.overview import overview


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the tasks, the open requests, and whether each bot is listening."""
    seen = overview(current_settings())
    if as_json:
        print_json(seen.as_json())
    else:
        click.echo(seen.as_text())
