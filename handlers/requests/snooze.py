"""Later: no reminder for a while, and the deadline moves by as much."""

from dataclasses import replace
from datetime import timedelta

from cards.question import silence_line
from handlers.model.request import DAY, Request
from handlers.requests.deciding import log, tighten
from handlers.state import Context
from handlers.steps import Steps

USUAL_SECONDS = 3600
_SHORTEST, _LONGEST = 60, 7 * DAY


def snooze(ctx: Context, request: Request, seconds: float, by: str) -> Steps[str]:
    """Returns what to tell them. It counts from now, so a second tap adds next to nothing."""
    about = {"phase": request.brief.phase, "code": request.id}
    if not request.brief.can_wait:
        silence = silence_line(ctx.voice, request.question(ctx.now))
        return ctx.voice.say("answer.no_later", silence=silence, **about)
    seconds, waited = min(max(seconds, _SHORTEST), _LONGEST), request.waited(ctx.now)
    gained = max(0, waited + seconds - max(waited, request.snoozed_to))
    request = replace(request, snoozed_to=waited + seconds)
    yield request
    yield log(ctx, request, f"put off for {seconds:.0f} s by {by}")
    if not request.past_deadline:
        later = replace(request.rules, fall_back_after=request.rules.fall_back_after + gained)
        request = yield from tighten(ctx, request, later)
    silence = silence_line(ctx.voice, request.question(ctx.now))
    time = ctx.voice.time(ctx.now + timedelta(seconds=seconds))
    return ctx.voice.say("answer.later", time=time, silence=silence, **about)
