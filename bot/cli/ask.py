from pathlib import Path

import click

from bot.cli.common import agent_option, end_with, json_option, text_or_input, timeout_option
lazy from bot.callers.asking import ask_and_wait
lazy from bot.callers.client import Client


@click.command()
@click.argument("text")
@agent_option
@click.option("--detail", default="", help="More for the card. - reads it from standard input.")
@click.option(
    "--option", "options", multiple=True, help="An answer to choose. Give it once for each."
)
@click.option(
    "--attach",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file to show. If it changes before the answer, the question is asked again.",
)
@timeout_option
@click.option("--key", help="A name by which a later call finds this ask again.")
@json_option
def ask(
    text: str,
    agent: str | None,
    detail: str,
    options: tuple[str, ...],
    files: tuple[Path, ...],
    timeout: float,
    key: str | None,
    as_json: bool,
) -> None:
    """Ask a person through the running bot, and wait.

    Prints the choice, if there are options, and the comment. The exit status is 0 for approved,
    1 for skipped and 3 for no answer. Silence never approves.
    """
    client = Client()
    question = {
        "title": text,
        "detail": text_or_input(detail),
        "agentId": agent,
        "options": options,
        "timeout": timeout,
    }
    shown = list(map(client.hand_in, files))
    while True:
        with client.key_for(question, shown) as own_key:
            answer = ask_and_wait(client, question | {"files": shown}, key or own_key)
        if answer["status"] != "approved" or shown == (shown := list(map(client.hand_in, files))):
            end_with(answer, as_json)
        click.echo("An attached file has changed since it was shown. Asking again.", err=True)
