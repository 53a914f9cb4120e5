"""The command line. Each command imports what it needs when it runs, so that all start quickly."""

lazy import traceback

import click

from bot.cli.ask import ask
from bot.cli.audit import audit
from bot.cli.check import check
from bot.cli.demo import demo
from bot.cli.doctor import doctor
from bot.cli.exec import exec_
from bot.cli.group import group
from bot.cli.init import init
from bot.cli.lobster import lobster
from bot.cli.mcp import mcp
from bot.cli.notify import notify
from bot.cli.routes import routes
from bot.cli.run import run
from bot.cli.skill import skill
from bot.cli.start import start
from bot.cli.status import status
from bot.cli.wait import wait
from bot.errors import UserError
from cards.secrets import without_secrets
from cards.text import one_entry
lazy from bot.logs import redact


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except UserError as error:
            click.echo(one_entry(without_secrets(f"Error: {error}")), err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(130)  # click's own 1 would read as a skip
        except click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError:
            raise
        except Exception:  # and so would Python's
            click.echo(one_entry(redact(traceback.format_exc())), err=True)
            ctx.exit(2)


@click.group(
    cls=_Commands,
    commands=[
        demo,
        init,
        doctor,
        group,
        run,
        start,
        status,
        routes,
        check,
        audit,
        ask,
        wait,
        exec_,
        notify,
        lobster,
        mcp,
        skill,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="phasegate")
def main() -> None:
    """Approve the phases of long AI-agent tasks from Feishu and Telegram."""
