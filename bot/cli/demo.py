from pathlib import Path
lazy import asyncio

import click

lazy from bot.demo.terminal import play
lazy from bot.demo.web.launch import launch
lazy from cards.wording import Language


@click.command()
@click.argument("team", required=False, type=click.Path(True, file_okay=False, path_type=Path))
@click.option(
    "--channel",
    type=click.Choice(["feishu", "telegram"]),
    default="feishu",
    show_default=True,
    help="The group that you sit in, or with --web start in. Cards go to both.",
)
@click.option("--language", type=click.Choice(["zh", "en"]), default="zh", show_default=True)
@click.option("--web", is_flag=True, help="Show both groups in a browser, until Ctrl-C.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="With --web: the port on 127.0.0.1.  [default: a free one]",
)
@click.option("--no-open", is_flag=True, help="With --web: only print the address.")
def demo(
    team: Path | None,
    channel: str,
    language: Language,
    web: bool,
    port: int | None,
    no_open: bool,
) -> None:
    """Try the real bot on simulated platforms, with no credentials.

    Reads chat lines from standard input, which may be piped. TEAM is a folder with a
    phasegate.json5, such as one of the examples: its first plan is run, with its real commands.
    """
    if web:
        asyncio.run(launch(channel, language, team, port or 0, open_browser=not no_open))
    elif port is not None or no_open:
        raise click.UsageError("--port and --no-open are for the browser demo. Add --web.")
    else:
        asyncio.run(play(channel, language, team))
