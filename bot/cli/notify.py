import click

from bot.cli.common import agent_option, text_or_input
lazy from bot.callers.client import Client


@click.command()
@click.argument("text")
@agent_option
def notify(text: str, agent: str | None) -> None:
    """Send a plain note through the running bot. - reads it from standard input."""
    Client().call("POST", "/v1/notes", {"text": text_or_input(text), "agentId": agent})
