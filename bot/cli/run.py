from pathlib import Path

import click

from bot.cli.common import current_settings


@click.command()
@click.argument("tasks", nargs=-1, type=click.Path(path_type=Path))
def run(tasks: tuple[Path, ...]) -> None:
    """Run the bot.

    TASKS are task files, or folders to search for task-progress.json, besides those already set.
    """
    import asyncio
    from dataclasses import replace

    from bot.serve import serve

    settings = current_settings()
    asyncio.run(serve(replace(settings, tasks=[*settings.tasks, *tasks])))
