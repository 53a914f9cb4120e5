"""A request's clock runs only while silence means something.

That is: its card is delivered, the bot is listening there, someone there may decide, the task
file can be read, and the phase's turn has come.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from handlers.destinations import has_an_approver, is_trusted
from handlers.model.post import Kind, Post
from handlers.model.request import Request
from handlers.model.run import trouble_mark
from handlers.state import Context
from handlers.steps import Alive, Review, Steps

HEARTBEAT = timedelta(seconds=5)
# No sign of life for this long means that the machine slept, or its clock was set.
LONGEST_BLINK = timedelta(seconds=60)


def answerable_cards(ctx: Context, request: Request) -> list[Post]:
    links = ctx.state.links()
    return [
        post
        for post in ctx.state.posts_of(request.id)
        if post.kind is Kind.CARD
        and post.delivered
        and (link := links.get(post.place.bot))
        and link.deaf_since is None
        and is_trusted(ctx, post)
        and has_an_approver(ctx, post.place, request.brief.agent)
    ]


def start_or_stop(ctx: Context, request: Request, at: datetime) -> Steps[Request]:
    at = min(at, ctx.now)  # it may have been noted before the clock was set back
    readable = ctx.state.recall(trouble_mark("unreadable", request.path)) is None
    should_count = readable and not request.brief.early and bool(answerable_cards(ctx, request))
    if should_count != (request.counting_since is not None):
        since = at if should_count else None
        request = replace(request, banked=request.waited(at), counting_since=since)
        yield request
    return request


def keep_time(ctx: Context) -> Steps[None]:
    """Leave a sign of life, and take any gap since the last one off every clock."""
    last = ctx.state.alive_at()
    if last is not None and abs(ctx.now - last) < HEARTBEAT / 2:
        return
    if last is not None and not last < ctx.now < last + LONGEST_BLINK:
        yield from discount(ctx, last)
    if last is not None and ctx.now < last:
        yield from _rewind(ctx, last - ctx.now)
    yield Alive(ctx.now)


def discount(ctx: Context, since: datetime) -> Steps[None]:
    """Nothing could be heard since then, and it takes dead connections a while to find out."""
    resume = ctx.now + LONGEST_BLINK
    for request in ctx.state.open_requests():
        if request.counting_since:
            yield replace(request, banked=request.waited(since), counting_since=resume)


def _rewind(ctx: Context, by: timedelta) -> Steps[None]:
    """Whatever waits for a time of day would wait that much longer."""
    for request in ctx.state.open_requests():
        ask = request.ask and replace(request.ask, expires_at=request.ask.expires_at - by)
        yield replace(request, ask=ask, retry_at=request.retry_at and request.retry_at - by)
    for run in ctx.state.runs(None, named="", limit=-1):
        if not run.ending:
            yield Review(run.path)
