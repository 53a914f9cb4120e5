from pathlib import Path
lazy import json
lazy import signal

import click

from bot.cli.common import agent_option, current_settings, print_json, timeout_option
lazy from bot.callers.asking import exit_status, in_words
lazy from bot.callers.client import Client, digest
lazy from bot.callers.lobster import Workflow


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--args-json", default="{}", help="The workflow's arguments, as a JSON object.")
@agent_option
@timeout_option
@click.option("--checkpoint", type=click.Path(path_type=Path), hidden=True)
def lobster(
    file: Path, args_json: str, agent: str | None, timeout: float, checkpoint: Path | None
) -> None:
    """Run a Lobster workflow, with each approval as a card, and print its last envelope.

    The exit status is 0 if it ran to its end, 1 if it was skipped, and 3 with no answer.
    """
    if checkpoint:  # it is a phase, and nobody comes back to one that was stopped
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    client, settings = Client(), current_settings()
    asking = {"agentId": agent, "timeout": timeout, "kind": "workflow"}
    with client.key_for(digest(file.read_bytes().hex()), args_json, asking) as key:
        workflow = Workflow(client, file, key, asking, settings.child_environment)
        envelope, answer = workflow.run(args_json)
    print_json(envelope)
    if status := exit_status(answer):
        click.echo(in_words(answer), err=True)
    if checkpoint and status != 3:  # a skip is an answer, and no failure to retry
        result = {
            "message": in_words(answer),
            "status": envelope["status"],
            "output": envelope["output"],
        }
        ending = "skipped" if status else "completed"
        checkpoint.write_text(json.dumps({"status": ending, "result": result}))
        return
    raise SystemExit(status)
