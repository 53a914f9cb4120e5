"""The one door into the rules."""

from typing import assert_never

from handlers import events
from handlers.asks import closing, opening
from handlers.chat.messages import on_message
from handlers.chat.relay import on_agent_answered
from handlers.chat.taps import on_tap
from handlers.drive import plans, schedules
from handlers.drive.endings import on_synced
from handlers.drive.outcomes import on_attempt_ended
from handlers.gateway import on_gateway_state, on_gateway_trouble
from handlers.requests import reach
from handlers.requests.checking import check_then_remind
from handlers.requests.clock import discount, keep_time
from handlers.requests.posts import on_delivered, on_vanished
from handlers.state import Context
from handlers.steps import Remember, Steps
from handlers.tasks.review import on_task_seen
from handlers.tasks.runs import on_task_gone
from handlers.tasks.timers import wake_runs
from handlers.tasks.trouble import on_file_trouble
from handlers.tidying import tidy_up


def dispatch(ctx: Context, event: events.Event) -> Steps[None]:
    if isinstance(event, events.Started):
        yield from reach.on_started(ctx)
        yield from schedules.set_alarms(ctx)
        return
    yield from keep_time(ctx)
    if isinstance(event, events.Joined | events.Unreached) and event.key:
        if ctx.state.recall(event.key) is not None:
            return
        yield Remember(event.key)
    match event:
        case events.Tap():
            yield from on_tap(ctx, event)
        case events.Message():
            yield from on_message(ctx, event)
        case events.TaskSeen():
            yield from on_task_seen(ctx, event)
        case events.TaskGone():
            yield from on_task_gone(ctx, event)
        case events.FileTrouble():
            yield from on_file_trouble(ctx, event)
        case events.Stalled():
            yield from discount(ctx, event.since)
        case events.Tick():
            yield from check_then_remind(ctx)
            yield from wake_runs(ctx)
            yield from reach.report_the_deaf(ctx)
            yield from schedules.ring_alarms(ctx)
            yield from tidy_up(ctx)
        case events.AttemptEnded():
            yield from on_attempt_ended(ctx, event)
        case events.PlanRead():
            yield from plans.on_plan_read(ctx, event)
        case events.PlanTrouble():
            yield from plans.on_plan_trouble(ctx, event)
        case events.Synced():
            yield from on_synced(ctx, event)
        case events.Asked():
            yield from opening.on_asked(ctx, event)
        case events.Noted():
            yield from opening.on_noted(ctx, event)
        case events.Collected():
            yield from closing.on_collected(ctx, event)
        case events.Retracted():
            yield from closing.on_retracted(ctx, event)
        case events.CommandEnded():
            yield from closing.on_command_ended(ctx, event)
        case events.ApprovalsOpen():
            yield from closing.on_approvals_open(ctx, event)
        case events.ApprovalUnheard():
            yield from closing.on_approval_unheard(ctx, event)
        case events.GatewayState():
            yield from on_gateway_state(ctx, event)
        case events.GatewayTrouble():
            yield from on_gateway_trouble(ctx, event)
        case events.AgentAnswered():
            yield from on_agent_answered(ctx, event)
        case events.Delivered():
            yield from on_delivered(ctx, event)
            yield from check_then_remind(ctx)  # a reminder may have waited for this
        case events.Vanished():
            yield from on_vanished(ctx, event)
        case events.Listening():
            yield from reach.on_listening(ctx, event)
        case events.Deaf():
            yield from reach.on_deaf(ctx, event)
        case events.Misheard():
            yield from reach.on_misheard(ctx, event)
        case events.Proven():
            yield from reach.on_proven(ctx, event)
        case events.Joined():
            yield from reach.on_joined(ctx, event)
        case events.Unreached():
            yield from reach.on_unreached(ctx, event)
        case events.Moved():
            yield from reach.on_moved(ctx, event)
        case _:
            assert_never(event)
