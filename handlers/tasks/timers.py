"""Runs for which time alone has brought something new."""

from dataclasses import replace

from handlers.state import Context
from handlers.steps import Review, Steps
from handlers.tasks.night import send_summaries

_AT_ONCE = 200  # the rest are still due at the next tick, and taps get in between


def wake_runs(ctx: Context) -> Steps[None]:
    awake = []
    for run in ctx.state.runs_due(ctx.now, _AT_ONCE):
        morning = run.night is not None and run.night.end <= ctx.now
        awake += [run] if morning else []
        yield replace(run, due_at=None, night=None if morning else run.night)
        yield Review(run.path)
    yield from send_summaries(ctx, awake)
