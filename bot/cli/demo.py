from pathlib import Path
from typing import Literal

import click


@click.command()
@click.argument("team", required=False, type=click.Path(True, file_okay=False, path_type=Path))
@click.option(
    "--channel",
    type=click.Choice(["feishu", "telegram"]),
    default="feishu",
    show_default=True,
    help="The group that you sit in. Cards go to both.",
)
@click.option("--language", type=click.Choice(["zh", "en"]), default="zh", show_default=True)
def demo(team: Path | None, channel: str, language: Literal["zh", "en"]) -> None:
    """Try the real bot on simulated platforms, with no credentials.

    Reads chat lines from standard input, which may be piped. TEAM is a folder with a
    phasegate.json5, such as one of the examples: its first plan is run, with its real commands.
    """
    import asyncio

    from bot.demo.terminal import play

    asyncio.run(play(channel, language, team))
