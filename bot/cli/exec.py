lazy import os
lazy import shlex
lazy import shutil

import click

from bot.cli.common import agent_option, current_settings, timeout_option
from bot.errors import UserError
lazy from bot.callers.asking import ask_and_wait, exit_status, in_words
lazy from bot.callers.client import Client
lazy from bot.callers.command import run_in_view
lazy from bot.logs import redact


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option("--title", help="Why it should run. Default: the command itself.")
@agent_option
@timeout_option
def exec_(command: tuple[str, ...], title: str | None, agent: str | None, timeout: float) -> None:
    """Ask, then run a command, and put its exit status and last lines on the card.

    No shell reads it. The exit status is the command's, or 1 if skipped, or 3 with no answer.
    """
    if shutil.which(command[0]) is None:
        raise UserError(f"{command[0]}: there is no such program, or it is not executable.")
    client, settings = Client(), current_settings()
    line = shlex.join(map(redact, command))
    question = {
        "title": (title or line)[:500],
        "detail": f"{os.getcwd()}\n$ {line}",
        "agentId": agent,
        "timeout": timeout,
        "kind": "command",
    }
    with client.key_for(question, command) as key:
        answer = ask_and_wait(client, question, key)
    click.echo(in_words(answer), err=True)
    if status := exit_status(answer):
        raise SystemExit(status)
    status, output = run_in_view(command, settings.child_environment)
    try:
        result = {"exitStatus": status, "output": redact(output)}
        client.call("POST", f"/v1/asks/{answer['id']}/result", result)
    except UserError as error:
        click.echo(f"Warning: the card does not show how it ended. {error}", err=True)
    raise SystemExit(status)
