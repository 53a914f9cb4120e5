"""What would be asked in a task, of whom and where, if nothing in it changed."""

from collections.abc import Iterator
from dataclasses import dataclass

from cards.facts import cause
from cards.request import Silence
from cards.text import one_line
from handlers.destinations import places_for
from handlers.drive.starts import obstacle
from handlers.events import TaskSeen
from handlers.model.condition import Undecidable, parse
from handlers.model.place import Place
from handlers.model.run import Run
from handlers.model.status import FINISHED, WAITING
from handlers.model.task import Task
from handlers.state import Context
from handlers.tasks.policy import Gate, Policy


@dataclass(frozen=True)
class Forecast:
    key: str
    agent: str | None
    critical: bool
    gate: Gate
    silence: Silence | None = None
    places: tuple[Place, ...] = ()
    approvers: tuple[str, ...] = ()


def forecast(ctx: Context, seen: TaskSeen, run: Run) -> list[Forecast]:
    task, policy, forecasts = seen.task, Policy.of(ctx, seen, run), []
    for key, phase in task.phases.items():
        agent, critical = ctx.team.phase_agent(task, phase), run.tracks[key].critical
        gate = policy.gate(phase, critical) if phase.status in WAITING else Gate.NONE
        if gate is Gate.ASK:
            silence = policy.rules(phase, critical).silence
            places = tuple(places_for(ctx, agent, run.agent))
            approvers = tuple(each.key for each in ctx.team.approvers_of(agent))
            forecasts.append(Forecast(key, agent, critical, gate, silence, places, approvers))
        else:
            forecasts.append(Forecast(key, agent, critical, gate))
    return forecasts


def pitfalls(ctx: Context, task: Task) -> Iterator[str]:
    """What is valid, and would yet stop the task for a person."""
    for key, phase in task.phases.items():
        to_run = task.driven and phase.status not in FINISHED
        if to_run and (failure := obstacle(ctx.team, task, phase)):
            yield f"phases.{key}: {cause(ctx.voice, failure)}"
        for branch in phase.choices if key in task.order.targets else ():
            try:
                parse(branch.condition or "true")
            except Undecidable as why:
                yield f"phases.{key}.branches: {one_line(branch.condition, 100)}: {why}"
