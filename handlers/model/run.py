"""A run: one pass through a task file, and what the bot remembers of it."""

from dataclasses import dataclass, field
from datetime import datetime

from handlers.model.status import Status


@dataclass(frozen=True)
class Attempt:
    retries: int
    stated_start: datetime | None
    began: datetime  # by the bot's clock, for the timeout
    seen_in: float  # the modification time of the task file that first showed it


@dataclass(frozen=True)
class Track:
    """What has been seen of one phase."""

    name: str
    status: Status  # as the file last gave it
    fresh_after: float  # a checkpoint that is no newer is left from earlier work
    critical: bool = False
    due: bool = False
    inherited: bool = False  # it had begun at first sight, so it is not ours to question
    attempt: Attempt | None = None
    absent_cache: str | None = None  # seen missing, so a file there is this run's to delete
    told: tuple[str, ...] = ()  # the alerts sent since it last began to wait or run


@dataclass(frozen=True)
class Fallback:
    """Silence has made the task unattended, for now."""

    since: datetime
    earlier_mode: str | None
    written: bool = False
    over: bool = False  # kept all the same: a stale copy may bring `unattended` back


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
    reopened: bool = False  # the file says completed, and has work to do again
    gone: bool = False
    stale: bool = False
    wary_of: tuple[str, ...] = ()  # phases that silence may not approve
    unattended: bool = False
    ask_always: bool = False
    fallback: Fallback | None = None
    due_at: datetime | None = None  # when a running phase becomes overdue
    tags: tuple[str, ...] = ()  # what the run can be looked up by


def room_tag(room: str) -> str:
    return f"room {room}"


def agent_tag(agent: str | None) -> str:
    return f"agent {agent}"


def checkpoint_tag(path: str) -> str:
    return f"checkpoint {path}"


def trouble_mark(kind: str, path: str) -> str:
    return f"{kind} {path}"
