"""A real card, a tap and a typed 确认: the only proof that both come back."""

import secrets
import time
from contextlib import suppress

from bot.channels.channel import ChannelError
from bot.engine import Engine
from bot.setup.console import Console
from bot.setup.line import Line
from cards.card import Action, Button, Card, Section, Tone, Verb
from cards.request import Ending, Hearing
from cards.wording.setup import SetupVoice
from handlers.chat.reading import Verdict, read
from handlers.checkup.finding import Finding, failure, ok, warning
from handlers.events import ChatEvent, Message, Tap
from handlers.model.place import Place
from handlers.model.team import Team
from handlers.steps import Result, Toast

STEPS = ("tap", "word")


class _Trial:
    def __init__(self, voice: SetupVoice, team: Team, place: Place, hearing: Hearing) -> None:
        self.id = secrets.token_hex(8)
        self.passed: set[str] = set()
        self.stranger: str | None = None
        self._voice = voice
        self._team = team
        self._place = place
        self._hearing = hearing

    def claim(self, event: ChatEvent) -> list[Result] | None:
        if isinstance(event, Tap) and event.action and event.action.target == self.id:
            if self._count("tap", event):
                return [Toast(self._voice.say("trial.toast"), "success")]
            return [Toast(self._voice.say("answer.stranger"))]
        if isinstance(event, Message) and self._is_here(event) and _is_a_bare_yes(event.text):
            self._count("word", event)
            return []
        return None

    def card(self, over: bool = False) -> Card:
        say = self._voice.say
        steps = {"tap": "trial.card.tap", "word": f"trial.card.word.{self._hearing.name.lower()}"}
        to_do = "✗" if over else "○"
        lines = [
            f"{'✓' if step in self.passed else to_do} {say(key)}" for step, key in steps.items()
        ]
        button = Button(say("button.approve"), Action(Verb.APPROVE, self.id))
        buttons = () if over or "tap" in self.passed else (button,)
        state, tone = ("over", Tone.MUTED) if over else ("open", Tone.ASK)
        if len(self.passed) == len(steps):
            state, tone = "passed", Tone.GOOD
        section = Section(lines=tuple(lines), buttons=buttons, footnote=say("trial.card.harmless"))
        return Card(say(f"trial.card.{state}"), tone, (section,))

    def _count(self, step: str, event: Tap | Message) -> bool:
        sender = event.sender
        if sender.kind == "person" and self._team.approver(self._place.channel, sender.ids):
            self.passed.add(step)
            return True
        self.stranger = sender.ids[0] if sender.kind == "person" else self.stranger
        return False

    def _is_here(self, message: Message) -> bool:
        if self._place.is_person:
            return message.private and self._place.chat in message.sender.ids
        return message.place.chat == self._place.chat


async def why_not_now(engine: Engine, subject: str) -> Finding | None:
    """The ledger knows nothing of our card, and would give a 确认 meant for it to a real one."""
    waiting = await engine.ask(lambda ctx: ctx.state.open_requests(None, 1))
    return warning("trial.requests_open", subject) if waiting else None


async def run_trial(
    console: Console, line: Line, team: Team, place: Place, seconds: float
) -> list[Finding]:
    trial = _Trial(console.voice, team, place, await line.channel.hearing(place))
    line.claim = trial.claim
    sent = await line.channel.send(place, trial.card(), None, trial.id)
    console.say("trial.sent", place=place, span=console.voice.span(seconds))
    if place.channel == "feishu":  # it can be mended only while a connection is open
        console.say("trial.if_200340")

    async def redraw(over: bool) -> None:
        with suppress(ChannelError):
            await line.channel.edit(sent.landed, sent.message_id, trial.card(over))

    deadline = time.monotonic() + seconds
    try:
        if await line.until(lambda: trial.passed, seconds) and len(trial.passed) == 1:
            await redraw(over=False)
            await line.until(lambda: len(trial.passed) > 1, deadline - time.monotonic())
    finally:
        await redraw(over=True)
    if trial.stranger and not trial.passed:
        return [failure("trial.stranger", place, user=trial.stranger)]
    return [outcome(step, step in trial.passed, place, place.channel) for step in STEPS]


def outcome(step: str, passed: bool, subject: object, channel: str) -> Finding:
    return (
        ok(f"trial.{step}", subject) if passed else failure(f"trial.no_{step}.{channel}", subject)
    )


def _is_a_bare_yes(text: str) -> bool:
    meaning = read(text)
    return isinstance(meaning, Verdict) and meaning.ending is Ending.APPROVED and not meaning.code
