"""The second step of `init`: a bot whose keys the platform takes, saved in the settings."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bot.channels.channel import ChannelError
from bot.settings.accounts import Account
from bot.settings.environment import read_environment
from bot.settings.openclaw import Install
from bot.setup.answers import Answers
from bot.setup.credentials import choose_account
from bot.setup.editor import Editor
from bot.setup.files import Change
from bot.setup.keeping import change_for
from bot.setup.local import why_unusable
from bot.setup.probe import probing
from bot.setup.refusals import refusal
from handlers.checkup.finding import Finding, ok
from handlers.model.team import Team

# After any other fault the keys are saved: those from a QR code were never shown to anyone.
_NOT_WORTH_KEEPING = (
    *("feishu.rejected", "feishu.other_brand", "feishu.unreachable"),
    *("telegram.rejected", "telegram.unreachable", "rival.webhook"),
)


def enrol_bot(
    editor: Editor, answers: Answers, basics: dict[str, Any], openclaw: Install | None
) -> tuple[Account, str]:
    """Its account, and its name on the platform. `basics` are saved with it, or not at all."""
    console = editor.console
    editor.tried(basics)  # before an app is created for nothing
    env = read_environment(editor.files.variables())
    account = choose_account(console, answers, editor.settings, env)
    if unusable := why_unusable(account, openclaw):
        raise console.error_from(unusable)
    _refuse_a_webhook(editor, account)
    bot_name, findings = asyncio.run(_probe(account, editor.settings.team))
    if wrong := next((each for each in findings if each.check in _NOT_WORTH_KEEPING), None):
        raise console.error_from(wrong)
    console.show(findings if bot_name else [])
    _keep_basics(editor, basics)
    _keep_keys(editor, account, answers.replace)
    if bot_name is None:
        raise console.error_from(findings[0])
    _refuse_a_webhook(editor, account)  # the keys may have completed an account that has one
    return next(a for a in editor.settings.accounts if a.identity == account.identity), bot_name


def _refuse_a_webhook(editor: Editor, account: Account) -> None:
    for known in editor.settings.accounts:
        if known.identity == account.identity and known.webhook:
            raise editor.console.error("init.webhook", bot=known.bot)


async def _probe(account: Account, team: Team) -> tuple[str | None, list[Finding]]:
    """The account has no name of ours yet, so the findings go by its platform."""
    async with probing(account, team) as probe:
        try:
            name, findings = await probe.name(), await probe.check_setup()
        except ChannelError as error:
            return None, [refusal(account, error, account.channel)]
    findings.insert(0, ok("account.works", account.channel, name=name))
    return name, [replace(each, subject=account.channel) for each in findings]


def _keep_basics(editor: Editor, basics: dict[str, Any]) -> None:
    editor.save(Change(basics))
    for folder in (path for path in editor.settings.tasks if path.suffix != ".json"):
        with suppress(OSError):  # the doctor says so
            folder.mkdir(parents=True, exist_ok=True)


def _keep_keys(editor: Editor, account: Account, may_replace: bool | None) -> None:
    console, files = editor.console, editor.files
    change = change_for(files, account)
    if change is None:
        raise console.error("init.no_room", file=files.config, channel=account.channel)
    for variable, file in files.overwritten_by(change).items():
        if not console.confirm("init.replace", may_replace, False, name=variable, file=file):
            raise console.error("init.kept", name=variable, file=file)
    editor.save(change)
