"""One look at a task file, beside what the ledger knew before it."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from cards.card import Card
from cards.notices import phase_alert
from cards.request import Caution
from handlers.destinations import tell
from handlers.events import TaskSeen
from handlers.model.checkpoint import Checkpoint
from handlers.model.request import Request, last_decision
from handlers.model.run import Redo, Run, Track
from handlers.model.status import WAITING, Status
from handlers.model.task import Task
from handlers.model.work import Work
from handlers.state import Context
from handlers.steps import Log, Steps
from handlers.tasks.policy import Policy

_BEGUN_AND_UNFINISHED = frozenset({Status.RUNNING, Status.FAILED})


def comment_for(track: Track, request: Request | None) -> str | None:
    """What people have said that whoever does the phase should heed."""
    decision = request.standing if request and not request.is_sent_back else None
    said = (decision.comment if decision else None, track.redo.feedback if track.redo else None)
    return "\n".join(filter(None, said)) or None


@dataclass
class Sighting:
    """The working papers of one review. The maps and sets are by phase key."""

    ctx: Context
    seen: TaskSeen
    task: Task
    run: Run  # as it was before this look
    policy: Policy
    ended: bool
    statuses: dict[str, Status]  # as the file should give them
    requests: dict[str, Request]  # the latest of each phase
    tracks: dict[str, Track] = field(default_factory=dict)
    started: set[str] = field(default_factory=set)  # since the last look, and not by the bot
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)  # of attempts just ended
    in_turn: set[str] = field(default_factory=set)  # all that they wait for is behind them
    untaken: set[str] = field(default_factory=set)
    in_question: dict[str, Caution] = field(default_factory=dict)  # a branch, for a person to take
    set_back: dict[str, Redo] = field(default_factory=dict)  # in this look
    wake_at: list[datetime] = field(default_factory=list)

    def agent(self, key: str) -> str | None:
        return self.ctx.team.phase_agent(self.task, self.task.phases[key])

    def content(self, key: str) -> str:
        return self.task.phases[key].content(self.agent(key))

    def is_stuck(self, key: str) -> bool:
        """In a driven task, it has failed for good, or runs with no attempt of ours."""
        status = self.statuses[key]
        if status not in _BEGUN_AND_UNFINISHED or not self.task.driven:
            return False
        return status is Status.FAILED or self.tracks[key].work is None

    def awaits_start(self, key: str) -> bool:
        return self.statuses[key] in WAITING or self.is_stuck(key)

    def is_due(self, key: str) -> bool:
        return key in self.in_turn and not self.ended and self.awaits_start(key)

    def checkpoint(self, key: str) -> Checkpoint | None:
        """The one that a completed phase left in this run."""
        track, files = self.tracks[key], self.seen.files[key]
        checkpoint = self.checkpoints.get(key) or files.checkpoint
        if self.statuses[key] is not Status.COMPLETED or checkpoint is None:
            return None
        if track.work:
            return checkpoint if track.work.has_checkpoint else None
        fresh = track.inherited or track.is_fresh(files.checkpoint_modified)
        own = "shared" not in track.told and checkpoint.belongs_to(self.task, key)
        return checkpoint if fresh and own and checkpoint.verdict else None

    def set_work(self, key: str, work: Work) -> None:
        self.tracks[key] = replace(self.tracks[key], work=work, status=work.status)
        self.statuses[key] = work.status

    def note_completion(self, key: str, at: datetime | None) -> None:
        after = last_decision(self.requests.values())
        self.tracks[key] = replace(self.tracks[key], completed_at=at, completed_after=after)

    def skip(self, key: str) -> None:
        """By a decision, or as a branch not taken."""
        self.statuses[key], work = Status.SKIPPED, self.tracks[key].work or Work(Status.PENDING)
        if self.task.driven and not self.ended and work.status is not Status.SKIPPED:
            self.set_work(key, replace(work, status=Status.SKIPPED))

    def log(self, line: str) -> Log:
        return Log(self.seen.path, "monitor", self.ctx.now, line)

    def tell(self, agent: str | None, card: Card) -> Steps[None]:
        card = replace(card, silent=self.policy.at_night)
        yield from tell(self.ctx, agent, self.run.agent, card)

    def alert(self, key: str, kind: str, **details: str) -> Steps[None]:
        """Tell the phase's chat, once for each kind of trouble in a wait or an attempt."""
        track = self.tracks[key]
        if kind not in track.told:
            self.tracks[key] = replace(track, told=(*track.told, kind))
            card = phase_alert(self.ctx.voice, kind, self.task.title, track.name, **details)
            yield from self.tell(self.agent(key), card)
            yield self.log(f"{key} alert: {kind}")
