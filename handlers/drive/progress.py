"""A driven task's one card, edited in place."""

from dataclasses import replace
from datetime import datetime, timedelta

from cards.lists import progress_card
from handlers.destinations import places_for
from handlers.model.post import Kind, Post
from handlers.model.request import Request
from handlers.model.run import Run
from handlers.model.work import Work, round_elapsed
from handlers.state import Context
from handlers.steps import PROGRESS, Show, Steps
from handlers.tasks.reports import report


def show_progress(ctx: Context, run: Run, requests: list[Request]) -> Steps[None]:
    if not run.driven:
        return
    card = progress_card(ctx.voice, report(run, requests, ctx.now), run.values)
    for place in places_for(ctx, run.agent, run.agent):
        post = ctx.state.post(name := f"{run.id} {place}")
        if post is None and not run.ending:
            yield Post(name, Kind.PROGRESS, place, (), ctx.now, card, run_id=run.id)
            yield Show(place, name, PROGRESS)
        elif post and post.card != card:
            yield replace(post, card=card)
            if not post.is_behind:  # or else an edit is on its way, and will take this along
                yield Show(place, name, PROGRESS)


def next_look(work: Work, now: datetime) -> datetime:
    """When the elapsed time on the card is next out of date."""
    assert work.began is not None
    elapsed, step = round_elapsed((now - work.began).total_seconds())
    return work.began + timedelta(seconds=elapsed + step)
