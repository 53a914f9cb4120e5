"""The chat commands that change a task. When in doubt about which, they change none."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from cards.card import Verb, note
from cards.lists import OFFERS_SHOWN
from cards.request import Ending
from cards.steering import plan_trouble, steered_line, which_task
from handlers.chat.answers import answer, ask_which, claim, refuse, say
from handlers.chat.doubt import in_doubt
from handlers.chat.reading import read_values
from handlers.chat.scope import replied_to, scope
from handlers.chat.settling import settle
from handlers.drive.steering import MODES, applies, steer
from handlers.events import Message
from handlers.model.plan import Wish
from handlers.model.run import Run
from handlers.model.team import Approver
from handlers.requests.codes import CODE
from handlers.requests.deciding import approver_behind, name_of
from handlers.state import Context
from handlers.steps import ReadPlan, Steps
from handlers.tasks.reports import report

_CLOCKS_DIFFER = timedelta(minutes=1)  # the platform's and ours
_MODE_WORDS = {
    **dict.fromkeys(("unattended", "auto", "无人值守", "自动"), Verb.UNATTENDED),
    **dict.fromkeys(("confirmation", "confirm", "确认", "确认模式", "手动"), Verb.CONFIRMATION),
    **dict.fromkeys(("ask", "always", "每步"), Verb.ASK_ALWAYS),
}


def on_steering(ctx: Context, message: Message, name: str, argument: str) -> Steps[None]:
    if approver := approver_behind(ctx, message):
        yield from STEERING[name](ctx, message, approver, argument.strip())
    else:
        yield from refuse(ctx, message, "steer.stranger")


def _mode(ctx: Context, message: Message, approver: Approver, argument: str) -> Steps[None]:
    words = argument.split()
    named = next((word for word in words[:1] + words[-1:] if word.lower() in _MODE_WORDS), None)
    if named:
        words.remove(named)
    verbs = (_MODE_WORDS[named.lower()],) if named else MODES
    yield from _change(verbs, ctx, message, approver, " ".join(words))


def _change(
    verbs: tuple[Verb, ...], ctx: Context, message: Message, approver: Approver, name: str
) -> Steps[None]:
    runs, sure = _runs_meant(ctx, message, name)
    fitting = [run for run in runs if applies(verbs[0], run)]
    # What is paused goes before what was stopped, perhaps weeks ago.
    fitting = [run for run in fitting if not run.ending] or fitting
    allowed = [run for run in fitting if approver.steers(run.agent)]
    if not fitting:
        yield from say(ctx, message, f"steer.none.{'mode' if verbs[0] in MODES else verbs[0]}")
    elif not allowed:
        yield from refuse(ctx, message, "steer.stranger")
    elif len(verbs) == len(allowed) == 1 and sure and _is_clear(message, allowed[0], runs):
        by = name_of(approver, message)
        yield from steer(ctx, allowed[0], verbs[0], by)
        done = steered_line(ctx.voice, verbs[0], allowed[0].name, by)
        yield from answer(ctx, message, note(done))
    else:
        reports = {run.id: report(run, [], ctx.now) for run in allowed[: OFFERS_SHOWN + 1]}
        yield from answer(ctx, message, which_task(ctx.voice, verbs, reports))


def _is_clear(message: Message, run: Run, among: list[Run]) -> bool:
    return _came_after(message, run.began) and (not run.ending or len(among) == 1)


def _came_after(message: Message, moment: datetime | None) -> bool:
    """A message may reach us hours late, when its task has given way to another."""
    return moment is None or message.position.at + _CLOCKS_DIFFER > moment


def _runs_meant(ctx: Context, message: Message, name: str) -> tuple[list[Run], bool]:
    """Not sure, for a reply to a message that may be about some other task."""
    if name:
        runs = ctx.state.runs(scope(ctx, message), name, limit=-1)
        exact = [r for r in runs if name.casefold() in (r.task_id.casefold(), r.name.casefold())]
        return exact or runs, True
    key = message.reply_to and message.place.message_key(message.reply_to)
    post = ctx.state.post_at(key) if key else None
    ids = {request.run_id for request in replied_to(ctx, message)[0]}
    ids |= {post.run_id} if post and post.run_id else set()
    if ids:
        return [run for each in sorted(ids) if (run := ctx.state.run(each))], True
    bare = message.reply_to in (None, message.place.topic)
    return ctx.state.runs(scope(ctx, message), "", limit=-1), bare


def _retry(ctx: Context, message: Message, approver: Approver, name: str) -> Steps[None]:
    """For a critical phase this is an approval, and is held to the same doubts as a typed one."""
    coded = ctx.state.request(name.upper()) if re.fullmatch(CODE, name) else None
    pointed = [coded] if coded else [] if name else replied_to(ctx, message)[0]
    runs, sure = ([], True) if pointed else _runs_meant(ctx, message, name)
    live = (run for run in runs if not run.ending)
    waiting = (r for run in live for r in ctx.state.requests_of(run.id) if r.is_open)
    failed = [request for request in pointed or waiting if request.brief.failure]
    if not failed:
        yield from say(ctx, message, "steer.none.retry")
        return
    first = failed[0]
    doubt = first.brief.critical and in_doubt(ctx, message, first, approver, addressed=True)
    sure = sure and _came_after(message, first.opened_at) and not doubt
    if len(failed) == 1 and (pointed or sure):
        yield from settle(ctx, message, first, Ending.APPROVED)
    else:
        yield from ask_which(ctx, message, [request for request in failed if request.is_open])


def _run(ctx: Context, message: Message, approver: Approver, argument: str) -> Steps[None]:
    plan, *rest = argument.split(maxsplit=1) or [""]
    values = read_values("".join(rest))
    if approver.backup:
        yield from refuse(ctx, message, "steer.stranger")
    elif values is None:
        yield from answer(ctx, message, plan_trouble(ctx.voice, plan, "usage", ""))
    else:
        yield claim(message)
        yield ReadPlan(Wish(plan, values, approver.key, message.place, message.message_id))


STEERING: dict[str, Callable[[Context, Message, Approver, str], Steps[None]]] = {
    "mode": _mode,
    "run": _run,
    "pause": partial(_change, (Verb.PAUSE,)),
    "resume": partial(_change, (Verb.RESUME,)),
    "stop": partial(_change, (Verb.STOP,)),
    "retry": _retry,
}
