"""What would be asked in a task, of whom and where, if nothing in it changed."""

from dataclasses import dataclass

from cards.request import Silence
from handlers.destinations import places_for
from handlers.model.place import Place
from handlers.model.run import Run
from handlers.model.status import WAITING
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


def forecast(ctx: Context, task: Task, run: Run) -> list[Forecast]:
    policy, forecasts = Policy.of(ctx.team, task, run), []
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
