"""The test card while the bot runs: two asks, which it handles as any others."""

from collections.abc import Iterator
from contextlib import suppress

from bot.callers.client import Client, Json
from bot.errors import UserError
from bot.setup.console import Console
from bot.setup.trial import STEPS, outcome
from handlers.checkup.finding import Finding, failure
from handlers.model.team import Team


def run_trial_by_api(
    console: Console, team: Team, agent: str | None, seconds: float
) -> Iterator[Finding]:
    agent, say = agent or team.roster.default, console.voice.say
    seated = [seat.place.channel for seat in team.seats if seat.agent == agent]
    channels = dict.fromkeys(seated or (channel for channel, _ in team.accounts))
    for step in STEPS:
        console.say(f"trial.asking.{step}", span=console.voice.span(seconds))
        question = {
            "title": say(f"trial.ask.{step}"),
            "detail": say("trial.card.harmless"),
            # A typed 确认 chooses no option, so it cannot pass for the tap.
            "options": [say("trial.ask.button")] if step == "tap" else None,
            "agentId": agent,
            "timeout": seconds,
        }
        try:
            answer = _ask(question, seconds)
        except UserError as error:
            yield failure("trial.not_asked", "phasegate", cause=error)
            return
        via = answer.get("via")  # a skip has come the same way, and proves as much
        for channel in [via] if via else channels:
            yield outcome(step, bool(via), channel, channel)


def _ask(question: Json, seconds: float) -> Json:
    client = Client()
    asked = client.call("POST", "/v1/asks", question)
    try:
        return client.answer_to(asked["id"], seconds)
    finally:
        with suppress(UserError):  # a decision that came first stands
            client.call("DELETE", f"/v1/asks/{asked['id']}")
