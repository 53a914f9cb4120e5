"""Starting a copy of a plan, unless its last run is still in the way."""

from dataclasses import replace

from cards.card import Card, note
from cards.steering import plan_blocked, plan_trouble
from handlers.destinations import tell
from handlers.events import PlanRead, PlanTrouble
from handlers.model.plan import Wish, plan_key
from handlers.model.run import plan_tag
from handlers.state import Context
from handlers.steps import ANSWER, Remember, Say, Steps, WritePlan
from handlers.tasks.reports import report
from handlers.tasks.runs import new_run


def on_plan_read(ctx: Context, event: PlanRead) -> Steps[None]:
    wish, task = event.wish, event.task
    agent, tag = ctx.team.task_agent(task), plan_tag(plan_key(task.plan, task.values))
    if wish.approver and not any(a.key == wish.approver for a in ctx.team.approvers_of(agent)):
        yield from on_plan_trouble(ctx, PlanTrouble(wish, "stranger", str(agent)))
    elif in_the_way := ctx.state.runs([tag], named="", limit=1):
        [old] = in_the_way
        yield replace(old, blocks=wish)
        # A schedule that comes round every few minutes says so once a day.
        mark = f"blocked {old.id} {ctx.now.astimezone(ctx.voice.zone).date()}"
        if wish.place or ctx.state.recall(mark) is None:
            yield Remember(mark)
            seen, began = report(old, [], ctx.now), old.began or ctx.now
            card = plan_blocked(ctx.voice, task.plan, old.id, seen, began)
            yield from _answer(ctx, wish, agent, card)
    else:
        # On record before its file exists, so that a second wish finds it in the way.
        run = new_run(ctx, event.copy.path, task)
        yield replace(run, name=task.title, agent=agent, tags=(tag,))
        yield WritePlan(wish, event.copy)
        if wish.place:
            started = ctx.voice.say("plan.started", task=task.title, id=task.task_id)
            yield from _answer(ctx, wish, agent, note(started))


def on_plan_trouble(ctx: Context, event: PlanTrouble) -> Steps[None]:
    card = plan_trouble(ctx.voice, event.wish.plan, event.kind, event.about)
    yield from _answer(ctx, event.wish, ctx.team.roster.default, card)


def _answer(ctx: Context, wish: Wish, agent: str | None, card: Card) -> Steps[None]:
    if wish.place:
        yield Say(wish.place, card, reply_to=wish.message_id, urgency=ANSWER)
    else:
        yield from tell(ctx, agent, agent, card)
