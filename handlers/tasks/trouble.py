"""A task file that cannot be read or written."""

from cards.notices import file_trouble
from handlers.destinations import tell
from handlers.events import FileTrouble
from handlers.model.run import trouble_mark
from handlers.requests.clock import start_or_stop
from handlers.state import Context
from handlers.steps import Remember, Steps


def on_file_trouble(ctx: Context, event: FileTrouble) -> Steps[None]:
    """Each cause is told once. Mending one may bring another to light."""
    mark = trouble_mark(event.kind, event.path)
    if ctx.state.recall(mark) != event.cause:
        run = ctx.state.run_at(event.path)
        card = file_trouble(ctx.voice, event.kind, event.path, event.cause)
        yield from tell(ctx, run.agent if run else ctx.team.roster.default, None, card)
        yield Remember(mark, event.cause)
        yield from _set_clocks(ctx, event.path)


def forget_trouble(ctx: Context, path: str, kind: str) -> Steps[None]:
    if ctx.state.recall(trouble_mark(kind, path)) is not None:
        yield Remember(trouble_mark(kind, path), None)
        yield from _set_clocks(ctx, path)


def _set_clocks(ctx: Context, path: str) -> Steps[None]:
    run = ctx.state.run_at(path)
    for request in ctx.state.requests_of(run.id) if run else ():
        if request.is_open:
            yield from start_or_stop(ctx, request, ctx.now)
