import click

from bot.cli.common import Duration
lazy from bot.callers.mcp import server


@click.command()
@click.option(
    "--wait",
    type=Duration(),
    default="25s",
    show_default=True,
    help="How long a tool waits before it says `pending`. Keep it under your client's timeout.",
)
def mcp(wait: float) -> None:
    """Serve MCP on standard I/O, with the tools ask, wait, status, notify and start."""
    server(wait).run()
