"""A run: one pass through a task file, and what the bot remembers of it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Self

from handlers.model.plan import Wish
from handlers.model.status import Status
from handlers.model.work import Work

EVENING = timedelta(minutes=30)  # before the night, for deciding in advance
SPENT_TAG = "spent"  # a completed copy of a plan, which nothing will run again


@dataclass(frozen=True)
class Attempt:
    retries: int
    stated_start: datetime | None
    began: datetime  # by the bot's clock, for the timeout
    seen_in: float  # the modification time of the task file that first showed it
    approval: str = ""  # the request that it spent
    informed: bool = False  # that file showed the approval, or that the phase was sent back
    # Set while the file has lost all trace of it: the track's `fresh_after`, for if it returns.
    lost_with: float | None = None


@dataclass(frozen=True)
class Fork:
    """What a phase's branches came to. With a doubt, a person has to choose."""

    taken: str | None = None
    doubt: str | None = None


@dataclass(frozen=True)
class Redo:
    """Why a completed phase is to be done again."""

    id: str
    feedback: str
    by: str


@dataclass(frozen=True)
class Track:
    """What has been seen of one phase."""

    name: str
    status: Status  # as the file last gave it, or as its work has it
    fresh_after: float  # a checkpoint that is no newer is left from earlier work
    critical: bool = False
    due: bool = False
    inherited: bool = False  # it had begun at first sight, so it is not ours to question
    attempt: Attempt | None = None
    absent_cache: str | None = None  # seen missing, so a file there is this run's to delete
    told: tuple[str, ...] = ()  # the alerts sent since it last began to wait or run
    completed_at: datetime | None = None  # if the bot saw it happen
    completed_after: int = 0  # the number of the run's last decision by then
    left_over: float = 0  # the date of an old checkpoint that a clock set back makes look new
    fork: Fork | None = None
    work: Work | None = None
    redo: Redo | None = None  # until it is completed again
    sent_back: str = ""  # the last of its requests that has sent work back
    clearance: str = ""  # approved, skipped or sent_back, for its agent
    news: str = ""  # the last about it that its agent was woken for

    def is_fresh(self, checkpoint_modified: float) -> bool:
        return self.fresh_after < checkpoint_modified != self.left_over

    @property
    def is_done_by_us(self) -> bool:
        return self.work is not None and self.work.status is Status.COMPLETED


@dataclass(frozen=True)
class Fallback:
    """Silence has made the task unattended, for now."""

    since: datetime
    earlier_mode: str | None
    written: bool = False
    over: bool = False  # kept all the same: a stale copy may bring `unattended` back


@dataclass(frozen=True)
class Choice:
    """The mode that a person has set. It outranks the file's."""

    mode: str
    at: datetime


@dataclass(frozen=True)
class Night:
    start: datetime
    end: datetime
    offered: bool = False  # the critical phases ahead were put up for deciding before it
    awake: bool = False  # a person has asked to be asked tonight

    @classmethod
    def around(cls, now: datetime, start: time, end: time, zone: tzinfo) -> Self:
        """The one that has begun, or else the next. By the wall clock, so its length may vary."""
        day = timedelta(days=1)
        evening = now.astimezone(zone).date() - day
        while True:
            first = datetime.combine(evening, start, zone)
            last = datetime.combine(evening + day * (end < start), end, zone)
            if last.astimezone(UTC) > now:
                return cls(first.astimezone(UTC), last.astimezone(UTC))
            evening += day

    def covers(self, moment: datetime) -> bool:
        return self.start <= moment < self.end and not self.awake


@dataclass(frozen=True)
class Run:
    id: str
    path: str
    task_id: str
    name: str = ""
    agent: str | None = None
    tracks: dict[str, Track] = field(default_factory=dict)
    ending: str | None = None
    ending_told: str | None = None
    reopened: bool = False  # the file says that it has ended, and it has work to do again
    gone: bool = False
    stale: bool = False
    wary_of: tuple[str, ...] = ()  # phases that silence may not approve
    unattended: bool = False
    ask_always: bool = False
    fallback: Fallback | None = None
    due_at: datetime | None = None  # when time alone calls for another look at the file
    tags: tuple[str, ...] = ()  # what the run can be looked up by
    began: datetime | None = None
    choice: Choice | None = None
    wakes: int = 0
    offer_wanted: bool = False
    night: Night | None = None  # this one or the next; or the last, until its summary is sent

    driven: bool = False
    paused: bool = False
    stopped: bool = False
    values: dict[str, str] = field(default_factory=dict)  # as at the start: no edit changes them
    set_aside: dict[str, Track] = field(default_factory=dict)  # done, and missing from the file
    synced: bool = False
    blocks: Wish | None = None  # a later run of its plan
    gives_way: bool = False  # to that one, as soon as its own attempts have ended

    @property
    def attempts_under_way(self) -> dict[str, str]:
        """Their ids, by phase."""
        works = ((key, track.work) for key, track in self.tracks.items())
        return {key: work.attempt_id for key, work in works if work and work.under_way}

    def is_night(self, now: datetime) -> bool:
        return self.night is not None and self.night.covers(now)


def room_tag(room: str) -> str:
    return f"room {room}"


def agent_tag(agent: str | None) -> str:
    return f"agent {agent}"


def checkpoint_tag(path: str) -> str:
    return f"checkpoint {path}"


def plan_tag(key: str) -> str:
    return f"plan {key}"


def trouble_mark(kind: str, path: str) -> str:
    return f"{kind} {path}"
