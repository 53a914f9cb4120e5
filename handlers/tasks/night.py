"""A task's night: the offer before it, and the summary after it."""

from collections import defaultdict
from dataclasses import replace

from cards.card import note
from cards.morning import NightReport, morning_card
from cards.request import Ending
from handlers.destinations import places_for
from handlers.model.place import Place
from handlers.model.post import Kind, Post
from handlers.model.run import EVENING, Night, Run
from handlers.state import Context
from handlers.steps import Say, Show, Steps
from handlers.tasks.gates import ask_ahead, critical_ahead
from handlers.tasks.reports import report
from handlers.tasks.sighting import Sighting


def follow_night(look: Sighting) -> Steps[Night | None]:
    """Returns the night that the run should remember."""
    now, known, night = look.ctx.now, look.run.night, look.policy.night
    if known and known.start <= now and (look.ended or known.end <= now):
        night = known  # its summary is still owed
    elif night is None or look.ended:
        return None
    elif known and known.start == night.start:
        night = replace(night, offered=known.offered)

    if not night.offered and night.start - EVENING <= now < night.start:
        night = replace(night, offered=True)
        if not night.awake and (ahead := critical_ahead(look)):
            voice = look.ctx.voice
            words = voice.say("night.offer", task=look.task.title, time=voice.time(night.start))
            yield from look.tell(look.run.agent, note(words))
            yield from ask_ahead(look, ahead)
    moments = (night.start - EVENING, night.start)
    look.wake_at.append(next((moment for moment in moments if moment > now), night.end))
    return night


def send_summaries(ctx: Context, runs: list[Run]) -> Steps[None]:
    """One card for each chat, however many of its tasks have had their night."""
    reports: defaultdict[Place, list[NightReport]] = defaultdict(list)
    for run in runs:
        night = _night_of(ctx, run)
        agents = (run.agent, *(question.brief.agent for question in night.task.questions))
        places = {p.room: p for agent in agents for p in places_for(ctx, agent, run.agent)}
        if night.task.questions or any(night.names.values()):
            for place in places.values():
                reports[place].append(night)
    for place, nights in reports.items():
        card = morning_card(ctx.voice, nights)
        if card.request_ids:
            name = f"morning {place} {ctx.now}"
            yield Post(name, Kind.LIST, place, card.request_ids, ctx.now, card)
            yield Show(place, name)
        else:
            yield Say(place, card)


def _night_of(ctx: Context, run: Run) -> NightReport:
    assert run.night is not None
    requests, since = ctx.state.requests_of(run.id), run.night.start
    decided = [(r.brief.phase, r.decision) for r in requests if r.decision]
    names = {
        "done": [t.name for t in run.tracks.values() if t.completed_at and t.completed_at >= since],
        "approved": [n for n, d in decided if d.at >= since and d.ending is Ending.AUTO_APPROVED],
        "skipped": [n for n, d in decided if d.at >= since and d.ending is Ending.AUTO_SKIPPED],
    }
    return NightReport(report(run, requests, ctx.now), names)
