"""Plans that start by the clock."""

from datetime import timedelta

from handlers.drive.plans import on_plan_trouble
from handlers.events import PlanTrouble
from handlers.model.plan import Alarm, Wish
from handlers.state import Context
from handlers.steps import ReadPlan, Steps

_GRACE = timedelta(hours=3)  # any later, and a person should say whether it still makes sense


def set_alarms(ctx: Context) -> Steps[None]:
    """An alarm that passed while the bot was down is kept. One from another time zone is not."""
    known, wanted = ctx.state.alarms(), {each.key: each for each in ctx.team.schedules}
    for key in known.keys() - wanted.keys():
        yield Alarm(key, None)
    for key, schedule in wanted.items():
        if key not in known or known[key] > ctx.now:
            yield Alarm(key, schedule.nearest(ctx.now, ctx.voice.zone))


def ring_alarms(ctx: Context) -> Steps[None]:
    """However many times were missed, only the last one counts."""
    for schedule in ctx.team.schedules:
        due = ctx.state.alarms().get(schedule.key)
        # A clock that is set back a little must not repeat a run, nor one set far back end them.
        if due and due > schedule.nearest(ctx.now + _GRACE, ctx.voice.zone):
            yield Alarm(schedule.key, schedule.nearest(ctx.now, ctx.voice.zone))
        if due is None or due > ctx.now:
            continue
        yield Alarm(schedule.key, schedule.nearest(ctx.now, ctx.voice.zone))
        last = schedule.nearest(ctx.now, ctx.voice.zone, before=True)
        wish = Wish(schedule.plan, schedule.values)
        if ctx.now - last <= _GRACE:
            yield ReadPlan(wish)
        else:
            values = (f"{name}={value}" for name, value in wish.values.items())
            yield from on_plan_trouble(
                ctx, PlanTrouble(wish, "missed", " ".join((wish.plan, *values)))
            )
