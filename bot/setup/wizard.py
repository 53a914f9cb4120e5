"""`init`: from no settings to a card that was really answered."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from bot.channels.channel import ChannelError
from bot.engine import Engine, NotStored
from bot.errors import UserError
from bot.home import Home
from bot.ledger.ledger import Ledger
from bot.logs import keep_secret
from bot.settings.accounts import Account
from bot.settings.config import Config, read_config
from bot.settings.environment import read_environment
from bot.settings.load import Settings
from bot.settings.openclaw import Install, OpenClawSettings, find_install, usual_config
from bot.setup import scopes
from bot.setup.answers import Answers
from bot.setup.console import Console
from bot.setup.credentials import choose_account
from bot.setup.files import Change, SettingsFiles
from bot.setup.json5_edit import DoesNotFit, written
from bot.setup.keeping import change_for
from bot.setup.line import Line, keeping_the_ledger
from bot.setup.local import why_unusable
from bot.setup.pairing import chat_of, pair
from bot.setup.probe import probing
from bot.setup.refusals import refusal
from bot.setup.seating import approver_for, bindings_for, chosen_agent, role_of
from bot.setup.trial import run_trial, why_not_now
from bot.skill import skill_path
from cards.card import note
from cards.wording.setup import SetupVoice
from handlers.checkup.finding import Finding, any_failed, failure, ok, warning
from handlers.events import Message
from handlers.model.place import Place

# After any other fault the keys are saved: those from a QR code were never shown to anyone.
_NOT_WORTH_KEEPING = (
    *("feishu.rejected", "feishu.other_brand", "feishu.unreachable"),
    *("telegram.rejected", "telegram.unreachable", "rival.webhook"),
)


class Wizard:
    """Each step is saved as it ends, so that a second run goes on where the first one stopped."""

    def __init__(self, answers: Answers, files: SettingsFiles) -> None:
        self._answers = answers
        self._files = files
        self._settings = files.load()
        keep_secret(self._settings.secrets)
        asks = not (answers.defaults or answers.secret_stdin)
        self.console = Console(SetupVoice.of(self._settings.team.voice), asks=asks)

    def run(self) -> bool:
        """Whether all went well."""
        home = Home(self._files.home)
        config = self._written_config()
        self._choose_language(config)
        if home.is_occupied():
            raise self.console.error("init.bot_runs", home=home.folder)
        with home.occupied():  # so that no bot starts, and competes for the updates
            Ledger(home.ledger).close()  # or a failure leaves a blank file that cannot be read
            found = self._find_openclaw()
            basics = {"language": self.console.voice.language} | self._workplace(config, found)
            account, bot_name = self._add_bot(basics, found)
            agent, name = self._choose_agent(), self._choose_name()
            with keeping_the_ledger(self._settings) as engine:
                findings = asyncio.run(self._meet(engine, account, bot_name, agent, name))
        self.console.show(findings)
        return not any_failed(findings)

    def wants_the_skill(self) -> Path | None:
        """OpenClaw's folder, if the skill is to be installed there."""
        if (install := self._settings.install) is None:
            return None
        folder, given = install.path.parent, self._answers.skill
        if given is None and skill_path(folder).exists():
            return None
        if self.console.confirm("init.skill", given, self.console.has_a_person):
            return folder
        self.console.say("init.skill_later")
        return None

    def _written_config(self) -> Config:
        file = self._files.config
        return read_config(file, self._files.variables().values) if file.exists() else Config()

    def _choose_language(self, config: Config) -> None:
        voice, language = self.console.voice, self._answers.language
        if not (
            language or config.language or "PHASEGATE_LANGUAGE" in self._files.variables().values
        ):
            chosen = self.console.choose("init.language", ("zh", "en"), voice.language)
            language = "zh" if chosen == "zh" else "en"
        self.console.voice = replace(voice, language=language or voice.language)

    def _find_openclaw(self) -> Install | None:
        named, variables = self._answers.openclaw_config, self._files.variables().values
        if self._settings.install and not named:
            return self._settings.install
        path = (named or Path(usual_config(variables))).expanduser().absolute()
        if not (named or self._answers.openclaw or path.is_file()):
            return None
        try:
            return find_install(OpenClawSettings(config=str(path)), self._files.folder, variables)
        except UserError:
            if self._answers.openclaw is False:  # it was read only to see which bots are taken
                return None
            raise

    def _workplace(self, config: Config, found: Install | None) -> dict[str, Any]:
        """The `openclaw` and `tasks` settings."""
        console, answers, addition = self.console, self._answers, dict[str, Any]()
        wanted = True if answers.openclaw_config else answers.openclaw
        if (
            found
            and not config.openclaw
            and console.confirm("init.openclaw", wanted, True, file=found.path)
        ):
            addition["openclaw"] = {"config": str(found.path)}
        folders = list(answers.tasks)
        if not (folders or self._settings.tasks):
            linked = found if addition or config.openclaw else None
            usual = [each for each in linked.workspaces if each.is_dir()] if linked else []
            default = ", ".join(map(str, usual or [self._files.folder / "tasks"]))
            typed = console.ask("init.tasks", default).replace("，", ",").split(",")
            folders = [Path(each.strip()) for each in typed if each.strip()]
        folders = [each.expanduser().absolute() for each in folders]
        new = [str(each) for each in folders if each not in self._settings.tasks]
        return addition | ({"tasks": new} if new else {})

    def _add_bot(self, basics: dict[str, Any], found: Install | None) -> tuple[Account, str]:
        console = self.console
        self._tried(basics)  # before an app is created for nothing
        env = read_environment(self._files.variables())
        account = choose_account(console, self._answers, self._settings, env)
        if unusable := why_unusable(account, found):
            raise console.error_from(unusable)
        self._refuse_a_webhook(account)
        bot_name, findings = asyncio.run(self._probe(account))
        if wrong := next((each for each in findings if each.check in _NOT_WORTH_KEEPING), None):
            raise console.error_from(wrong)
        console.show(findings if bot_name else [])
        self._keep(basics, account)
        if bot_name is None:
            raise console.error_from(findings[0])
        self._refuse_a_webhook(account)  # the keys may have completed an account that has one
        return next(a for a in self._settings.accounts if a.identity == account.identity), bot_name

    def _refuse_a_webhook(self, account: Account) -> None:
        for known in self._settings.accounts:
            if known.identity == account.identity and known.webhook:
                raise self.console.error("init.webhook", bot=known.bot)

    def _keep(self, basics: dict[str, Any], account: Account) -> None:
        console = self.console
        self._save(Change(basics))
        for folder in (path for path in self._settings.tasks if path.suffix != ".json"):
            with suppress(OSError):  # the doctor says so
                folder.mkdir(parents=True, exist_ok=True)
        change = change_for(self._files, account)
        if change is None:
            raise console.error("init.no_room", file=self._files.config, channel=account.channel)
        for variable, file in self._files.overwritten_by(change).items():
            if not console.confirm(
                "init.replace", self._answers.replace, False, name=variable, file=file
            ):
                raise console.error("init.kept", name=variable, file=file)
        self._save(change)

    async def _probe(self, account: Account) -> tuple[str | None, list[Finding]]:
        """The account has no name of ours yet, so the findings go by its platform."""
        async with probing(account, self._settings.team) as probe:
            try:
                name, findings = await probe.name(), await probe.check_setup()
            except ChannelError as error:
                return None, [refusal(account, error, account.channel)]
        findings.insert(0, ok("account.works", account.channel, name=name))
        return name, [replace(each, subject=account.channel) for each in findings]

    def _choose_agent(self) -> str:
        team, console = self._settings.team, self.console
        agent = chosen_agent(console, team, self._answers.agent)
        if self._answers.agent or len(team.agents) == 1:
            return agent
        typed = console.ask("init.agent", agent, agents=console.voice.join(team.agents))
        return chosen_agent(console, team, typed)

    def _choose_name(self) -> str:
        names = self.console.voice.join([a.name for a in self._settings.team.approvers if a.name])
        key = "init.name.again" if names else "init.name"
        return self._answers.name or self.console.ask(key, names=names)

    async def _meet(
        self, engine: Engine, account: Account, bot_name: str, agent: str, name: str
    ) -> list[Finding]:
        console, seconds = self.console, self._answers.wait
        # A bot that never ran has no cards out, and would only answer stale chatter later.
        has_run = account.bot in await engine.ask(lambda ctx: ctx.state.links())
        async with probing(account, self._settings.team) as probe:
            line = Line(account, probe.channel, engine if has_run else None)
            try:
                async with line.open():
                    if account.channel == "feishu":
                        events, callbacks = ", ".join(scopes.EVENTS), ", ".join(scopes.CALLBACKS)
                        console.say("init.feishu_console", events=events, callbacks=callbacks)
                    message = await pair(console, line, bot_name, seconds)
                    if message is None:
                        return [
                            failure(f"pair.silence.{account.channel}", account.bot, bot=bot_name)
                        ]
                    place = await self._seat(line, message, agent, name)
                    if not self._answers.test:
                        return []
                    if obstacle := await why_not_now(engine, account.bot):
                        return [obstacle]
                    return await run_trial(console, line, self._settings.team, place, seconds)
            except ChannelError as error:
                return [refusal(account, error)]
            except NotStored as error:
                raise UserError(str(error)) from None

    async def _seat(self, line: Line, message: Message, agent: str, name: str) -> Place:
        place, team = chat_of(message), self._settings.team
        addition: dict[str, Any] = {
            "approvers": approver_for(team, place.channel, message.sender, name)
        }
        bindings = {"bindings": bindings_for(team, place, agent)}
        if role_of(self._tried(bindings).team, place) == agent:  # or an earlier one beats it
            addition = bindings | addition
        self._save(Change({key: value for key, value in addition.items() if value}))
        team = self._settings.team
        approver, role = team.approver(place.channel, message.sender.ids), role_of(team, place)
        paired = {"agent": role, "name": approver.key if approver else "?"}
        self.console.show([ok("pair.done", place, user=message.sender.ids[0], **paired)])
        if role != agent:
            self.console.show(
                [warning("pair.other_role", place, agent=role, file=self._files.config)]
            )
        card = note(self.console.voice.say("pair.note", **paired))
        await line.channel.send(place, card, message.message_id, uuid4().hex)
        return place

    def _tried(self, addition: dict[str, Any]) -> Settings:
        try:
            return self._files.load(Change(addition))
        except DoesNotFit:
            text = written(addition, indent="")
            raise self.console.error("init.by_hand", file=self._files.config, text=text) from None

    def _save(self, change: Change) -> None:
        if not change.variables:
            self._tried(change.config)
        for file in self._files.save(change):
            self.console.say("init.saved", file=file)
        self._settings = self._files.load()
