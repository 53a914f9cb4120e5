"""What the commands share."""

import gc
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from cards.text import one_entry, printable_json
from handlers.model.duration import seconds_in
lazy from bot.callers.asking import exit_status, in_words
lazy from bot.logs import keep_secret
lazy from bot.settings.load import Settings, load_settings

_LONGEST_INPUT = 80_000  # bytes. A card shows only the first of them

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def current_settings() -> Settings:
    settings = load_settings(os.environ, Path.cwd())
    keep_secret(settings.secrets)
    for warning in settings.warnings:
        click.echo(one_entry(f"Warning: {warning}"), err=True)
    return settings


def print_json(value: object) -> None:
    click.echo(printable_json(value))


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        seconds = seconds_in(str(value)) or seconds_in(f"{value}s")
        if seconds is None:
            self.fail("write a span such as 90s, 30m, 2h or 1d.", param, ctx)
        return seconds


agent_option = click.option(
    "--agent", help="The agent whose chat is meant. Default: the default agent."
)
timeout_option = click.option(
    "--timeout",
    type=Duration(),
    default="1d",
    show_default=True,
    help="How long to wait for a person.",
)


def text_or_input(text: str) -> str:
    """`-` stands for standard input, of which no more is read than the bot would take."""
    if text != "-":
        return text
    return sys.stdin.buffer.read(_LONGEST_INPUT).decode("utf-8-sig", "replace")


def end_with(answer: dict[str, Any], as_json: bool) -> NoReturn:
    """The choice and the comment are for the script, and the rest for whoever reads along."""
    if as_json:
        print_json(answer)
    else:
        click.echo(in_words(answer), err=True)
        for line in filter(None, map(answer.get, ("choice", "comment"))):
            click.echo(line)
    gc.freeze()  # or the script waits for a last search for garbage
    raise SystemExit(exit_status(answer))
