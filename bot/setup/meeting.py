"""The last step of `init`: a chat and a person are paired, and try a card."""

from typing import Any
from uuid import uuid4

from bot.channels.channel import ChannelError
from bot.engine import Engine, NotStored
from bot.errors import UserError
from bot.settings.accounts import Account
from bot.setup import scopes
from bot.setup.answers import Answers
from bot.setup.editor import Editor
from bot.setup.files import Change
from bot.setup.line import Line
from bot.setup.pairing import chat_of, pair
from bot.setup.probe import probing
from bot.setup.refusals import refusal
from bot.setup.seating import approver_for, bindings_for, chosen_agent, role_of
from bot.setup.trial import run_trial, why_not_now
from cards.card import note
from handlers.checkup.finding import Finding, failure, ok, warning
from handlers.events import Message
from handlers.model.place import Place


class Meeting:
    def __init__(self, editor: Editor, answers: Answers, account: Account, bot_name: str) -> None:
        """Asks its questions now: once the line is open, nothing may wait for the keyboard."""
        self._editor = editor
        self._console = editor.console
        self._answers = answers
        self._account = account
        self._bot_name = bot_name
        self._agent = self._choose_agent()
        self._name = self._choose_name()

    async def hold(self, engine: Engine) -> list[Finding]:
        account = self._account
        # A bot that never ran has no cards out, and would only answer stale chatter later.
        has_run = account.bot in await engine.ask(lambda ctx: ctx.state.links())
        async with probing(account, self._editor.settings.team) as probe:
            line = Line(account, probe.channel, engine if has_run else None)
            try:
                async with line.open():
                    return await self._pair_and_try(line, engine)
            except ChannelError as error:
                return [refusal(account, error)]
            except NotStored as error:
                raise UserError(str(error)) from None

    def _choose_agent(self) -> str:
        team, console = self._editor.settings.team, self._console
        agent = chosen_agent(console, team, self._answers.agent)
        if self._answers.agent or len(team.agents) == 1:
            return agent
        typed = console.ask("init.agent", agent, agents=console.voice.join(team.agents))
        return chosen_agent(console, team, typed)

    def _choose_name(self) -> str:
        approvers = self._editor.settings.team.approvers
        names = self._console.voice.join([each.name for each in approvers if each.name])
        key = "init.name.again" if names else "init.name"
        return self._answers.name or self._console.ask(key, names=names)

    async def _pair_and_try(self, line: Line, engine: Engine) -> list[Finding]:
        console, account, seconds = self._console, self._account, self._answers.wait
        if account.channel == "feishu":
            events, callbacks = ", ".join(scopes.EVENTS), ", ".join(scopes.CALLBACKS)
            console.say("init.feishu_console", events=events, callbacks=callbacks)
        message = await pair(console, line, self._bot_name, seconds)
        if message is None:
            return [failure(f"pair.silence.{account.channel}", account.bot, bot=self._bot_name)]
        place = await self._seat(line, message)
        if not self._answers.test:
            return []
        if obstacle := await why_not_now(engine, account.bot):
            return [obstacle]
        return await run_trial(console, line, self._editor.settings.team, place, seconds)

    async def _seat(self, line: Line, message: Message) -> Place:
        editor, console, agent = self._editor, self._console, self._agent
        place, team = chat_of(message), editor.settings.team
        addition: dict[str, Any] = {
            "approvers": approver_for(team, place.channel, message.sender, self._name)
        }
        bindings = {"bindings": bindings_for(team, place, agent)}
        if role_of(editor.tried(bindings).team, place) == agent:  # or an earlier one beats it
            addition = bindings | addition
        editor.save(Change({key: value for key, value in addition.items() if value}))

        team = editor.settings.team
        approver, role = team.approver(place.channel, message.sender.ids), role_of(team, place)
        paired = {"agent": role, "name": approver.key if approver else "?"}
        console.show([ok("pair.done", place, user=message.sender.ids[0], **paired)])
        if role != agent:
            console.show([warning("pair.other_role", place, agent=role, file=editor.files.config)])
        card = note(console.voice.say("pair.note", **paired))
        await line.channel.send(place, card, message.message_id, uuid4().hex)
        return place
