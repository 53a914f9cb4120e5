"""What the commands share."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from bot.settings.load import Settings

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def current_settings() -> "Settings":
    from bot.settings.load import load_settings

    settings = load_settings(os.environ, Path.cwd())
    for warning in settings.warnings:
        click.echo(f"Warning: {warning}", err=True)
    return settings


def print_json(value: object) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, indent=2))
