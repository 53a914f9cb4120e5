"""One look at a task file, beside what the ledger knew before it."""

from dataclasses import dataclass, replace

from cards.notices import phase_alert
from handlers.destinations import tell
from handlers.events import TaskSeen
from handlers.model.request import Request
from handlers.model.run import Run, Track
from handlers.model.status import FINISHED, WAITING, Status
from handlers.model.task import Task
from handlers.state import Context
from handlers.steps import Log, Steps
from handlers.tasks.policy import Policy


@dataclass
class Sighting:
    """The working papers of one review. The three maps are by phase key."""

    ctx: Context
    seen: TaskSeen
    run: Run  # as it was before this look
    policy: Policy
    ended: bool
    tracks: dict[str, Track]
    statuses: dict[str, Status]  # as the file should give them
    requests: dict[str, Request]  # the latest of each phase

    @property
    def task(self) -> Task:
        return self.seen.task

    def agent(self, key: str) -> str | None:
        return self.ctx.team.phase_agent(self.task, self.task.phases[key])

    def content(self, key: str) -> str:
        return self.task.phases[key].content(self.agent(key))

    def is_due(self, key: str) -> bool:
        return (
            not self.ended
            and self.statuses[key] in WAITING
            and all(self.statuses[need] in FINISHED for need in self.task.waits_for[key])
        )

    def log(self, line: str) -> Log:
        return Log(self.seen.path, "monitor", self.ctx.now, line)

    def alert(self, key: str, kind: str, **details: str) -> Steps[None]:
        """Tell the phase's chat, once for each kind of trouble in a wait or an attempt."""
        track = self.tracks[key]
        if kind not in track.told:
            self.tracks[key] = replace(track, told=(*track.told, kind))
            card = phase_alert(self.ctx.voice, kind, self.task.title, track.name, **details)
            yield from tell(self.ctx, self.agent(key), self.run.agent, card)
            yield self.log(f"{key} alert: {kind}")
