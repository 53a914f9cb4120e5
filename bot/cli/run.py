import gc
import os
import signal
from pathlib import Path
lazy from dataclasses import replace

import click

lazy from bot.serve import serve
lazy from bot.settings.load import Settings, load_settings


@click.command()
@click.argument("tasks", nargs=-1, type=click.Path(path_type=Path))
@click.option("--log-json", is_flag=True, help="Log one JSON object a line.")
def run(tasks: tuple[Path, ...], log_json: bool) -> None:
    """Run the bot. SIGHUP applies changed settings, and SIGTERM stops it.

    TASKS are task files, or folders to search for task-progress.json, besides those already set.
    """
    # Ahead of the slow, lazy imports. Nothing is missed: the settings are read after them.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    gc.disable()  # until the bot has started: imports make nothing to collect
    folder = Path.cwd()

    def read_settings() -> Settings:
        settings = load_settings(os.environ, folder)
        return replace(settings, tasks=[*settings.tasks, *tasks])

    serve(read_settings, log_json)
