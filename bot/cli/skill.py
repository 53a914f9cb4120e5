from pathlib import Path
lazy import json
lazy import os
lazy import sys

import click

from bot.cli.common import current_settings
from bot.errors import UserError
lazy from bot.settings.openclaw import Install, usual_config
lazy from bot.skill import HEARTBEAT, NAME, SKILL, heedless_heartbeats, lists_without_it, skill_path


@click.command()
@click.option(
    "--dir",
    "folder",
    type=click.Path(path_type=Path),
    help="The folder of openclaw.json, or a workspace.",
)
@click.option(
    "--heartbeat/--no-heartbeat",
    default=None,
    help="Add the lines to older heartbeats. Default: ask.",
)
@click.option("--force", is_flag=True, help="Replace a SKILL.md that differs.")
def skill(folder: Path | None, heartbeat: bool | None, force: bool) -> None:
    """Teach OpenClaw's agents to write task files and to wait at the gate."""
    install = current_settings().install
    config = install.path if install else Path(usual_config(os.environ)).expanduser()
    if folder and (folder / "openclaw.json").exists():
        install, config = None, folder / "openclaw.json"
    if not (folder or config.exists()):
        raise UserError(f"There is no {config}. Name OpenClaw's folder with --dir.")
    install = install or (Install(config, os.environ) if config.exists() else None)

    target, lines = skill_path(folder or config.parent), HEARTBEAT.read_bytes()
    try:
        if target.exists() and target.read_bytes() != SKILL.read_bytes() and not force:
            raise UserError(f"{target} differs from this version's. Replace it with --force.")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(SKILL.read_bytes())
        click.echo(f"Installed {target}")

        for key, names in lists_without_it(install).items() if install else ():
            wanted = json.dumps([*names, NAME], ensure_ascii=False)
            click.echo(f"In {config}, set {key} to {wanted}")

        click.echo(f"\nA heartbeat that advances tasks needs these lines:\n\n{lines.decode()}")
        for file in heedless_heartbeats(install) if install else ():
            asking = heartbeat is None and sys.stdin.isatty()
            if heartbeat or (asking and click.confirm(f"Put them at the top of {file}?", True)):
                file.write_bytes(lines + b"\n" + file.read_bytes())
                click.echo(f"Added them to {file}")
            else:
                click.echo(f"{file} starts phases by itself. Add them with --heartbeat.")
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}") from None
    click.echo(
        "If your heartbeat's checklist is in its scratch: openclaw cron scratch JOB_ID --help"
    )
