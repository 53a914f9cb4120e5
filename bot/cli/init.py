from pathlib import Path
from typing import Any
lazy import os

import click

from bot.cli.common import Duration
from bot.cli.skill import skill
lazy from bot.setup.answers import Answers
lazy from bot.setup.files import SettingsFiles
lazy from bot.setup.wizard import Wizard

_PATH = click.Path(path_type=Path)


@click.command()
@click.option("--language", type=click.Choice(["zh", "en"]), help="For these questions, and cards.")
@click.option("--platform", type=click.Choice(["feishu", "telegram"]))
@click.option(
    "--qr/--paste", default=None, help="Feishu: create the app by QR code, or give its keys."
)
@click.option("--app-id", help="Feishu: the app. With --qr, it gains the scopes that it lacks.")
@click.option("--app-secret", help="Feishu. Safer: FEISHU_APP_SECRET, or --secret-stdin.")
@click.option("--domain", help="Feishu: feishu, lark, or a base URL.")
@click.option("--token", help="Telegram. Safer: TELEGRAM_BOT_TOKEN, or --secret-stdin.")
@click.option("--api-root", help="Telegram: the base URL.")
@click.option("--proxy", help="Telegram: http://HOST:PORT or socks5://HOST:PORT.")
@click.option(
    "--secret-stdin",
    is_flag=True,
    help="Read the secret or token from standard input, and ask nothing.",
)
@click.option(
    "--reuse/--new-bot", default=None, help="Use the bot that is set already, or add one."
)
@click.option("--replace/--keep", default=None, help="Whether a variable in .env may be changed.")
@click.option("--openclaw/--no-openclaw", default=None, help="Use the OpenClaw that is found.")
@click.option("--openclaw-config", type=_PATH, help="Its openclaw.json, if that is elsewhere.")
@click.option("--tasks", type=_PATH, multiple=True, help="A folder of task files. Repeatable.")
@click.option("--agent", help="Whose chat this is. Default: the default agent's.")
@click.option("--name", help="Your name as an approver.")
@click.option("--test/--no-test", default=True, help="End with a test card.")
@click.option("--skill/--no-skill", default=None, help="Install the skill in OpenClaw.")
@click.option("--here", is_flag=True, help="Put new settings in this folder, and not in the home.")
@click.option("--defaults", is_flag=True, help="Ask nothing: take each question's default.")
@click.option(
    "--wait",
    type=Duration(),
    default="10m",
    show_default=True,
    help="For the scan, for the code, and for the test.",
)
@click.pass_context
def init(ctx: click.Context, /, **given: Any) -> None:
    """Set up a bot, pair a chat with it, and try a real card.

    Run it again to add the other platform or another chat. The exit status is 1 if the pairing
    or the test fails.
    """
    answers = Answers(**given)
    wizard = Wizard(answers, SettingsFiles(os.environ, Path.cwd(), answers.here))
    if not wizard.run():
        wizard.console.say("init.unfinished")
        raise SystemExit(1)
    if folder := wizard.wants_the_skill():
        ctx.invoke(skill, folder=folder, heartbeat=None if wizard.console.has_a_person else False)
    wizard.console.say("init.done")
